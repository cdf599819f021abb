"""What a child may see and do when it runs calls that the user did not choose."""

from __future__ import annotations

import dataclasses
import os
import site
import sys
import tempfile
from collections.abc import Callable, Sequence
from typing import ClassVar

from morph._process import inherited, kernel, privacy
from morph._process.compiled import refuse_compiled_code
from morph._process.guard import Guard
from morph._process.hook import Hook

Paths = Sequence[str | os.PathLike[str]]

UNCONFINED = "This ran unconfined, as asked: nothing kept the calls from your files or the network."
_HOMES = ("HOME", *(f"XDG_{kind}_HOME" for kind in ("CACHE", "CONFIG", "DATA", "STATE")))
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_DEVICES = (os.devnull, "/dev/shm")


@dataclasses.dataclass(frozen=True)
class Confinement:
    """The terms for a child, which may change files only in a scratch folder of its own.

    readable: the folders of the code under test.
    variables: the names of the user's environment variables that the child is given.
    unconfined: the user has chosen to run without the guard.
    writable: more files and folders that it may change.
    folder: its working folder, if that is not to be the scratch folder.
    hides_secrets: keep the user's other variables, home folder and `.env` files from it.
    network: it may reach servers, as an application does.
    """

    readable: Paths = ()
    variables: Sequence[str] = ()
    unconfined: bool = False
    writable: Paths = ()
    folder: str | None = None
    hides_secrets: bool = True
    network: bool = False
    # These are found out in the parent.
    homes: Sequence[str] = dataclasses.field(default_factory=privacy.home_folders)
    has_kernel: bool = dataclasses.field(default_factory=lambda: kernel.landlock_version() > 0)

    # The terms that this process is under.
    current: ClassVar[Confinement | None] = None

    def __post_init__(self) -> None:
        for name in ("readable", "writable"):
            object.__setattr__(self, name, tuple(map(os.path.realpath, getattr(self, name))))

    def environment(self, scratch: str) -> dict[str, str]:
        """Return the child's environment variables."""
        variables = dict(os.environ)
        if self.hides_secrets:
            if not self.unconfined:
                variables = privacy.needed_variables(self.variables)
            variables.update(dict.fromkeys(_HOMES, scratch))
            variables.update(dict.fromkeys(_THREADS, "1"))
            variables["PYTHONUSERBASE"] = site.getuserbase()  # which would move with HOME
        variables.update(dict.fromkeys(("TMPDIR", "HYPOTHESIS_STORAGE_DIRECTORY"), scratch))
        variables.update(PWD=self.folder or scratch, PYTHONDONTWRITEBYTECODE="1")
        return variables

    def enter(
        self,
        scratch: str,
        stop_at: Callable[[str], None] = Guard.refuse,
        *,
        granted: Sequence[str] = (),
    ) -> None:
        """Confine this process, which must have one thread, and all that it starts, for good.

        `stop_at` is called just before an attempt by Python code. Beneath `granted`, only it can
        prevent a change, and the kernel does not.
        """
        sys.dont_write_bytecode = True
        tempfile.tempdir = scratch
        if self.unconfined:
            return
        writable = [os.path.realpath(path) for path in (scratch, *_DEVICES, *self.writable)]
        inherited.let_go_of_files(writable)
        reading = self._hide_secrets(scratch, writable) if self.hides_secrets else None
        may_read = reading.allows if reading else None
        hook = Hook(writable, stop_at, isolated=not self.network, may_read=may_read)
        if self.has_kernel:
            kernel.restrict(
                [*writable, *granted], reading.roots() if reading else None, network=self.network
            )
            Guard.is_kept_by_kernel, Guard.errno = True, kernel.errno_variable()
            Guard.errno.value = 0
        else:
            refuse_compiled_code(hook, stop_at)
        hook.install()
        Confinement.current = self

    def _hide_secrets(self, scratch: str, writable: Sequence[str]) -> privacy.Reading:
        """Put masked copies in the place of `.env` files, and return what may be read."""
        code = [os.fspath(folder) for folder in self.readable]
        hidden = privacy.dotenv_files(code, self.homes)
        privacy.stand_in_for(hidden, self.variables, scratch)
        return privacy.Reading(self.homes, [*code, *writable], hidden)
