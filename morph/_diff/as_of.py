"""A function as it was at a revision or release, as a subject for users' own relations."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import os
import pickle
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from morph._base.annotations import signature_of
from morph._base.errors import UsageError
from morph._code.recipes import public_name
from morph._diff.sides import new_side, old_side
from morph._probe.target import Target
from morph._process.child import Channel, Child, Died
from morph._values.copying import MAX_YIELDED
from morph._values.kinds import is_array
from morph._values.packing import packed
from morph._values.replicas import attributes


def as_of(ref: str, function: Callable[..., Any], /) -> Callable[..., Any]:
    """Return a function as it is in a git revision, a release such as "shop==1.2", or a folder.

    The old version runs in a process of its own. Arguments and results travel by pickle, so each
    side gets objects of its own classes.
    """
    if not isinstance(ref, str | os.PathLike):
        raise UsageError('as_of() takes the old side first, as in as_of("main", shop.total).')
    code = public_name(function)
    if code is None or isinstance(function, type) or function.__module__ == "__main__":
        raise UsageError(
            f"as_of() takes a function that can be imported by its name, not {function!r}. "
            "To compare a class, use `morph diff MODULE:CLASS`."
        )
    module = code.setup[0].split()[1] if code.setup else "builtins"
    target = Target(module, function.__qualname__, os.getcwd(), None)
    scratch = _scratch().name
    side = old_side(new_side(target), os.fspath(ref), None, Path(tempfile.mkdtemp(dir=scratch)))
    old = OldFunction(side.target, f"{function.__name__} as of {ref}", signature_of(function))
    old.start()  # so that a function which the old side lacks is refused now
    return old


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """Return the folder for revisions, which lasts as long as this process."""
    return tempfile.TemporaryDirectory(prefix="morph-")


class OldFunction:
    """Calls a target in a child. A copy of it in another process starts a child of its own."""

    def __init__(self, target: Target, name: str, signature: inspect.Signature) -> None:
        self._target, self.__name__, self.__signature__ = target, name, signature
        self._child: Child | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return OldFunction, (self._target, self.__name__, self.__signature__)

    def __repr__(self) -> str:
        return f"<{self.__name__}>"

    def start(self) -> Child:
        """Return the child, which is started if it does not run."""
        if self._child is None or not self._child.is_alive():
            self._child = Child.spawn(f"{__name__}:serve", path=[self._target.folder])
            self._child.send(asdict(self._target))
            if problem := self._child.receive():
                raise UsageError(f"there is no {self.__name__}: {problem}")
        return self._child

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with self._lock:
            child = self.start()
            try:
                child.send_bytes(packed((arguments, keywords)))
                reply = child.receive_bytes()
            except Died as death:
                raise RuntimeError(f"{self.__name__} killed its process ({death.how})") from None
            except BaseException:  # its answer must not be taken for that of the next call
                child.stop()
                raise
        try:
            ending, value, afterwards = pickle.loads(reply)
        except Exception as error:
            raise UsageError(f"what {self.__name__} gave has no class here: {error}") from None
        for argument, changed in zip([*arguments, *keywords.values()], afterwards, strict=False):
            _overwrite(argument, changed)
        if ending == "raised":
            raise value
        return iter(value) if ending == "yielded" else value


def _overwrite(argument: Any, changed: Any) -> None:
    """Change an argument as the old version changed its copy, which is `None` if it did not."""
    if changed is None:
        return
    if isinstance(argument, list | bytearray) or is_array(argument):
        argument[:] = changed
    elif isinstance(argument, dict | set):
        argument.clear()
        argument.update(changed)
    elif isinstance(argument, deque):
        argument.clear()
        argument.extend(changed)
    elif isinstance(argument, tuple):
        for part, new in zip(argument, changed, strict=True):
            _overwrite(part, None if packed(part) == packed(new) else new)
    elif hasattr(argument, "__dict__"):
        _overwrite(vars(argument), vars(changed))
    else:
        for slot, part in attributes(changed).items():
            object.__setattr__(argument, slot, part)


def serve(channel: Channel) -> None:
    """In the child, load the target and answer calls of it."""
    target = Target(**channel.receive())
    try:
        function = target.load()
        target.check_own_copy()
    except UsageError as error:
        return channel.send(str(error))
    channel.send(None)
    with contextlib.suppress(EOFError):
        while True:
            request = channel.receive_bytes()
            try:
                reply = packed(_called(function, *pickle.loads(request)))
            except Exception as error:
                problem = f"a call of {target} cannot travel between the two versions: {error}"
                reply = packed(("raised", UsageError(problem), []))
            channel.send_bytes(reply)


def _called(
    function: Callable[..., object], arguments: tuple[object, ...], keywords: dict[str, object]
) -> tuple[str, object, list[object]]:
    """Make a call. Return how it ended, its value or exception, and the arguments it changed."""
    given = [*arguments, *keywords.values()]
    before = list(map(packed, given))
    try:
        ending, value = "returned", function(*arguments, **keywords)
        if isinstance(value, Iterator):
            ending, value = "yielded", list(itertools.islice(value, MAX_YIELDED + 1))
    except Exception as error:
        ending, value = "raised", error
    pairs = zip(given, before, strict=True)
    return ending, value, [None if packed(now) == then else now for now, then in pairs]
