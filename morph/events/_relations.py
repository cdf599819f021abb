"""Ready-made relations between checkpoints."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import Case, Comparison, Relation, Run, UsageError, comparators
from morph.events._laws import GAPS, PICK, Activity, Alike
from morph.events._steps import Pause, checkpoint, stimulus
from morph.events._system import System
from morph.extend import HOLDS, Check, Comparator, Skip
from morph.extend.text import describe, plural
from morph.scripts import Step

View = Callable[[Any], Any]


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
        expect=Alike.of("similar", view, by, calls),
        policies=[OnSystem((), calls)],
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
            (earlier, later)
            for earlier, later in itertools.pairwise(_places(script, ()))
            if {earlier, later} <= set(_places(script, names))
            and not comparators.equal()(script[earlier], script[later])
            and (independent is None or independent(script[earlier], script[later]))
        ]
        left, right = _picked(pairs, pick, "the script has no two stimuli to swap")
        script[left], script[right] = script[right], script[left]
        return source.but(script=script)

    return Relation(
        _named("commute", names),
        draw={"pick": PICK},
        follow=follow,
        expect=Alike.of("commute", view, by, calls),
        policies=[OnSystem(names, calls)],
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

    return Relation(
        _named("idempotent", names),
        draw={"pick": PICK, "gap": GAPS, **({"between": st.integers(0, 8)} if late else {})},
        follow=follow,
        expect=Alike.of("idempotent", view, by, calls),
        policies=[OnSystem(names, calls)],
    )


def more_calls(function: str, *, after: Any, strictly: bool = True) -> Relation:
    """More demand gives more calls of a counted function or, unless `strictly`, no fewer.

    The follow-up starts with one more stimulus, `after`: a name, a step or a strategy of steps.
    """
    if not isinstance(after, str | Step | st.SearchStrategy):
        raise UsageError(
            f"more_calls(after={describe(after, 80)}) needs the name of a stimulus, "
            "a scripts.step(...) or a strategy of steps."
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

    name = after if isinstance(after, str) else None
    extra = after if isinstance(after, st.SearchStrategy) else st.just(after)
    return Relation(
        f"more {function} after {names[0] if names else 'a stimulus'}",
        draw=None if name else {"extra": extra},
        follow=lambda source, **drawn: source.but(script=[drawn["extra"], *source["script"]]),
        expect=expect,
        policies=[OnSystem(names, [function], name)],
    )


@attrs.frozen
class OnSystem(Activity):
    """Refuses a subject that is no system, or that lacks a stimulus or a counted function."""

    names: Sequence[str]
    calls: Sequence[str]
    # The stimulus to draw as the parameter `extra`.
    extra: str | None = None

    def bind(self, relation: Relation, check: Check) -> Relation:
        system = check.subject
        if not isinstance(system, System):
            raise UsageError(
                f"relation {relation.name!r} needs a system from events.asyncio(), "
                f"events.threads() or events.simpy(), but the subject is {describe(system, 80)}."
            )
        system._require(relation, self.names, self.calls)
        if self.extra is None:
            return relation
        own = {"extra": stimulus(self.extra, system.stimuli[self.extra])}
        return relation.but(draw=own | dict(relation.draw or {}))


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
