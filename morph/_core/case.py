"""One call of a subject: its inputs before it is made, and what came of it."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Generator, Mapping
from typing import Any, TypeVar

import attrs

from morph._base.errors import UnknownArgument
from morph._values.describe import describe
from morph._values.family import Family
from morph._values.kinds import ATOMS
from morph._values.model import register_family

T = TypeVar("T")

_NO_CHANGES: Mapping[str, Any] = {}
_NO_OUTPUT = (
    "runs cannot be compared. Compare their outputs, as in source.output == follow_up.output"
)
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
    _is_extra: bool = attrs.field(default=False, kw_only=True, eq=False, alias="_is_extra")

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

    def __contains__(self, name: str) -> bool:
        return name in self._inputs or name in self._fixed

    def but(self, /, **changes: Any) -> Case:
        """This case with some arguments changed."""
        return self._with({**self._inputs, **changes})

    def _with(self, inputs: Mapping[str, Any], *, is_extra: bool = False) -> Case:
        return Case(inputs, subject=self.subject, _fixed=self._fixed, _is_extra=is_extra)

    def __repr__(self) -> str:
        return f"Case({describe(self.inputs)})"


def extra(case: Case) -> Case:
    """Mark a case as a call on the side, such as a repeat or one step of a search.

    It always runs afresh. A trial shows it only if it crashes, and it does not count against
    `shrink_calls`.
    """
    return case._with(case._inputs, is_extra=True)


class Watched(dict[str, Any]):
    """The inputs of a call that is watched for overflow and underflow."""


def in_range(case: Case) -> Case:
    """Like `extra`, but the call raises `OverflowError` if a float overflows or underflows."""
    return case._with(Watched(case._inputs), is_extra=True)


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
    # What the call left in the arguments that it changed, if a policy `watches_arguments`.
    changed: Mapping[str, Any] = _NO_CHANGES
    # The branches that the call took, if it was traced.
    _reached: frozenset[tuple[str, int, int]] = attrs.field(default=frozenset(), alias="_reached")

    @property
    def case(self) -> Case:
        return self._case

    @property
    def inputs(self) -> dict[str, Any]:
        return self._case.inputs

    def __getitem__(self, name: str) -> Any:
        return self._case[name]

    def but(self, /, **changes: Any) -> Case:
        """A follow-up case: this run's inputs with some arguments changed."""
        return self._case.but(**changes)

    def __eq__(self, other: object) -> bool:
        return self is other or self.__lt__(other)

    def __lt__(self, other: object) -> bool:
        raise TypeError(_NO_OUTPUT)

    __le__ = __gt__ = __ge__ = __lt__
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        result = f"raised {self.error}" if self.error else describe(self.output)
        return f"Run({describe(self.inputs)} -> {result})"


class _Runs(Family):
    """Keeps a comparator from taking two runs for records, at any depth."""

    def labels(self, value: Run) -> dict[str, Any]:
        raise TypeError(_NO_OUTPUT)

    _items = labels  # type: ignore[assignment]


register_family(Run, _Runs())

# A generator that needs calls of a subject. It yields cases, is sent their runs, and returns a T.
Asking = Generator[list[Case], list[Run], T]


def together(askers: list[Asking[T]]) -> Asking[list[T]]:
    """Advance generators in step, so that the cases of each stage can run as one batch."""
    results: list[Any] = [None] * len(askers)
    replies: list[tuple[int, Any]] = [(at, None) for at in range(len(askers))]
    while True:
        cases: list[Case] = []
        waiting = []
        for at, reply in replies:
            try:
                wanted = askers[at].send(reply)
            except StopIteration as end:
                results[at] = end.value
            else:
                waiting.append((at, len(cases), len(cases) + len(wanted)))
                cases += wanted
        if not waiting:
            return results
        runs = yield cases
        replies = [(at, runs[start:stop]) for at, start, stop in waiting]
