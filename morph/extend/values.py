"""Recognise, copy and spell values as the core does."""

from morph._values.copying import clone, copied, fingerprint
from morph._values.describe import as_code
from morph._values.kinds import (
    ATOMS,
    compares_by_identity,
    declared_fields,
    is_a,
    is_array,
    is_sparse,
    state,
)
from morph._values.packing import packed
from morph._values.spelling import register_spelling
from morph._values.tolerance import DEFAULTS, Tolerance
from morph._values.walk import are_equal

__all__ = [
    "ATOMS",
    "DEFAULTS",
    "Tolerance",
    "are_equal",
    "as_code",
    "clone",
    "compares_by_identity",
    "copied",
    "declared_fields",
    "fingerprint",
    "is_a",
    "is_array",
    "is_sparse",
    "packed",
    "register_spelling",
    "state",
]
