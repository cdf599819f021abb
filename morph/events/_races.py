"""Relations over whole runs: overlapped calls end as serial ones would, and an invariant holds."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs

from morph import Case, Comparison, Relation, Run, UsageError, comparators
from morph.events._laws import Alike
from morph.events._relations import OnSystem, View
from morph.events._steps import Pause, checkpoint
from morph.exhibits import Timeline
from morph.extend import (
    HOLDS,
    Asking,
    Check,
    Comparator,
    Failure,
    Policy,
    Skip,
    as_comparison,
    extra,
)
from morph.extend.options import function
from morph.extend.text import describe, name_of, plural
from morph.scripts import Step

_MOST_ORDERS = 200
_SAME_RESULTS = comparators.unordered(comparators.close())


def serializable(
    *, view: View | None = None, by: Comparator | None = None, results: bool = True
) -> Relation:
    """Overlapped calls return and end as some order of the same calls, one by one, does.

    It is for `events.threads(..., callers=2)` or more. No call moves past a checkpoint.
    With `results=False`, what the calls return is not compared.
    """
    alike = Alike.of("serializable", view, by, ())

    def follow(source: Run) -> list[Case]:
        if source.error is not None:
            return [source.but()]
        if len(_stimuli(source["script"])) < 2:
            raise Skip("the script has no two stimuli to overlap")
        return [next(_serial_cases(source))]

    def expect(source: Run, first: Run) -> Asking[Comparison]:
        if source.error is not None:
            return Comparison(False, "the overlapped calls raised an exception")
        cases = itertools.islice(_serial_cases(source), 1, None)
        run, count = first, 1
        problem = "ends in this state"
        while True:
            if run.error is None and alike(source, run):
                if not results or (yield from _return_alike(source, run)):
                    return HOLDS
                returned = describe(list(source.output._results), 200)
                problem = f"ends in this state and has the calls return {returned}"
            if (case := next(cases, None)) is None:
                text = f"none of {plural(count, 'serial order')} {problem}"
                timeline = Timeline("How the calls interleaved", source.output.interleaving)
                return Comparison(False, text, exhibits=[timeline])
            if count == _MOST_ORDERS:
                raise Skip(f"none of the first {_MOST_ORDERS} serial orders matched")
            (run,), count = (yield [extra(case)]), count + 1

    return Relation(
        "serializable", follow=follow, expect=expect, policies=[OnSystem((), ()), _Overlapping()]
    )


class _Overlapping(Policy):
    def bind(self, relation: Relation, check: Check) -> Relation:
        if getattr(check.subject, "callers", 1) < 2:
            raise UsageError("serializable() needs events.threads(..., callers=2) or more.")
        return relation

    def judges_error(self, error: Failure, is_invalid: bool) -> bool:
        return not is_invalid  # an order that raises is merely not the one that matches


def _stimuli(script: Sequence[Step]) -> list[Step]:
    return [step for step in script if not isinstance(step, Pause)]


def _return_alike(overlapped: Run, serial: Run) -> Asking[bool]:
    """Return whether the calls of two runs gave the same. Equal calls may swap their results."""
    own, other = _results_by_call(overlapped), _results_by_call(serial)
    differing = [call for call in own if not _SAME_RESULTS(own[call], other[call])]
    if not differing:
        return True
    # A result that differs between two equal runs, such as a UUID, says nothing of the order.
    (again,) = yield [extra(serial.but())]
    repeated = _results_by_call(again)
    return not any(_SAME_RESULTS(other[call], repeated[call]) for call in differing)


def _results_by_call(run: Run) -> dict[str, list[Any]]:
    results = defaultdict(list)
    for stimulus, result in zip(_stimuli(run["script"]), run.output._results, strict=True):
        results[repr(stimulus)].append(result)
    return results


def _serial_cases(source: Run) -> Iterator[Case]:
    """Yield each serial order once, first those that agree with when the calls returned."""
    stimuli, seen = _stimuli(source["script"]), set()
    settled: list[frozenset[int]] = []
    barrier = 0
    for step in source["script"]:
        if not isinstance(step, Pause):
            settled.append(frozenset(range(barrier)))
        elif step == checkpoint():
            barrier = len(settled)
    returned = list(source.output._returned)
    for after in (source.output._after, settled):
        for order in _orders(returned, after, frozenset()):
            script = [step for at in order for step in (stimuli[at], checkpoint())]
            if (key := repr(script)) not in seen:
                seen.add(key)
                yield source.but(script=script)


def _orders(
    waiting: list[int], after: Sequence[frozenset[int]], done: frozenset[int]
) -> Iterator[list[int]]:
    if not waiting:
        yield []
    for first in waiting:
        if after[first] <= done:
            rest = [at for at in waiting if at != first]
            yield from ([first, *order] for order in _orders(rest, after, done | {first}))


def invariant(holds: Callable[[Any], Any]) -> Relation:
    """This function of the view is true at the first checkpoint, and at one after each stimulus."""
    function("invariant", "its argument", holds)

    def judged(state: Any, moment: str) -> Comparison:
        result = as_comparison(holds(state), "the invariant")
        text = f"{moment}, the view is {describe(state, 200)}: {result.explanation}"
        return result or attrs.evolve(result, explanation=text)

    def expect(source: Run) -> Asking[Comparison]:
        script = list(source["script"])
        ends = [at + 1 for at, step in enumerate(script[:-1]) if not isinstance(step, Pause)]
        runs = yield [extra(source.but(script=script[:end])) for end in ends]
        results = [judged(source.output.before, "at the start")]
        for run in [*runs, source]:
            results.append(judged(run.output.state, f"after {describe(run['script'], 200)}"))
        return next((result for result in results if not result), HOLDS)

    name = f"invariant {name_of(holds)}"
    return Relation(name, follow=None, expect=expect, policies=[OnSystem((), ())])
