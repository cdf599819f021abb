"""Find a call whose result depends on an earlier call, as with a cache that has a wrong key."""

from __future__ import annotations

import ast
import functools
import itertools
from collections.abc import Sequence

from morph._code.recipes import Call, text_of
from morph._discovery.scanning.checks import Check, Law
from morph._discovery.scanning.exploring import LawExplorer
from morph._probe.exploring import read
from morph._probe.recipes import evaluated, is_guess, recipe_of
from morph._process.forks import attempt, in_fork
from morph._report.findings import Finding

_CALLS = 30


def _results(calls: Sequence[Call]) -> list[str | None]:
    """Return code for what each call gives, when they are made in turn in a new process."""

    def result(call: Call) -> str:
        value, view = read(evaluated(call))
        text = text_of(recipe_of(value))
        ast.literal_eval(text)
        return f"{view}\n{text}"

    found = in_fork(lambda: [attempt(functools.partial(result, call), 0.1)[0] for call in calls], 3)
    return found or [None] * len(calls)


def order_dependence(explorer: LawExplorer) -> Finding | None:
    """Make some calls forwards and backwards. This process must not have made any yet."""
    subject, random = explorer.subject, explorer.random
    first = explorer.state.examples[0]
    calls = [first, *itertools.islice(explorer.calls.corners(first), _CALLS)]
    for call in random.choices(explorer.state.examples, k=_CALLS // 3):
        calls += [call, explorer.calls.varied(call), explorer.calls.partner(call)]
    calls = list({text_of(call): call for call in calls if explorer.domain.admits(call)}.values())
    forwards, backwards = _results(calls), _results(calls[::-1])[::-1]
    differing = [
        c for c, a, b in zip(calls, forwards, backwards, strict=True) if a and b and a != b
    ]
    if not differing or _results(calls) != forwards:  # then it is random, or reads the clock
        return None
    for call in sorted(differing, key=lambda rival: len(text_of(rival)))[:3]:
        alone, again = _results([call, call])
        # A counter is meant to differ each time. A default argument that changes is not.
        if alone is None or (alone != again and not subject.has_mutable_default):
            continue
        others = [other for other in calls if text_of(other) != text_of(call)]
        earlier = [call] if alone != again else others
        while len(earlier) > 1:  # keep a half that still spoils the result
            half = earlier[: len(earlier) // 2]
            earlier = half if _results([*half, call])[-1] != alone else earlier[len(half) :]
        if _results([*earlier, call])[1] not in (None, alone):
            view, expected = alone.split("\n", 1)
            law = Law("independent", "", "<other>\nactual = <call>", 0)
            setup, lines = Check(law, subject.name, call, earlier[0], view).code()
            claim = f"assert actual == {expected}  # which it gives in a new process"
            return Finding(
                subject=subject.name,
                relation="independent",
                sentence="The result of a call depends on an earlier call.",
                code="\n".join([*setup, "", *lines, claim]) + "\n",
                confidence=0.6 if is_guess(call) else 0.75,
                cause=f"independent {subject.name}",
            )
    return None
