"""Two sequences of operations that must, or must not, have the same effect."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from hypothesis import strategies as st

from morph._case import Case, Run
from morph._comparison import HOLDS, Comparison
from morph._errors import Skip, UsageError
from morph._relation import Relation
from morph._values.describe import describe
from morph.objects._arguments import Domain, fresh
from morph.objects._binding import Parts, on_interface
from morph.objects._inference import required
from morph.objects._interface import Interface
from morph.objects._judging import Referee
from morph.objects._levels import Pair
from morph.objects._pasting import paste
from morph.objects._recording import recorded
from morph.objects._source import label
from morph.objects._steps import MARK, AnyStep, Aside, Call, Earlier, Script, calls_only, quietly

Sequence = Callable[..., Any]
Draw = Mapping[str, st.SearchStrategy[Any]]

_MOST_CONDITIONS = 6  # each one replays the history


def equivalent(
    name: str,
    first: Sequence,
    second: Sequence,
    *,
    draw: Draw | None = None,
    when: Callable[..., Any] | None = None,
) -> Relation:
    """After any history, two sequences leave objects that no further calls tell apart.

    first, second: `(object, **drawn)`, making calls such as `stack.push(x).pop()`.
    when: `(object, **drawn)`. The law applies only where it is true.
    """
    return _law(name, (first, second), draw, when, _Law.equivalence)


def distinct(
    name: str,
    first: Sequence,
    second: Sequence,
    *,
    draw: Draw | None = None,
    when: Callable[..., Any] | None = None,
) -> Relation:
    """After any history, two sequences leave objects that some further calls tell apart."""
    return _law(name, (first, second), draw, when, _Law.distinction)


def _law(
    name: str, sides: tuple[Sequence, Sequence], draw: Any, when: Any, kind: Callable[[_Law], Parts]
) -> Relation:
    def complete(interface: Interface, referee: Referee, declared: Relation) -> Parts:
        law = _Law(interface, referee, sides, declared.when)
        drawn = {key: law.reusing(Domain(one, name)) for key, one in (declared.draw or {}).items()}
        return {**kind(law), "draw": drawn, "when": None, "rounds": 5}

    for role, function in [("a sequence", sides[0]), ("a sequence", sides[1]), ("when", when)]:
        if function is None and role == "when":
            continue
        if not callable(function):
            raise UsageError(
                f"in the law {name!r}, {role} is {describe(function, 80)}. Give a function of "
                "the object, such as lambda stack, x: stack.push(x).pop()."
            )
        for parameter in required(function)[1:]:
            if not isinstance(draw, Mapping) or parameter.name not in draw:
                raise UsageError(
                    f"in the law {name!r}, {label(function)} takes {parameter.name!r}, which is "
                    f"not drawn. Add draw={{{parameter.name!r}: strategy}}."
                )
    return on_interface(name, complete, draw=draw, when=when)


def _named_by(function: Callable[..., Any], drawn: Mapping[str, Any]) -> dict[str, Any]:
    try:
        parameters = list(inspect.signature(function).parameters.values())[1:]
    except (TypeError, ValueError):
        return {}
    if any(one.kind is one.VAR_KEYWORD for one in parameters):
        return {name: fresh(value) for name, value in drawn.items()}
    return {one.name: fresh(drawn[one.name]) for one in parameters if one.name in drawn}


class _Law:
    def __init__(
        self, interface: Interface, referee: Referee, sides: tuple[Sequence, Sequence], when: Any
    ) -> None:
        self.vocabulary = interface._vocabulary
        self.referee = referee
        self.sides = sides
        self.when = when

    def reusing(self, domain: Domain) -> Callable[[Case], st.SearchStrategy[Any]]:
        """A parameter often takes a value from the history, so that it hits a key in use."""

        def strategy(source: Case) -> st.SearchStrategy[Any]:
            script = source["script"]
            history = calls_only(script.steps[: max(script.marks(), default=0)])
            met = [
                arg
                for call in history
                for arg, own in zip(call.args, self.vocabulary.domains_of(call), strict=False)
                if type(arg) is not Earlier and not call.observes
                if own.key == domain.key or domain.admits(arg)
            ]
            return domain.strategy | st.sampled_from(met[-40:]) if met else domain.strategy

        return strategy

    def calls(self, drawn: Mapping[str, Any]) -> list[list[Call]]:
        first, second = (recorded(side, _named_by(side, drawn)) for side in self.sides)
        if repr(first) == repr(second):
            raise Skip("the two sequences were the same")
        return [first, second]

    def applies(self, source: Run, steps: list[AnyStep], drawn: Mapping[str, Any]) -> bool:
        if self.when is None:
            return True
        # It gets an object of its own, as looking may change one.
        current = source.output.player.build(source.output.script.with_steps(steps))
        return bool(self.when(current, **_named_by(self.when, drawn)))

    def history(self, source: Run) -> list[AnyStep]:
        """The source's steps. What each call gives is open again, as the states will differ."""
        source.output.script.require_marks()
        steps = [step for step in source.output.script.steps if not isinstance(step, Aside)]
        return [step.but(gives=None) if isinstance(step, Call) else step for step in steps]

    def equivalence(self) -> Parts:
        def follow(source: Run, **drawn: Any) -> list[Case]:
            script, sides = source.output.script, self.calls(drawn)
            history, marks = self.history(source), len(script.marks())
            stride = -(-marks // _MOST_CONDITIONS) if self.when else 1
            scripts: tuple[list[AnyStep], list[AnyStep]] = [], []
            uses = 0
            for step in history:
                marks -= step == MARK
                is_due = step == MARK and marks % stride == 0
                is_used = is_due and self.applies(source, scripts[0], drawn)
                uses += is_used
                for steps, calls in zip(scripts, sides, strict=True):
                    steps += [step, *calls] if is_used else [step]
            if not uses:
                raise Skip("`when` was false")
            return [source.but(script=script.with_steps(steps)) for steps in scripts]

        def expect(source: Run, first: Run, second: Run) -> Comparison:
            after = [f"after {label(side)}" for side in self.sides]
            return self.referee.compare(first.output, second.output, lambda x: x.explained(*after))

        return {"follow": follow, "expect": expect}

    def distinction(self) -> Parts:
        def follow(source: Run, **drawn: Any) -> list[Case]:
            sides, steps = self.calls(drawn), self.history(source)
            marks = [at for at, step in enumerate(steps) if step == MARK]
            for at in reversed(marks[-_MOST_CONDITIONS:]):
                if self.applies(source, steps[:at], drawn):
                    script = source.output.script
                    before = quietly(steps[:at])
                    return [source.but(script=script.with_steps([*before, *s])) for s in sides]
            raise Skip("`when` was false")

        def expect(source: Run, *runs: Run) -> Comparison:
            first, second = (run.output for run in runs)
            scripts: list[Script] = [first.script, second.script]
            pair = Pair(first.player, self.vocabulary, self.referee.judge, *scripts)
            if (found := pair.by_observation()) is not None:
                self.referee.require_steady(*(trace for trace, _ in found.views), repeats=1)
                return HOLDS
            names = " from ".join(map(label, self.sides))
            code = paste(*((one, len(one.outcomes) - 1) for one in (first, second)))
            text = f"nothing tells {names}. Tried: {pair.searched}."
            return Comparison(False, text, exhibits=[code])

        self.referee.passed = "every pair was told apart"
        return {"follow": follow, "expect": expect}
