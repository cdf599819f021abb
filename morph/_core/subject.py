"""A subject that knows more about itself than a function does."""

from __future__ import annotations

import inspect
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from morph._code.calls import record_construction
from morph._core.case import Asking, Case, Run
from morph._values.comparison import Comparator

if TYPE_CHECKING:
    from morph._core.relation import Relation


class Subject:
    """The base of a domain's subjects. Define `__call__`, and override what else you need.

    has_plain_inputs: whether the catalogue and discovery may change its inputs.
    shrinks_itself: whether only `simpler` shrinks its inputs, as when they come from a drawn seed.
    """

    has_plain_inputs = True
    shrinks_itself = False

    if TYPE_CHECKING:

        def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        record_construction(cls)  # so that a kept test can make the subject again

    def sources(self) -> Mapping[str, Any]:
        """Return a source for each argument for which a check need not give one."""
        return {}

    def first_inputs(self) -> Asking[list[dict[str, Any]]] | list[dict[str, Any]]:
        """Return inputs to try before any are drawn from `sources`. It may yield cases."""
        return []

    def prepare(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """Return a source's inputs in the form that relations and `__call__` expect."""
        return inputs

    def session(self) -> AbstractContextManager[object]:
        """Return a context that lasts for one check, in each process that calls this subject."""
        return nullcontext()

    def simpler(self, run: Run) -> Iterable[Case]:
        """Return cases a little simpler than a failing source, to try after Hypothesis's own."""
        return ()

    def spell(self, value: Any, write: Callable[[Any], str], name: str) -> str:
        """Return code that makes one of its inputs, for `as_test`, or raise `LookupError`.

        `write` gives the code of a plain value, and `name` is the variable that holds the subject.
        """
        return write(value)

    def matches(
        self, other: Any, by: Comparator | None, view: Callable[[Any], Any] | None
    ) -> Relation | None:
        """Return what `relations.matches` means here, or `None` to compare outputs as usual.

        The relation takes the name that the user's had.
        """
        return None


# By process and subject: its open session, and how many callers use it.
_sessions: dict[tuple[int, int], tuple[ExitStack, int]] = {}
_lock = threading.RLock()


@contextmanager
def in_session(subject: Any) -> Iterator[None]:
    """Keep a subject's session open. Callers that overlap share one, and so do its methods."""
    if inspect.ismethod(subject):
        subject = subject.__self__
    if not isinstance(subject, Subject):
        yield
        return
    key = os.getpid(), id(subject)
    with _lock:
        stack, users = _sessions.get(key, (ExitStack(), 0))
        if not users:
            stack.enter_context(subject.session())
        _sessions[key] = stack, users + 1
    try:
        yield
    finally:
        with _lock:
            users = _sessions.pop(key)[1] - 1
            if users:
                _sessions[key] = stack, users
            else:
                stack.close()
