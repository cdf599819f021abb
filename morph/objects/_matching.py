"""Compare a class with another implementation."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

import attrs

from morph import Case, Comparison, Relation, Run, UsageError
from morph.extend import Asking, Comparator
from morph.extend.text import label, name_of
from morph.extend.values import close_to_reference
from morph.objects._inference import Guessed, required
from morph.objects._judging import VIEW, Model
from morph.objects._outcomes import NEW
from morph.objects._playing import Trace
from morph.objects._starts import itself
from morph.objects._steps import SWAP, AnyStep, Script, calls_only

_BUILT_FROM_ITEMS = (list, tuple, set, frozenset, dict, deque)


def matching(
    model: Model,
    relation: Relation,
    other: Callable[..., Any],
    by: Comparator | None = None,
    view: Callable[[Any], Any] | None = None,
) -> Relation:
    """Return the relation under which every script shows the same on what `other` makes."""
    model = attrs.evolve(model, comparer=attrs.evolve(model.comparer, close=close_to_reference))
    traces, player = model.trace_check(by), model.with_view(view).player
    count, is_drawn = len(model.vocabulary.start), player.factory is itself
    takes_start = bool(required(other)) or (is_drawn and other in _BUILT_FROM_ITEMS)
    takes_start |= isinstance(other, Guessed)
    takes_start |= isinstance(player.factory, Guessed) and isinstance(other, type)
    if len(required(other)) > count:
        raise UsageError(
            f"matches() cannot call {name_of(other)}, which needs the argument "
            f"{required(other)[count].name!r}. Write matches(lambda: {name_of(other)}(...))."
        )
    keywords = tuple(
        parameter.name for parameter in required(other) if parameter.kind is parameter.KEYWORD_ONLY
    )
    factory = Guessed(other, keywords) if keywords else other
    reference = attrs.evolve(player, name=label(other), factory=factory)
    advice = ""
    if is_drawn and not takes_start:
        advice = "The starting object is drawn: give matches() a function of it."

    def theirs(script: Script) -> Case:
        script = script if takes_start else Script((), script.steps)
        return Case({"script": script}, subject=reference)

    def follow(source: Run) -> Asking[None]:
        script = source.output.script
        if view is not None:
            script = _viewed(script)
            yield [Case({"script": script}, subject=player), theirs(script)]
            return
        (run,) = yield [theirs(script)]
        if SWAP in script.steps and _differ_in_style(source.output, run.output):
            script = script.with_steps(step for step in script.steps if step != SWAP)
            yield [source.but(script=script), theirs(script)]

    def expect(*runs: Run) -> Asking[Comparison]:
        names = f"on {player.name}", f"on {reference.name}"
        return traces.compare(runs[-2], runs[-1], lambda found: found.explained(*names, advice))

    return traces.completed(relation, follow=follow, expect=expect)


def _viewed(script: Script) -> Script:
    """Return the script in which only the view is compared, at the start and after each call."""
    steps: list[AnyStep] = [VIEW]
    for call in calls_only(script.steps):
        steps += [call.but(quiet=True), VIEW]
    return script.with_steps(steps)


def _differ_in_style(first: Trace, second: Trace) -> bool:
    """Whether one changes in place where the other makes a new object, and so has no past."""
    pairs = [
        (left.value, right.value)
        for left, right in zip(first.outcomes, second.outcomes, strict=True)
        if left is not None and right is not None
    ]
    if any({id(left), id(right)} == {id(NEW), id(None)} for left, right in pairs):
        return True
    return any(left is NEW for left, _ in pairs) != any(other is NEW for _, other in pairs)
