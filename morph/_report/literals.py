"""Values as code, for the reporters."""

from morph._values.code import Literal, import_of, literal, proven_literal

__all__ = ["Literal", "import_of", "literal", "proven_literal"]
