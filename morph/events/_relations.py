"""Ready-made relations between checkpoints."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import comparators
from morph._case import Case, Run
from morph._comparison import HOLDS, Comparator, Comparison, as_comparison
from morph._errors import Skip, UsageError
from morph._relation import Hooks, Relation, Setting
from morph._results import Trial
from morph._script import Step
from morph._values.describe import describe, plural
from morph.events._outcome import Outcome
from morph.events._steps import Pause, checkpoint, stimulus, wait
from morph.events._system import System

View = Callable[[Any], Any]
_PICK = st.integers(0, 23)  # which of a script's candidates, counted round and round


def similar(
    argument: str,
    nearby: Any,
    *,
    view: View | None = None,
    by: Comparator | None = None,
    calls: Sequence[str] = (),
) -> Relation:
    """Similar contexts give similar outcomes.

    `nearby` is a strategy for another value of the factory's `argument`, or a function from
    the source case to one. States must match `by` a comparator, and so must counts of `calls`.
    """
    return Relation(
        f"similar {argument}",
        draw={"nearby": nearby},
        follow=lambda source, nearby: source.but(**{argument: nearby}),
        expect=_Alike.of("similar", view, by, calls),
        _hooks=_hooks((), calls),
    )


def commute(
    *names: str,
    independent: Callable[[Step, Step], Any] | None = None,
    view: View | None = None,
    by: Comparator | None = None,
    calls: Sequence[str] = (),
) -> Relation:
    """Two neighbouring stimuli may swap, if both are among `names` and `independent(a, b)`."""

    def follow(source: Run, pick: int) -> Case:
        script = list(source["script"])
        pairs = [
            (one, other)
            for one, other in itertools.pairwise(_places(script, ()))
            if {one, other} <= set(_places(script, names))
            and not comparators.equal()(script[one], script[other])
            and (independent is None or independent(script[one], script[other]))
        ]
        one, other = _picked(pairs, pick, "the script has no two stimuli to swap")
        script[one], script[other] = script[other], script[one]
        return source.but(script=script)

    return Relation(
        _named("commute", names),
        draw={"pick": _PICK},
        follow=follow,
        expect=_Alike.of("commute", view, by, calls),
        _hooks=_hooks(names, calls),
    )


def idempotent(
    *names: str,
    late: bool = False,
    view: View | None = None,
    by: Comparator | None = None,
    calls: Sequence[str] = (),
) -> Relation:
    """Delivering a stimulus again changes nothing.

    The copy comes at once, while the first is in flight, or after it. With `late`, other
    stimuli may come between the two.
    """

    def follow(source: Run, pick: int, gap: list[Step], between: int = 0) -> list[Case]:
        script = list(source["script"])
        at = _picked(_places(script, names), pick, "the script has no stimulus to repeat")
        head, rest = script[: at + 1 + between], script[at + 1 + between :]
        # Later stimuli wait for a checkpoint in both runs, or the copy would shift their timing.
        if rest and rest[0] != checkpoint():
            rest = [checkpoint(), *rest]
        once = [*head, *gap, *rest] if rest and gap != [checkpoint()] else [*head, *rest]
        twice = source.but(script=[*head, *gap, script[at], *rest])
        return [twice] if len(once) == len(script) else [source.but(script=once), twice]

    gaps = st.sampled_from([[], [checkpoint()], [wait()], [wait(), wait()]])
    return Relation(
        _named("idempotent", names),
        draw={"pick": _PICK, "gap": gaps, **({"between": st.integers(0, 8)} if late else {})},
        follow=follow,
        expect=_Alike.of("idempotent", view, by, calls),
        _hooks=_hooks(names, calls),
    )


def more_calls(function: str, *, after: Any, strictly: bool = True) -> Relation:
    """More demand gives more calls of a counted function or, unless `strictly`, no fewer.

    The follow-up starts with one more stimulus, `after`: a name, a step or a strategy of steps.
    """
    if not isinstance(after, str | Step | st.SearchStrategy):
        raise UsageError(
            f"more_calls(after={describe(after, 80)}) needs the name of a stimulus, "
            "an events.step(...) or a strategy of steps."
        )
    names = [after] if isinstance(after, str) else [after.name] if isinstance(after, Step) else []

    def expect(source: Run, follow_up: Run, extra: Step) -> Comparison:
        without, with_it = source.output.count(function), follow_up.output.count(function)
        if with_it >= without + strictly:
            return HOLDS
        return Comparison(
            False,
            f"{function} had {plural(with_it, 'call')} after {extra!r}, and {without:,} without "
            f"it. Expected {'more' if strictly else 'no fewer'}.",
        )

    def bind(relation: Relation, setting: Setting) -> Relation:
        system = _system(relation, setting, names, [function])
        if not isinstance(after, str):
            return relation
        return relation.but(draw={"extra": stimulus(after, system.stimuli[after])})

    return Relation(
        f"more {function} after {names[0] if names else 'a stimulus'}",
        draw={"extra": after if isinstance(after, st.SearchStrategy) else st.just(after)},
        follow=lambda source, extra: source.but(script=[extra, *source["script"]]),
        expect=expect,
        _hooks=Hooks(bind=bind, tally=_Activity, builds_subject=True),
    )


@attrs.frozen
class _Alike:
    """The last two outcomes match. A system without a view is judged by its counts."""

    view: View | None
    by: Comparator
    calls: tuple[str, ...]

    @classmethod
    def of(cls, owner: str, view: Any, by: Any, calls: Sequence[str]) -> _Alike:
        if isinstance(calls, str) or not (view is None or callable(view)):
            raise UsageError(f"{owner}() takes a function as view=, and a list of names as calls=.")
        return cls(view, comparators._checked(by, owner, comparators.close()), tuple(calls))

    def __call__(self, *runs: Run) -> Comparison:
        first: Outcome = runs[-2].output
        second: Outcome = runs[-1].output
        has_state = first.state is not None or second.state is not None
        for name in self.calls or (() if has_state else first.counts):
            result = as_comparison(self.by(first.count(name), second.count(name)), "`by`")
            if not result:
                return attrs.evolve(result, explanation=f"calls of {name}: {result.explanation}")
        if not has_state:
            return HOLDS
        by = self.by if self.view is None else comparators.through(self.view, self.by)
        result = as_comparison(by(first.state, second.state), "`by`")
        lead = "the states of the two follow-ups differ" if len(runs) > 2 else "the states differ"
        return result or attrs.evolve(result, explanation=f"{lead}: {result.explanation}")


class _Activity:
    """Outcomes that never vary say nothing: the stimuli or the view miss the system."""

    def __init__(self) -> None:
        self._first: list[Any] = []
        self._has_varied = False

    def add(self, trial: Trial) -> None:
        for run in () if self._has_varied else trial.runs:
            if run.error is not None or run.output.calls:
                self._has_varied = True
            else:
                self._first = self._first or [run.output.before]
                self._has_varied |= not comparators.equal()(self._first[0], run.output.state)

    def conclude(self) -> Comparison:
        if not self._has_varied:
            raise Skip(
                f"the view was always {describe(self._first[0], 80)} and no counted function "
                "was called. Does the factory start the system?"
            )
        return HOLDS


def _hooks(names: Sequence[str], calls: Sequence[str]) -> Hooks:
    def bind(relation: Relation, setting: Setting) -> Relation:
        _system(relation, setting, names, calls)
        return relation

    return Hooks(bind=bind, tally=_Activity, builds_subject=True)


def _system(
    relation: Relation, setting: Setting, names: Sequence[str], calls: Sequence[str]
) -> System:
    system = setting.subject
    if not isinstance(system, System):
        raise UsageError(
            f"relation {relation.name!r} needs a system from events.asyncio(), events.threads() "
            f"or events.simpy(), but the subject is {describe(system, 80)}."
        )
    for wanted, known, kind in (names, system.stimuli, "stimuli"), (calls, system.counted, "count"):
        for name in wanted:
            if name not in known:
                raise UsageError(
                    f"relation {relation.name!r} names {name!r}, but {system!r} has only "
                    f"{list(known)} under {kind}=."
                )
    return system


def _places(script: Sequence[Step], names: Sequence[str]) -> list[int]:
    return [
        at
        for at, step in enumerate(script)
        if not isinstance(step, Pause) and (not names or step.name in names)
    ]


def _picked(candidates: Sequence[Any], pick: int, lack: str) -> Any:
    if not candidates:
        raise Skip(lack)
    return candidates[pick % len(candidates)]


def _named(kind: str, names: Sequence[str]) -> str:
    if not all(isinstance(name, str) for name in names):
        raise UsageError(f"{kind}() takes names of stimuli, one by one, not {describe(names)}.")
    return f"{kind} {', '.join(names)}".strip()
