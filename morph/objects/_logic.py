"""Reason about axioms whose variables stand for any value."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from morph.objects._terms import (
    Applied,
    Axiom,
    Computed,
    Constant,
    Raises,
    Signature,
    Term,
    Variable,
    chain,
    children,
    rebuilt,
    substituted,
)

_MOST_CASES = 20_000
# For each comparison, the outcomes (less, equal, greater) under which it is true.
_COMPARISONS = {"<": "l", "<=": "le", "==": "e", "!=": "lg", ">=": "eg", ">": "g"}
_CONNECTIVES = ("&", "|", "~")

# Pairs of names, the first above the second. It is transitive.
Precedence = frozenset[tuple[str, str]]


def negated(condition: Term) -> Term:
    return Computed("~", operator.not_, (condition,))


def all_of(conditions: Sequence[Term]) -> Term:
    return Computed("&", all, tuple(conditions))


def _atoms(condition: Term) -> Iterator[tuple[Any, str]]:
    """What a condition depends on, each with its possible outcomes."""
    if isinstance(condition, Computed) and condition.sign in _CONNECTIVES:
        for part in condition.args:
            yield from _atoms(part)
    elif isinstance(condition, Computed) and condition.sign in _COMPARISONS:
        sides = frozenset(condition.args)
        yield sides, "leg" if len(sides) == 2 else "e"
    elif not isinstance(condition, Constant):
        yield condition, "tf"


def _is_true(condition: Term, world: dict[Any, str]) -> bool:
    if isinstance(condition, Constant):
        return bool(condition.value)
    if isinstance(condition, Computed) and condition.sign in _CONNECTIVES:
        parts = [_is_true(part, world) for part in condition.args]
        return {"&": all(parts), "|": any(parts), "~": not any(parts)}[condition.sign]
    if isinstance(condition, Computed) and condition.sign in _COMPARISONS:
        found = world[frozenset(condition.args)]
        first, second = (repr(side) + str(hash(side)) for side in condition.args)
        if first > second:
            found = {"l": "g", "g": "l"}.get(found, found)
        return found in _COMPARISONS[condition.sign]
    return world[condition] == "t"


def is_possible(conditions: Sequence[Term]) -> bool:
    """False only if the conditions exclude each other, given that values are totally ordered."""
    whole = all_of(conditions)
    atoms = dict(_atoms(whole))
    for count, outcomes in enumerate(itertools.product(*atoms.values())):
        world = dict(zip(atoms, outcomes, strict=True))
        if count > _MOST_CASES or (_is_true(whole, world) and _is_consistent(world)):
            return True
    return False


def _is_consistent(world: dict[Any, str]) -> bool:
    """Nothing equals two different constants."""
    equals: dict[Term, Any] = {}
    for sides, found in world.items():
        if isinstance(sides, frozenset) and found == "e":
            for side, other in itertools.permutations(sides, 2):
                if isinstance(other, Constant):
                    own = side.value if isinstance(side, Constant) else other.value
                    if equals.setdefault(side, own) != other.value:
                        return False
    return True


def generic(names: Sequence[str], signature: Signature) -> Applied:
    """The most general term with these applications, outermost first."""
    term: Term | None = None if names[-1] == "new" else Variable("object")
    for depth, name in enumerate(reversed(names)):
        domains = enumerate(signature.domains(name))
        term = Applied(name, term, tuple(Variable(f"{name}{depth}_{at}", d) for at, d in domains))
    assert isinstance(term, Applied)
    return term


def instance(axiom: Axiom, term: Term) -> tuple[Term, list[Term]] | None:
    """What an axiom makes of a term, and on which conditions; `None` if it cannot fit."""
    patterns, links = chain(axiom.left), chain(term)
    if [link.name for link in patterns] != [link.name for link in links[: len(patterns)]]:
        return None
    base, rest = patterns[-1].owner, links[len(patterns) - 1].owner
    binding = {base: rest} if isinstance(base, Variable) and rest is not None else {}
    conditions: list[Term] = []
    for pattern, link in zip(patterns, links, strict=False):
        for wanted, found in zip(pattern.args, link.args, strict=True):
            if isinstance(wanted, Variable) and wanted not in binding:
                binding[wanted] = found
            else:
                conditions.append(
                    Computed("==", operator.eq, (found, substituted(wanted, binding)))
                )
    conditions += [] if axiom.when is None else [substituted(axiom.when, binding)]
    return substituted(axiom.right, binding), conditions


def simplified(
    term: Term, axioms: Sequence[Axiom], signature: Signature, given: Sequence[Term]
) -> Term:
    """Rewrite wherever `given` implies the conditions. The axioms must terminate."""

    def simplify(part: Term) -> Term:
        part = rebuilt(part, simplify)
        if isinstance(part, Computed) and all(
            isinstance(argument, Constant) for argument in part.args
        ):
            try:
                return Constant(part.function(*(argument.value for argument in part.args)))  # type: ignore[union-attr]
            except Exception:
                return part
        for axiom in axioms:
            found = instance(axiom, part)
            if found and not is_possible([*given, negated(all_of([*map(simplify, found[1])]))]):
                return simplify(reduct(part, found[0], signature))
        return part

    return simplify(term)


def reduct(term: Term, right: Term, signature: Signature) -> Term:
    """An operation that raises leaves the object as it was."""
    if isinstance(right, Raises) and isinstance(term, Applied) and signature.is_object(term):
        return term.owner or right
    return right


def orders(first: Term, second: Term, known: Precedence) -> Iterator[Precedence]:
    """Extensions of a precedence under which `first` is above `second` in lexicographic path order.

    Python's own functions and constants are below every operation and observer.
    """
    if isinstance(first, Variable | Constant | Raises):
        return
    if isinstance(second, Constant | Raises):
        yield from [known] if isinstance(first, Applied) else []
        return
    for child in children(first):
        if child == second:
            yield known
            return
    if isinstance(second, Variable):
        if any(next(orders(child, second, known), None) is not None for child in children(first)):
            yield known
        return
    for child in children(first):
        yield from orders(child, second, known)
    if not isinstance(first, Applied):
        return
    starts: Iterator[Precedence] = iter([known])
    if isinstance(second, Applied) and second.name == first.name:
        pairs = zip(children(first), children(second), strict=True)
        starts = next((orders(a, b, known) for a, b in pairs if a != b), iter([]))
    elif isinstance(second, Applied):
        starts = _raised(first.name, second.name, known)
    for start in starts:
        yield from orders_all([(first, child) for child in children(second)], start)


def orders_all(pairs: Sequence[tuple[Term, Term]], known: Precedence) -> Iterator[Precedence]:
    """Extensions that order every pair. One that needs no extension leaves no choice to make."""
    for at, pair in enumerate(pairs):
        options = set(orders(*pair, known))
        if known not in options:
            least = [option for option in options if not any(other < option for other in options)]
            for option in sorted(least, key=sorted):
                yield from orders_all(pairs[at + 1 :], option)
            return
    yield known


def _raised(high: str, low: str, known: Precedence) -> Iterator[Precedence]:
    if (low, high) not in known:
        above = {high, *(lower for lower, upper in known if upper == high)}
        below = {low, *(upper for lower, upper in known if lower == low)}
        yield known | set(itertools.product(above, below))
