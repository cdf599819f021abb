"""What a child may see and do when it runs calls that the user did not choose."""

from __future__ import annotations

import dataclasses
import os
import site
from collections.abc import Sequence

from morph._process.guard import Guard

_FOLDERS = (
    "HOME",
    "HYPOTHESIS_STORAGE_DIRECTORY",
    "PWD",
    "TMPDIR",
    *(f"XDG_{kind}_HOME" for kind in ("CACHE", "CONFIG", "DATA", "STATE")),
)
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclasses.dataclass(frozen=True)
class Confinement:
    """The terms for a child, which gets a scratch folder as its home and working folder.

    readable: the folders of the code under test.
    variables: the names of the user's environment variables that the child is given.
    unconfined: the user has chosen to run without the guard.
    """

    readable: Sequence[str | os.PathLike[str]] = ()
    variables: Sequence[str] = ()
    unconfined: bool = False

    def environment(self, scratch: str) -> dict[str, str]:
        """Return the child's environment variables."""
        variables = dict(os.environ)
        variables.update(dict.fromkeys(_FOLDERS, scratch))
        variables.update(dict.fromkeys(_THREADS, "1"))
        variables["PYTHONDONTWRITEBYTECODE"] = "1"
        variables["PYTHONUSERBASE"] = site.getuserbase()  # which would move with HOME
        return variables

    def as_json(self) -> dict[str, object]:
        """Return the keywords that make this confinement again, from any working folder."""
        return {
            "readable": [os.path.abspath(folder) for folder in self.readable],
            "variables": list(self.variables),
            "unconfined": self.unconfined,
        }

    def enter(self, scratch: str) -> None:
        """Confine this process, and all that it starts, for good."""
        if not self.unconfined:
            Guard.start(scratch)
