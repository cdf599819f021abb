"""Optional packages, files, side effects and the global random generators."""

from morph._core.errors import require
from morph._core.files import write_file
from morph._core.guard import guard
from morph._engine.explore import seeded

__all__ = ["guard", "require", "seeded", "write_file"]
