"""Optional packages, files, side effects and the global random generators."""

from morph._base.errors import require
from morph._base.files import write_file
from morph._engine.explore import seeded
from morph._process.guard import guard

__all__ = ["guard", "require", "seeded", "write_file"]
