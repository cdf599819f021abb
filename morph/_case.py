"""One call of a subject: its inputs before it is made, and what came of it."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from morph._errors import UnknownArgument
from morph._values.describe import describe
from morph._values.kinds import ATOMS

_MACHINERY = ("morph", "hypothesis", "asyncio", "concurrent", "threading", "contextlib")


@attrs.frozen(repr=False)
class Case:
    """The arguments of one call, by name.

    With `subject`, the case runs on that function in place of the one under test:
    a reference implementation, say, or the decoder of a round trip.
    """

    _inputs: Mapping[str, Any]
    subject: Callable[..., Any] | None = attrs.field(default=None, kw_only=True)
    # Fixtures and defaults: readable by relations, but never copied or shown.
    _fixed: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True, eq=False, alias="_fixed")

    @property
    def inputs(self) -> dict[str, Any]:
        return dict(self._inputs)

    @property
    def _is_atomic(self) -> bool:
        return ATOMS.issuperset(map(type, self._inputs.values()))

    def __getitem__(self, name: str) -> Any:
        if name in self._inputs:
            return self._inputs[name]
        if name in self._fixed:
            return self._fixed[name]
        raise UnknownArgument(name)

    def but(self, /, **changes: Any) -> Case:
        """This case with some arguments changed."""
        return Case({**self._inputs, **changes}, subject=self.subject, _fixed=self._fixed)

    def __repr__(self) -> str:
        return f"Case({describe(self.inputs)})"


@attrs.frozen
class Failure:
    """An exception as text, so that it survives other processes and saved reports."""

    kind: str
    message: str
    traceback: str = ""
    exception: BaseException | None = attrs.field(default=None, eq=False, repr=False)

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        frames = [
            (frame, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if str(frame.f_globals.get("__name__")).partition(".")[0] not in _MACHINERY
        ]
        lines = traceback.StackSummary.extract(iter(frames[-12:])).format()
        try:
            message = "\n".join([str(error), *getattr(error, "__notes__", ())])
        except Exception:
            message = "(its message cannot be printed)"
        return cls(type(error).__name__, message, "".join(lines), error)

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}" if self.message else self.kind


@attrs.frozen(repr=False, eq=False)
class Run:
    """A case after it ran: its inputs as they were before the call, and its output."""

    _case: Case
    output: Any = None
    error: Failure | None = None
    # The returned object and its fingerprint, when its `==` rests on identity.
    _original: tuple[Any, bytes] | None = attrs.field(default=None, alias="_original")

    @property
    def inputs(self) -> dict[str, Any]:
        return self._case.inputs

    def __getitem__(self, name: str) -> Any:
        return self._case[name]

    def but(self, /, **changes: Any) -> Case:
        """A follow-up case: this run's inputs with some arguments changed."""
        return self._case.but(**changes)

    def __repr__(self) -> str:
        result = f"raised {self.error}" if self.error else describe(self.output)
        return f"Run({describe(self.inputs)} -> {result})"
