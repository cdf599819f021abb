"""The steps that a script of an object is made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Literal

import attrs

from morph import UsageError
from morph.exhibits import register
from morph.extend import Skip
from morph.extend.sources import Range
from morph.extend.text import describe, label
from morph.scripts import Step, timeline

# What a call's result stands for: the object in its next state, a plain value, or a pair
# with the next state at this index.
Gives = Literal["object", "value", 0, 1]

_MOST_SHOWN = 12


@attrs.frozen(repr=False)
class Call(Step):
    """A call of an operation or an observer.

    The first run of a script settles `gives`, so that all others read the result alike.
    """

    observes: bool = attrs.field(default=False, kw_only=True)
    # Its outcome is compared with nothing, as the other script has no such call.
    quiet: bool = attrs.field(default=False, kw_only=True)
    gives: Gives | None = attrs.field(default=None, kw_only=True)

    def but(self, **changes: Any) -> Call:
        parts = {"named": self.named, "observes": self.observes, "quiet": self.quiet}
        return Call(self.name, **{"args": self.args, "gives": self.gives, **parts, **changes})


@attrs.frozen(repr=False)
class Earlier:
    """An argument taken from what the run has seen so far, if `within` admits any of that.

    With `latest`, only the result just before counts. That is how a boundary is hit.
    """

    within: Range
    pick: int
    nudge: int
    latest: bool
    otherwise: Any

    def __repr__(self) -> str:
        return "<an earlier result>"


@attrs.frozen(repr=False)
class Control:
    """A step that calls nothing."""

    name: str

    def __repr__(self) -> str:
        return self.name


MARK = Control("|")  # where a relation may put a clone, or the steps of a law
KEEP = Control("keep")  # remember this version of a persistent object
SWAP = Control("swap")  # go on with the remembered version, and remember this one


@attrs.frozen(repr=False)
class Clone:
    """Makes a twin. The script goes on with the clone if `follows`, else with the original."""

    function: Callable[[Any], Any]
    follows: bool

    def __repr__(self) -> str:
        return f"{'go on with' if self.follows else 'set aside'} {label(self.function)}"


@attrs.frozen(repr=False)
class TwinCall:
    """A call on the twin, if there is one."""

    call: Call

    def __repr__(self) -> str:
        return f"twin.{self.call!r}"


AnyStep = Call | Control | Clone | TwinCall


def _as_tuple(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(items)


@attrs.frozen(repr=False, eq=False)
class Script:
    """What an object starts from, and the steps that it then goes through."""

    start: tuple[Any, ...] = attrs.field(converter=_as_tuple)
    steps: tuple[AnyStep, ...] = attrs.field(converter=_as_tuple)
    # Generated and not yet run, so the run may cut it short if the object explodes.
    is_draft: bool = False
    # Where shrinking had got to when it made this script.
    resume: int = 0
    # From `Interface.script`, so its author chose its calls, even if they all raise.
    is_written: bool = False

    def with_steps(self, steps: Iterable[AnyStep]) -> Script:
        return Script(self.start, tuple(steps))

    def marks(self) -> list[int]:
        return [at for at, step in enumerate(self.steps) if step == MARK]

    def require_marks(self) -> None:
        if not self.marks():
            raise Skip("the script has no | to say where a clone or a law's calls go")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # or Hypothesis would spell out every step, and warn of the size

    def __deepcopy__(self, memo: Any) -> Script:
        return self  # each call gets its own copy of its arguments

    def __repr__(self) -> str:
        start = ", ".join(describe(argument, 120) for argument in self.start)
        parts = [f"from {start}"] if start else []
        return f"<{abridged([*parts, *map(repr, self.steps)])}>"


register(Script, lambda script: [timeline("script", script.steps)])


def abridged(parts: list[str]) -> str:
    if len(parts) > _MOST_SHOWN:
        parts = [*parts[:4], f"... {len(parts) - 10} more ...", *parts[-6:]]
    return "; ".join(parts)


def as_call(step: Any, *, quiet: bool = False) -> Call:
    """Return a step that a user wrote as a call of an object's member."""
    if not isinstance(step, Step):
        raise UsageError(
            f"an Interface runs scripts, not {describe(step, 80)}. Leave the source to the "
            "interface, or write one such as lambda it: it.push(1)."
        )
    return Call(step.name, step.args, named=step.named, quiet=quiet)


def quietly(steps: Iterable[AnyStep]) -> list[Any]:
    return [step.but(quiet=True) if isinstance(step, Call) else step for step in steps]


def calls_only(steps: Iterable[AnyStep]) -> list[Call]:
    return [step for step in steps if isinstance(step, Call)]
