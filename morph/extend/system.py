"""Optional packages, files, child processes, side effects and the global random generators."""

from morph._base.errors import require
from morph._base.files import check_output, write_file
from morph._engine.explore import seeded
from morph._process.channel import unpickled
from morph._process.child import CAN_FORK, Channel, Child, Died, TimedOut
from morph._process.confinement import UNCONFINED, Confinement
from morph._process.guard import Guard
from morph._process.hook import guard
from morph._process.resources import scratch_folder

__all__ = [
    "CAN_FORK",
    "UNCONFINED",
    "Channel",
    "Child",
    "Confinement",
    "Died",
    "Guard",
    "TimedOut",
    "check_output",
    "guard",
    "require",
    "scratch_folder",
    "seeded",
    "unpickled",
    "write_file",
]
