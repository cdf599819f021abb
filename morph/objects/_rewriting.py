"""Rewrite ground terms to normal form: innermost first, and by the first axiom that applies.

Nothing here recurses over an object's history, which may be thousands of operations long.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any

import attrs

from morph import UsageError
from morph.extend.text import describe
from morph.extend.values import ATOMS, are_equal, fingerprint
from morph.objects._arguments import copy_for_call
from morph.objects._steps import abridged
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
)
from morph.scripts import Step

_MOST_DEPTH = 20_000  # besides some for each operation in the term
_MOST_REWRITES = 200_000  # for one application
_MOST_BITS = 100_000
_MOST_REMEMBERED = 200_000


class Node:
    """An object in normal form: the last operation, on top of the rest."""

    __slots__ = ("args", "known", "name", "rest", "size")

    def __init__(self, name: str, args: tuple[Any, ...], rest: Node | None) -> None:
        self.name, self.args, self.rest = name, args, rest
        self.size: int = 1 if rest is None else rest.size + 1
        self.known: dict[Any, Any] = {}  # what each application to it has come to

    def steps(self) -> list[Step]:
        steps, node = [], self
        while True:
            steps.append(Step(node.name, node.args))
            if node.rest is None:
                return steps[::-1]
            node = node.rest

    def __repr__(self) -> str:
        return abridged(list(map(repr, self.steps()))).replace("; ", ".")


@attrs.frozen
class Undefined:
    """No axiom gives this observation a value."""

    name: str
    owner: Node
    args: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{self.owner!r}.{Step(self.name, self.args)!r}"


class Looping(UsageError):
    """Rewriting does not end. `is_certain` if a term came back, and not just a limit."""

    is_certain = False


class _Abrupt(Exception):
    """A part of a term raises or is undefined, and so does the whole."""


Request = tuple[str, Node | None, tuple[Any, ...]]
Work = Generator[Request, Any, Any]


def _key(name: str, args: tuple[Any, ...]) -> Any:
    if not args:
        return name
    return name, *(
        (type(arg), arg) if type(arg) in ATOMS and arg == arg else fingerprint(arg) or object()
        for arg in args
    )


def same_value(first: Any, second: Any) -> bool:
    if isinstance(first, Node) and isinstance(second, Node):
        if first is second or first.size != second.size:
            return first is second
        first, second = ([(s.name, s.args) for s in node.steps()] for node in (first, second))
    return are_equal(first, second)


class Rewriter:
    def __init__(self, signature: Signature, axioms: Iterable[Axiom]) -> None:
        self.signature = signature
        self._axioms: dict[str, list[tuple[Axiom, list[Applied]]]] = {}
        for axiom in axioms:
            self._axioms.setdefault(axiom.left.name, []).append((axiom, chain(axiom.left)))
        self._roots: dict[Any, Any] = {}
        self._remembered = 0

    def apply(self, name: str, owner: Node | None, args: Sequence[Any]) -> Any:
        """A `Node`, a value, `Raises` or `Undefined`."""
        known = self._roots if owner is None else owner.known
        if (key := _key(name, tuple(args))) in known:
            return known[key]
        return self._run(self._asking((name, owner, tuple(args))))

    def evaluate(self, term: Term, binding: Mapping[Variable, Any] | None = None) -> Any:
        return self._run(self._whole(term, binding or {}))

    def _asking(self, request: Request) -> Work:
        return (yield request)

    def _whole(self, term: Term, binding: Mapping[Variable, Any]) -> Work:
        try:
            return (yield from self._value(term, binding))
        except _Abrupt as abrupt:
            return abrupt.args[0]

    def _run(self, work: Work) -> Any:
        if self._remembered > _MOST_REMEMBERED:
            self._roots, self._remembered = {}, 0
        stack: list[tuple[Work, Any, Any, list[Axiom]]] = [(work, {}, None, [])]
        under_way: dict[Any, int] = {}
        reply, rewrites, deepest = None, 0, _MOST_DEPTH
        while True:
            try:
                name, owner, args = request = stack[-1][0].send(reply)
            except StopIteration as end:
                _, known, key, _ = stack.pop()
                reply = known[key] = end.value
                under_way.pop((id(known), key), None)
                if not stack:
                    return reply
                continue
            known, key = self._roots if owner is None else owner.known, _key(name, args)
            if key in known:
                reply = known[key]
                continue
            if len(stack) == 1:
                rewrites, deepest = 0, _MOST_DEPTH + 8 * (owner.size if owner else 0)
            rewrites += 1
            self._remembered += 1
            again = under_way.get((id(known), key))
            is_huge = any(map(_is_huge, args))
            if again or is_huge or len(stack) > deepest or rewrites > _MOST_REWRITES + deepest:
                raise _looping([used for *_, used in stack[again or 1 :]], request, bool(again))
            under_way[id(known), key] = len(stack)
            used: list[Axiom] = []
            stack.append((self._reduce(name, owner, args, used), known, key, used))
            reply = None

    def _reduce(
        self, name: str, owner: Node | None, args: tuple[Any, ...], used: list[Axiom]
    ) -> Work:
        for axiom, links in self._axioms.get(name, ()):
            if (binding := _match(links, args, owner)) is None:
                continue
            used[:] = [axiom]
            try:
                if axiom.when is None or (yield from self._value(axiom.when, binding)):
                    return (yield from self._value(axiom.right, binding))
            except _Abrupt as abrupt:
                return abrupt.args[0]
            except Exception as error:
                raise UsageError(
                    f"{axiom!r} raised {type(error).__name__}: {error}, with "
                    f"{describe(binding, 200)}. Give it a condition that rules this out."
                ) from error
        if name in self.signature.operations:
            return Node(name, args, owner)
        assert owner is not None
        return Undefined(name, owner, args)

    def _value(self, term: Term, binding: Mapping[Variable, Any]) -> Work:
        if isinstance(term, Variable):
            return binding[term]
        if isinstance(term, Constant):
            return term.value
        if isinstance(term, Raises):
            return term
        if isinstance(term, Computed):
            values = []
            for part in term.args:
                values.append((yield from self._value(part, binding)))
                if term.sign in ("&", "|") and bool(values[0]) == (term.sign == "|"):
                    return bool(values[0])
            return term.function(*map(copy_for_call, values))
        links = chain(term)
        result = None if links[-1].owner is None else binding[links[-1].owner]  # type: ignore[index]
        for link in reversed(links):
            args = []
            for part in link.args:
                args.append((yield from self._value(part, binding)))
            owner, result = result, (yield link.name, result, tuple(args))
            is_refusal = isinstance(result, Raises) and link.name in self.signature.operations
            if is_refusal and owner is not None:
                result = owner  # an operation that raises leaves the object as it was
            elif isinstance(result, Raises | Undefined):
                raise _Abrupt(result)
        return result


def _is_huge(value: Any) -> bool:
    if type(value) is int:
        return value.bit_length() > _MOST_BITS
    return isinstance(value, str | list | tuple) and len(value) > _MOST_BITS


def _match(
    links: list[Applied], args: tuple[Any, ...], node: Node | None
) -> dict[Variable, Any] | None:
    """The values of the variables, if a left side fits the application of its head to `node`."""
    pairs = list(zip(links[0].args, args, strict=True))
    for link in links[1:]:
        if node is None or node.name != link.name:
            return None
        pairs += zip(link.args, node.args, strict=True)
        node = node.rest
    base = links[-1].owner
    binding: dict[Variable, Any] = {base: node} if isinstance(base, Variable) else {}
    for pattern, value in pairs:
        if isinstance(pattern, Variable) and pattern not in binding:
            binding[pattern] = value
        elif value != (pattern.value if isinstance(pattern, Constant) else binding[pattern]):  # type: ignore[index]
            return None
    return binding


def _looping(stack: list[list[Axiom]], request: Request, is_certain: bool) -> Looping:
    counts = Counter(axiom for used in stack for axiom in used)
    most = max(counts.values(), default=0)
    culprits = sorted((a for a, n in counts.items() if 10 * n >= most), key=lambda a: a.number)
    name, owner, args = request
    term = f"{'' if owner is None else f'{owner!r}.'}{Step(name, args)!r}"
    what = f"loops: rewriting {term} leads back to it" if is_certain else "does not seem to end"
    error = Looping(
        f"the specification {what}, through {' and '.join(map(repr, culprits)) or term}. "
        "An axiom rewrites from left to right, so its right side must be simpler. "
        "Turn it round, or give it a condition such as when=x > y."
    )
    error.is_certain = is_certain
    return error
