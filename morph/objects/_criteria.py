"""Check a class against a specification: Chan and Tse's two criteria, and observer values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs

from morph import Case, Comparison, Relation, Run, UsageError
from morph.extend import HOLDS, Asking, Skip
from morph.extend.text import describe
from morph.extend.values import Items, Raised, snapshot
from morph.objects._arguments import copy_for_call
from morph.objects._binding import on_interface
from morph.objects._interface import Interface
from morph.objects._judging import in_words
from morph.objects._outcomes import Move, Outcome
from morph.objects._pasting import paste
from morph.objects._playing import Trace
from morph.objects._rewriting import Node, Undefined, same_value
from morph.objects._specification import Specification
from morph.objects._steps import KEEP, MARK, SWAP, Call, Script, calls_only, quietly
from morph.objects._terms import NEW, Raises

_MOST_PAIRS = 3  # of each script
_MOST_OBSERVATIONS = 12  # tried to tell one pair apart


def satisfies(specification: Specification) -> list[Relation]:
    """Three relations: the Equivalence and Non-Equivalence Criteria, and observer values."""
    if not isinstance(specification, Specification):
        raise UsageError(f"satisfies() takes a Specification, not {describe(specification, 80)}.")

    def relation(name: str, complete: Callable[[_Criteria, Relation], Relation]) -> Relation:
        return on_interface(
            name, lambda interface, script: complete(_Criteria(specification, interface), script)
        )

    return [
        relation("equivalence", _Criteria.equivalence),
        relation("non-equivalence", _Criteria.non_equivalence),
        relation("observer values", _Criteria.values),
    ]


@attrs.frozen
class _Moment:
    """A step, the specification's object before it, and what the specification makes of it."""

    at: int
    step: Any
    before: Node
    result: Any


class _Criteria:
    def __init__(self, specification: Specification, interface: Interface) -> None:
        self.rewriter = specification._rewriter
        self.traces = interface._model.trace_check()
        signature, vocabulary = specification._signature, interface._model.vocabulary
        wanted = {
            name: len(signature.domains(name))
            for name in (*signature.operations, *signature.observers)
        }
        members = (*vocabulary.operations, *vocabulary.observers)
        if wanted != {NEW: len(vocabulary.start)} | {m.name: len(m.domains) for m in members}:
            raise UsageError(
                f"{interface!r} does not have the members of {specification.name}. "
                "Make the subject with specification.bind(factory)."
            )
        self.analysis = specification.analyse()
        if (loop := specification._analyst.loop) is not None:
            raise UsageError(str(loop))

    def moments(self, script: Script) -> Iterator[_Moment]:
        """Follow a script for as long as the specification says what its operations do."""
        node = self.rewriter.apply(NEW, None, script.start)
        remembered = None
        for at, step in enumerate(script.steps) if isinstance(node, Node) else ():
            result = (
                self.rewriter.apply(step.name, node, step.args) if isinstance(step, Call) else None
            )
            if isinstance(result, Undefined) and isinstance(step, Call) and not step.observes:
                return
            yield _Moment(at, step, node, result)
            if isinstance(result, Node):
                node = result
            elif step in (KEEP, MARK):
                remembered = node if step == KEEP else None
            elif step == SWAP and remembered is not None:
                node, remembered = remembered, node

    def plain(self, source: Run) -> Script:
        """The source's calls and marks, for a run in which each result may be another."""
        script: Script = source.output.script
        steps = (step for step in script.steps if isinstance(step, Call) or step == MARK)
        return script.with_steps(s.but(gives=None) if isinstance(s, Call) else s for s in steps)

    def equivalence(self, relation: Relation) -> Relation:
        """Theorem 1(b): a history and its normal form leave objects that are OE."""

        def follow(source: Run) -> list[Case]:
            script, pairs = self.plain(source), []
            for moment in (moment for moment in self.moments(script) if moment.step == MARK):
                start, *steps = moment.before.steps()
                history = quietly(calls_only(script.steps[: moment.at]))
                normal = [Call(step.name, step.args, quiet=True) for step in steps]
                rest = calls_only(script.steps[moment.at :])
                if rest and not same_value(
                    _spelled(script.start, history), _spelled(start.args, normal)
                ):
                    pairs.append(
                        [Script(script.start, history + rest), Script(start.args, normal + rest)]
                    )
            if not pairs:
                raise Skip("the history was in normal form")
            return [source.but(script=variant) for pair in pairs[-_MOST_PAIRS:] for variant in pair]

        def expect(source: Run, *runs: Run) -> Asking[Comparison]:
            advice = "The specification makes the two equivalent."
            sides = "after this history", "after its normal form", advice
            for first, second in zip(runs[::2], runs[1::2], strict=True):
                found = yield from self.traces.compare(first, second, lambda x: x.explained(*sides))
                if not found.holds:
                    return found
            return HOLDS

        return self.traces.completed(relation, rounds=3, follow=follow, expect=expect)

    def non_equivalence(self, relation: Relation) -> Relation:
        """Theorem 2(b): objects that an observer tells apart in the specification are not AE."""

        def follow(source: Run) -> list[Case]:
            script, cases = self.plain(source), []
            for mark in script.marks()[-_MOST_PAIRS:]:
                history = [step for step in calls_only(script.steps[:mark]) if not step.observes]
                later = {repr(s): s for s in calls_only(script.steps[mark:]) if s.observes}
                probes = list(later.values())[:_MOST_OBSERVATIONS]
                # Without its last operation, or without one from the middle.
                for gap in {len(history) - 1, len(history) // 2} if history else ():
                    sides = history, [*history[:gap], *history[gap + 1 :]]
                    pair = [Script(script.start, quietly(side)) for side in sides]
                    if telling := self.telling(pair, probes):
                        cases += [
                            source.but(script=s.with_steps([*s.steps, *telling])) for s in pair
                        ]
            if not cases:
                raise Skip("no observer told the pair apart in the specification")
            return cases

        def expect(source: Run, *runs: Run) -> Asking[Comparison]:
            for pair in zip(runs[::2], runs[1::2], strict=True):
                first, second = (run.output for run in pair)
                if self.traces.comparer.difference(first, second) is None:
                    yield from self.traces.require_steady(*pair)
                    return self.indistinct(first, second)
            return HOLDS

        self.traces.passed = "every pair was told apart"
        return self.traces.completed(relation, rounds=3, follow=follow, expect=expect)

    def telling(self, pair: Sequence[Script], probes: Sequence[Call]) -> list[Call]:
        """The observations whose values the specification gives, and gives differently."""
        first, second = (self.observations(script, probes) for script in pair)
        return [
            probe
            for probe, left, right in zip(probes, first, second, strict=False)
            if not isinstance(left, Undefined) and not isinstance(right, Undefined)
            if not self.traces.comparer.alike(probe, _as_outcome(left), _as_outcome(right))
            if not (isinstance(left, Raises) and isinstance(right, Raises))
        ]

    def observations(self, script: Script, probes: Sequence[Call]) -> list[Any]:
        moments = self.moments(script.with_steps([*script.steps, *probes]))
        return [moment.result for moment in moments if moment.at >= len(script.steps)]

    def indistinct(self, first: Trace, second: Trace) -> Comparison:
        views = [(trace, trace.seen()[0][0]) for trace in (first, second)]
        _, probe, found = first.seen()[0]
        left, right = (
            _as_outcome(self.observations(t.script.with_steps(t.script.steps[:at]), [probe])[0])
            for t, at in views
        )
        text = (
            f"in the specification, {probe!r} {in_words(left)} after the first history and "
            f"{in_words(right)} after the second. "
            f"On {first.player.name} it {in_words(found)} after both."
        )
        return Comparison(False, text, exhibits=[paste(*views)])

    def values(self, relation: Relation) -> Relation:
        """Each observer gives the value that the specification does."""

        def expect(run: Run) -> Asking[Comparison]:
            # Only a persistent class can be asked for an earlier version of an object.
            if SWAP in run.output.script.steps and not _is_persistent(run.output):
                (run,) = yield [run.but(script=self.plain(run))]
            trace, checked = run.output, 0
            for moment in self.moments(trace.script):
                step, wanted, found = moment.step, moment.result, trace.outcomes[moment.at]
                if not isinstance(step, Call) or isinstance(wanted, Node | Undefined):
                    continue
                checked += 1
                if not self.agrees(step, wanted, found):
                    yield from self.traces.require_steady(run)
                    text = (
                        f"{step!r} {in_words(found)}, but in the specification it "
                        f"{in_words(_as_outcome(wanted))}, as the object is {moment.before!r}."
                    )
                    return Comparison(False, text, exhibits=[paste((trace, moment.at))])
            if not checked:
                raise Skip("the specification gave no observation a value")
            return HOLDS

        findings = [
            f"{name} is {finding.status}"
            + (f" ({finding.reason.rstrip('.')})" if finding.status == "refuted" else "")
            for name, finding in attrs.asdict(self.analysis, recurse=False).items()
        ]
        self.traces.remark = f"In the specification, {', '.join(findings)}."
        return self.traces.completed(relation, follow=None, expect=expect)

    def agrees(self, step: Call, wanted: Any, found: Outcome) -> bool:
        if isinstance(wanted, Raises):
            return isinstance(found.value, Raised) and wanted.kind.__name__ in found.value.bases
        expected = _as_outcome(wanted)
        if type(found.value) is Items and type(expected.value) is tuple:
            expected = Outcome(list(expected.value))
        return self.traces.comparer.alike(step, found, attrs.evolve(expected, owner=found.owner))


def _is_persistent(trace: Trace) -> bool:
    """Whether operations made new objects, and none is known to have changed one in place."""
    steps = zip(trace.script.steps, trace.outcomes, strict=True)
    results = [(s.gives, o.value) for s, o in steps if isinstance(s, Call) and o and not s.observes]
    makes_new = any(value is Move.NEW or gives in (0, 1) for gives, value in results)
    return makes_new and all(value is not None for _, value in results)


def _spelled(start: Sequence[Any], calls: Sequence[Call]) -> list[Any]:
    return [tuple(start), *((call.name, call.args) for call in calls)]


def _as_outcome(value: Any) -> Outcome:
    return Outcome(
        Raised(value.kind.__name__) if isinstance(value, Raises) else snapshot(copy_for_call(value))
    )
