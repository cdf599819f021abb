"""Optional packages, files and the global random generators."""

from morph._core.errors import require
from morph._core.files import write_file
from morph._engine.explore import seeded

__all__ = ["require", "seeded", "write_file"]
