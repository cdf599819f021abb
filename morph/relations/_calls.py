"""Relations between calls: again, backwards, on another function, with another check."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import Case, Comparison, Relation, Run, Trial, UsageError
from morph.comparators import equal
from morph.extend import Check, Comparator, Failure, Policy, Same, Skip, Subject, tolerance_of
from morph.extend.options import comparator, function
from morph.extend.sources import signature_of
from morph.extend.text import describe, name_of
from morph.relations._expectation import CLOSE, Expectation, argument_names, call_text
from morph.relations._losses import loss
from morph.relations._order import is_same
from morph.relations._rounding import RoundingCheck, relation

# Two sides that agree on one of these may well share a mistake.
_MISTAKES = (
    "NameError",
    "UnboundLocalError",
    "AttributeError",
    "ImportError",
    "ModuleNotFoundError",
)


def idempotent(argument: str, /, *, by: Comparator | None = None) -> Relation:
    """Passing the output back in as this argument changes nothing more."""
    expect = Expectation(
        names=argument_names("idempotent", [argument]),
        sides=lambda runs, _: (runs[0].output, runs[1].output),
        claim="a second application should change nothing",
        by=comparator("idempotent", by),
    )
    return relation(
        call_text("idempotent", [argument]), _fed_back(argument), expect, when=_has_output(argument)
    )


def involution(argument: str, /, *, by: Comparator | None = None) -> Relation:
    """Passing the output back in as this argument gives the first input again."""
    expect = Expectation(
        names=argument_names("involution", [argument]),
        sides=lambda runs, _: (runs[0][argument], runs[1].output),
        claim=f"a second application should give {argument} back",
        by=comparator("involution", by),
        rounded=(1,),
        is_fed_back=True,
    )
    return relation(
        call_text("involution", [argument]), _fed_back(argument), expect, when=_has_output(argument)
    )


def round_trip(
    argument: str, decode: Callable[[Any], Any], /, *, by: Comparator | None = None
) -> Relation:
    """`decode` turns the output back into this argument.

    By default, what goes through text or bytes must come back exactly, and all else closely.
    Exactly means with the type of each number, the sign of each zero and the names of fields.
    """
    names = argument_names("round_trip", [argument])
    parameter = _first_parameter(function("round_trip", "its second argument", decode))
    expect = _RoundTrip(
        names=names,
        sides=lambda runs, _: (runs[0][argument], runs[1].output),
        claim=f"{name_of(decode)} should give {argument} back",
        by=comparator("round_trip", by),
        rounded=(1,),
        is_fed_back=True,
    )
    return Relation(
        call_text("round_trip", [argument, name_of(decode)]),
        follow=lambda source: Case({parameter: source.output}, subject=decode),
        expect=expect,
        policies=[_RoundTripping()],
    )


def matches(
    reference: Callable[..., Any],
    /,
    *,
    by: Comparator | None = None,
    view: Any = None,
    same_errors: bool = False,
) -> Relation:
    """A reference implementation gives the same output for the same arguments.

    It works on any subject. For a class, a system or a GUI, the reference plays the same script.
    An argument that either changes is part of the output.
    `view` picks what to compare from each output or state. With `same_errors`, two functions
    that raise the same kind of exception agree.
    """
    function("matches", "the reference", reference)
    by = comparator("matches", by)
    expect = _Match(
        same_errors=same_errors,
        sides=lambda runs, _: (runs[0].output, runs[1].output),
        claim=f"the output should match that of {name_of(reference)}",
        by=by,
        rounded=(1,),  # the subject's own instability is no excuse
        trusted=1,
    )
    return Relation(
        call_text("matches", [name_of(reference)]),
        follow=lambda source: Case(source.inputs, subject=reference),
        expect=expect,
        policies=[_Matching(reference, by, view, same_errors)],
    )


@attrs.frozen(kw_only=True)
class _Match(Expectation):
    same_errors: bool

    def __call__(self, *runs: Run, **drawn: Any) -> Comparison:
        own, other = (run.error for run in runs)
        if own is None and other is None:
            return self._changes(runs) and Expectation.__call__(self, *runs, **drawn)
        if own and other and not self.same_errors:
            raise Skip(f"the source was invalid ({own.kind})")
        if own and other and own.kind == other.kind:
            return Comparison(True)
        did = [f"raised {error.kind}" if error else "accepted this input" for error in (own, other)]
        return Comparison(False, f"the subject {did[0]}, but the reference {did[1]}")

    def allows_rounding(self, runs: Sequence[Run]) -> bool:
        return self.by is None and self._changes(runs).holds

    def _changes(self, runs: Sequence[Run]) -> Comparison:
        """Compare what both left in each argument that either changed."""
        own, other = runs
        judge = attrs.evolve(self, by=self.by if self.by and tolerance_of(self.by) else None)
        for name, left in {**own.changed, **other.changed}.items():
            if name not in own.changed or name not in other.changed:
                active, idle = "subject", "reference"
                if name in other.changed:
                    active, idle = idle, active
                text = (
                    f"the {active} changed {name} to {describe(left, 120)}, and the {idle} did "
                    f"not. If that is no part of the result, let the {active} work on a copy"
                )
                return Comparison(False, text)
            if not (result := judge.compared(runs, own.changed[name], left, is_strict=False)):
                text = f"{name} should be left as the reference leaves it: {result.explanation}"
                return attrs.evolve(result, explanation=text)
        return Comparison(True)


@attrs.frozen
class _JudgesErrors(Policy):
    """Lets `_Match` see a refusal, since the other side may accept what one calls invalid."""

    all_kinds: bool
    watches_arguments = True

    def judges_error(self, error: Failure, is_invalid: bool) -> bool:
        return is_invalid or self.all_kinds

    def tally(self) -> _SharedErrors:
        return _SharedErrors()


class _SharedErrors:
    """Remarks if agreeing on an exception was much of the check, or looks like a shared slip."""

    def __init__(self) -> None:
        self._trials = 0
        self._kinds: Counter[str] = Counter()

    def add(self, trial: Trial) -> None:
        self._trials += 1
        if trial.holds and (error := trial.runs[0].error):
            self._kinds[error.kind] += 1

    def conclude(self) -> Comparison | None:
        count = self._kinds.total()
        if count <= self._trials / 2 and self._kinds.keys().isdisjoint(_MISTAKES):
            return None
        remark = (
            f"Both sides raised {' or '.join(self._kinds)} in {count} of {self._trials} trials."
        )
        return Comparison(True, remarks=[remark])


@attrs.frozen
class _OwnReference(Policy):
    """Says so if a function is matched against itself."""

    def tally(self) -> _OwnReference:
        return self

    def add(self, trial: Trial) -> None:
        pass

    def conclude(self) -> Comparison:
        remark = "The subject is its own reference, so this shows only that it repeats itself."
        return Comparison(True, remarks=[remark])


@attrs.frozen
class _Matching(RoundingCheck):
    """Lets the subject say what it means to match it."""

    reference: Callable[..., Any]
    by: Comparator | None
    view: Callable[[Any], Any] | None
    same_errors: bool

    def bind(self, relation: Relation, check: Check) -> Relation:
        if isinstance(check.subject, Subject) and isinstance(relation.expect, _Match):
            own = check.subject.matches(self.reference, self.by, self.view)
            if own is not None:
                kept = {"when": relation.when, "known_failure": relation.known_failure}
                return check.bind(own.but(name=relation.name, **kept))
        expect, policies = relation.expect, list(relation.policies)
        if self.reference == check.subject:
            policies.append(_OwnReference())
        if isinstance(expect, _Match):
            policies.append(_JudgesErrors(self.same_errors))
            if self.view is not None:
                claim = f"through {name_of(self.view)}, {expect.claim}"
                expect = attrs.evolve(expect, sides=self._viewed, claim=claim)
        return relation.but(expect=expect, policies=policies)

    def _viewed(self, runs: Sequence[Run], _: Mapping[str, Any]) -> tuple[Any, Any]:
        assert self.view is not None
        first, second = (self.view(run.output) for run in runs)
        if first is None and second is None and runs[0].output is not None:
            raise TypeError(f"the view {name_of(self.view)} returned None for both outputs.")
        return first, second


def deterministic(*, by: Comparator | None = None) -> Relation:
    """Two more calls with the same arguments give exactly the same output."""
    return Relation(
        "deterministic()",
        follow=lambda source: [source.but(), source.but()],
        expect=Same(comparator("deterministic", by) or equal()),
        repeats=True,
    )


def vary(argument: str, values: Any, /, *, by: Comparator | None = None) -> Relation:
    """This argument, such as a chunk size or an algorithm, does not affect the output.

    `values` is a strategy or a list.
    """
    argument_names("vary", [argument])
    strategy = as_strategy("vary", values)

    def follow(source: Run, values: list[Any]) -> Case:
        try:
            others = [value for value in values if not is_same(value, source[argument])]
        except KeyError:  # it goes to `**kwargs`, or the engine will name the mistake
            others = values
        if not others:
            raise Skip(f"{argument} would not change")
        return source.but(**{argument: others[0]})

    draw = {"values": st.lists(strategy, min_size=2, max_size=2)}
    if isinstance(values, Sequence) and len(values) <= 4:
        draw = {"values": st.permutations(values)}
    expect = Expectation(by=comparator("vary", by), claim=f"{argument} should not matter")
    return relation(call_text("vary", [argument]), follow, expect, draw)


def as_strategy(factory: str, values: Any) -> st.SearchStrategy[Any]:
    if isinstance(values, st.SearchStrategy):
        return values
    if not isinstance(values, Sequence) or not values:
        raise UsageError(
            f"{factory}() takes a strategy or a list of values as its second argument, "
            f"but got {describe(values, 80)}."
        )
    return st.sampled_from(values)


@attrs.frozen(kw_only=True)
class _RoundTrip(Expectation):
    is_listed: bool = False

    def __call__(self, *runs: Run, **drawn: Any) -> Comparison:
        is_stored = isinstance(runs[0].output, str | bytes | bytearray)
        judge = attrs.evolve(self, default=equal() if is_stored else CLOSE)
        result = Expectation.__call__(judge, *runs, **drawn)
        if result and self.by is None:
            lost = loss(*self.sides(runs, drawn), is_stored=is_stored, is_listed=self.is_listed)
            return result if lost is None else Comparison(False, f"{self.claim}: {lost}")
        return result

    def allows_rounding(self, runs: Sequence[Run]) -> bool:
        if self.by is not None or isinstance(runs[0].output, str | bytes | bytearray):
            return False
        if runs[1].error is not None:
            return True
        return not loss(*self.sides(runs, {}), is_stored=False, is_listed=self.is_listed)


class _RoundTripping(RoundingCheck):
    """Tells a round trip whether its values come from a data set."""

    def bind(self, relation: Relation, check: Check) -> Relation:
        expect = relation.expect
        if isinstance(expect, _RoundTrip) and expect.names[0] in check.data_sets:
            relation = relation.but(expect=attrs.evolve(expect, is_listed=True))
        return super().bind(relation, check)


def _fed_back(argument: str) -> Callable[[Run], Case]:
    return lambda source: source.but(**{argument: source.output})


def _has_output(argument: str) -> Callable[[Run], bool]:
    def when(source: Run) -> bool:
        if source.output is None and source[argument] is not None:
            raise Skip("the output was None. Does the subject lack a `return`?")
        return True

    return when


def _first_parameter(decode: Callable[..., Any]) -> str:
    with suppress(TypeError, ValueError):  # some built-in functions have no signature
        for name, parameter in signature_of(decode).parameters.items():
            if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
                return name
    return "encoded"
