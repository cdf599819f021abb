"""Termination, confluence and completeness of a specification: proved, refuted or unknown."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, Literal

import attrs

from morph import UsageError
from morph.extend.text import describe
from morph.objects._logic import (
    all_of,
    generic,
    instance,
    is_possible,
    negated,
    orders_all,
    reduct,
    simplified,
)
from morph.objects._rewriting import Looping, Node, Rewriter, Undefined, same_value
from morph.objects._terms import (
    NEW,
    Applied,
    Axiom,
    Computed,
    Constant,
    Signature,
    Term,
    Variable,
    chain,
    substituted,
    subterms,
)

_INSTANCES = 300  # ground terms tried for each open question
_LONGEST_SAMPLE = 6


@attrs.frozen(repr=False)
class Finding:
    """It is true only if proved."""

    status: Literal["proved", "refuted", "unknown"]
    reason: str

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __repr__(self) -> str:
        return f"{self.status}: {self.reason}"


@attrs.frozen(repr=False)
class Analysis:
    termination: Finding
    confluence: Finding
    completeness: Finding

    def __bool__(self) -> bool:
        return all((self.termination, self.confluence, self.completeness))

    def __repr__(self) -> str:
        return "\n".join(
            f"{field.name} {getattr(self, field.name)!r}" for field in attrs.fields(Analysis)
        )


class Analyst:
    def __init__(self, signature: Signature, axioms: Sequence[Axiom]) -> None:
        self.signature = signature
        self.axioms = list(axioms)
        self.rewriter = Rewriter(signature, axioms)
        self.random = Random(0)
        # The error to raise if rewriting was seen not to end.
        self.loop: Looping | None = None

    @functools.cached_property
    def analysis(self) -> Analysis:
        termination = self.termination()
        if self.loop is None:
            try:
                proved = bool(termination)
                return Analysis(termination, self.confluence(proved), self.completeness(proved))
            except Looping as error:
                termination = self.looped(error)
        open_question = Finding("unknown", "rewriting does not end.")
        return Analysis(termination, open_question, open_question)

    def looped(self, error: Looping) -> Finding:
        self.loop = error
        return Finding("refuted" if error.is_certain else "unknown", str(error))

    def termination(self) -> Finding:
        def is_ordered(axioms: Sequence[Axiom]) -> bool:
            pairs = [
                (a.left, side) for a in axioms for side in (a.right, a.when) if side is not None
            ]
            return next(orders_all(pairs, frozenset()), None) is not None

        if is_ordered(self.axioms):
            return Finding("proved", "every axiom goes down a lexicographic path order.")
        count = next(n for n in itertools.count(1) if not is_ordered(self.axioms[:n]))
        try:
            for axiom in self.axioms:
                for binding in self.bindings(axiom.left, _INSTANCES // 5):
                    self.value(substituted(axiom.left, binding))
        except Looping as error:
            return self.looped(error)
        return Finding(
            "unknown", f"no path order fits {self.axioms[count - 1]!r}, nor was a loop found."
        )

    def confluence(self, terminates: bool) -> Finding:
        doubt, count = None if terminates else "termination is not proved.", 0
        for outer, inner, peak, sides, conditions in self.overlaps():
            count += 1
            if terminates and self.joins(sides, conditions):
                continue
            for binding in self.bindings(peak, _INSTANCES):
                if all(self.holds(substituted(condition, binding)) for condition in conditions):
                    first, second = (self.value(substituted(side, binding)) for side in sides)
                    is_open = isinstance(first, Undefined) or isinstance(second, Undefined)
                    if not is_open and not same_value(first, second):
                        return Finding(
                            "refuted",
                            f"{substituted(peak, binding)!r} comes to {describe(first)} by "
                            f"{outer!r}, but to {describe(second)} by {inner!r}.",
                        )
            doubt = doubt or f"{outer!r} and {inner!r} overlap, and agree on all terms tried."
        if doubt:
            return Finding("unknown", doubt)
        return Finding("proved", f"all {count} overlaps join." if count else "no axioms overlap.")

    def overlaps(self) -> Iterator[tuple[Axiom, Axiom, Term, tuple[Term, Term], list[Term]]]:
        """Each most general term that two axioms can both rewrite, with what they make of it."""
        for outer, inner in itertools.product(self.axioms, repeat=2):
            above, below = ([link.name for link in chain(axiom.left)] for axiom in (outer, inner))
            for depth in range(outer.number >= inner.number, len(above)):
                if any(a != b for a, b in zip(above[depth:], below, strict=False)):
                    continue
                peak = generic([*above, *below[len(above) - depth :]], self.signature)
                links = chain(peak)
                first, second = instance(outer, peak), instance(inner, links[depth])
                assert first is not None and second is not None
                conditions = [*first[1], *second[1]]
                if is_possible(conditions):
                    inside = reduct(links[depth], second[0], self.signature)
                    for link in reversed(links[:depth]):
                        inside = Applied(link.name, inside, link.args)
                    sides = reduct(peak, first[0], self.signature), inside
                    yield outer, inner, peak, sides, conditions

    def joins(self, sides: Sequence[Term], conditions: list[Term]) -> bool:
        terms = [*sides, *conditions]
        for at in range(2, len(terms)):
            equation = terms[at]
            if isinstance(equation, Computed) and equation.sign == "==":
                left, right = sorted(equation.args, key=lambda side: not isinstance(side, Variable))
                if isinstance(left, Variable) and isinstance(right, Variable | Constant):
                    terms = [substituted(term, {left: right}) for term in terms]
        first, second, *rest = (
            simplified(t, self.axioms, self.signature, terms[2:]) for t in terms
        )
        return first == second or not is_possible(rest)

    def completeness(self, terminates: bool) -> Finding:
        # An operation that is always rewritten away appears in no normal form.
        builders = {NEW}
        while gaps := {
            op for op in self.signature.operations.keys() - builders if self.gap([op], builders)
        }:
            builders |= gaps
        found = (self.gap([name], builders) for name in self.signature.observers)
        gap = next(filter(None, found), None)
        if gap is None and terminates:
            return Finding("proved", "every observer has an axiom for every normal form.")
        shapes = [gap] if gap else []
        for shape in [*shapes, *([name] for name in self.signature.observers)]:
            term = generic(shape, self.signature)
            for binding in self.bindings(term, _INSTANCES):
                if isinstance(value := self.value(substituted(term, binding)), Undefined):
                    return Finding("refuted", f"no axiom gives a value to {value}.")
        if gap is None:
            return Finding("unknown", "termination is not proved.")
        return Finding("unknown", f"the conditions on {'.'.join(gap[::-1])} may leave out a case.")

    def gap(self, names: list[str], builders: set[str]) -> list[str] | None:
        """A shape that starts with these applications and that no axiom is sure to rewrite."""
        links = chain(generic(names, self.signature))
        found = [instance(axiom, link) for link in links for axiom in self.axioms]
        if not is_possible([negated(all_of(match[1])) for match in found if match]):
            return None
        depth = max((len(chain(a.left)) for a in self.axioms if a.left.name == names[0]), default=0)
        if names[-1] == NEW or len(names) >= depth:
            return names
        deeper = (self.gap([*names, name], builders) for name in sorted(builders))
        return next(filter(None, deeper), None)

    def bindings(self, term: Term, count: int) -> Iterator[dict[Variable, Term]]:
        """Ground values for a term's variables, small ones first."""
        variables = list(
            dict.fromkeys(part for part in subterms(term) if isinstance(part, Variable))
        )
        for turn in range(count if variables else 1):
            yield {variable: self.sample(variable.domain, turn) for variable in variables}

    def sample(self, domain: Any, turn: int) -> Term:
        if domain is not None:
            mentioned = filter(domain.admits, self.numbers if turn > 20 else ())
            return Constant(self.random.choice([*domain.samples[: 1 + turn // 4], *mentioned]))
        operations = [name for name in self.signature.operations if name != NEW]
        length = self.random.randint(0, min(turn // 8, _LONGEST_SAMPLE)) if operations else 0
        term: Term | None = None
        for name in [NEW, *self.random.choices(operations, k=length)]:
            args = tuple(self.sample(domain, turn) for domain in self.signature.domains(name))
            term = Applied(name, term, args)
        assert term is not None
        return term

    @functools.cached_property
    def numbers(self) -> list[int]:
        """The integers that the axioms mention, with their neighbours."""
        sides = (side for a in self.axioms for side in (a.left, a.when) if side is not None)
        values = (
            part.value for side in sides for part in subterms(side) if isinstance(part, Constant)
        )
        return sorted(
            {value + step for value in values if type(value) is int for step in (-1, 0, 1)}
        )

    def value(self, term: Term) -> Node | Any:
        try:
            return self.rewriter.evaluate(term)
        except UsageError:
            raise
        except Exception as error:
            raise UsageError(f"{term!r} raised {type(error).__name__}: {error}.") from error

    def holds(self, condition: Term) -> bool:
        value = self.value(condition)
        return not attrs.has(type(value)) and bool(value)
