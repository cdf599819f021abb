"""The terms and axioms of a specification, as plain data."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs

from morph.extend.text import describe
from morph.objects._arguments import Domain

NEW = "new"  # the operation that creates an object


@attrs.frozen(repr=False)
class Variable:
    name: str
    # `None` for the sort that is being specified.
    domain: Domain | None = None

    def __repr__(self) -> str:
        return self.name


@attrs.frozen(repr=False)
class Constant:
    value: Any = attrs.field(eq=False)
    _text: str = attrs.field(init=False)

    @_text.default
    def _described(self) -> str:
        return describe(self.value, 10_000)

    def __repr__(self) -> str:
        return self._text


@attrs.frozen(repr=False)
class Raises:
    kind: type[Exception]

    def __repr__(self) -> str:
        return f"raises {self.kind.__name__}"


@attrs.frozen(repr=False)
class Applied:
    """An operation or an observer on `owner`, or `new` on nothing."""

    name: str
    owner: Term | None
    args: tuple[Term, ...]

    def __repr__(self) -> str:
        links = chain(self)[::-1]
        calls = [f"{link.name}({', '.join(map(repr, link.args))})" for link in links]
        return ".".join(calls if links[0].owner is None else [repr(links[0].owner), *calls])


@attrs.frozen(repr=False)
class Computed:
    """A Python function of values. `sign` is how to write it."""

    sign: str
    function: Callable[..., Any]
    args: tuple[Term, ...]

    def __repr__(self) -> str:
        if self.sign[-1].isalnum() or self.sign.endswith(("]", "_")):
            return f"{self.sign}({', '.join(map(repr, self.args))})"
        parts = [
            f"({argument!r})" if isinstance(argument, Computed) else repr(argument)
            for argument in self.args
        ]
        return f" {self.sign} ".join(parts) if len(parts) > 1 else self.sign + parts[0]


Term = Variable | Constant | Raises | Applied | Computed


@attrs.frozen(repr=False, eq=False)
class Axiom:
    number: int
    left: Applied
    right: Term
    when: Term | None

    def __repr__(self) -> str:
        equals = " " if isinstance(self.right, Raises) else " = "
        condition = "" if self.when is None else f" when {self.when!r}"
        return f"axiom {self.number} ({self.left!r}{equals}{self.right!r}{condition})"


@attrs.frozen
class Signature:
    """The domains of each name's arguments. `new` is among the operations."""

    operations: Mapping[str, tuple[Domain, ...]]
    observers: Mapping[str, tuple[Domain, ...]]

    def domains(self, name: str) -> tuple[Domain, ...]:
        return self.operations[name] if name in self.operations else self.observers[name]

    def is_object(self, term: Term) -> bool:
        if isinstance(term, Variable):
            return term.domain is None
        return isinstance(term, Applied) and term.name in self.operations


def children(term: Term) -> tuple[Term, ...]:
    if isinstance(term, Applied) and term.owner is not None:
        return (term.owner, *term.args)
    return term.args if isinstance(term, Applied | Computed) else ()


def subterms(term: Term) -> Iterator[Term]:
    pending = [term]
    while pending:
        yield (part := pending.pop())
        pending += reversed(children(part))


def chain(term: Term | None) -> list[Applied]:
    """The applications in `s.push(x).pop()`, outermost first."""
    links = []
    while isinstance(term, Applied):
        links.append(term)
        term = term.owner
    return links


def rebuilt(term: Term, change: Callable[[Term], Term]) -> Term:
    """The term with `change` applied to each of its children."""
    if isinstance(term, Applied):
        owner = None if term.owner is None else change(term.owner)
        return Applied(term.name, owner, tuple(map(change, term.args)))
    if isinstance(term, Computed):
        return Computed(term.sign, term.function, tuple(map(change, term.args)))
    return term


def substituted(term: Term, binding: Mapping[Variable, Term]) -> Term:
    if isinstance(term, Variable):
        return binding.get(term, term)
    return rebuilt(term, lambda child: substituted(child, binding))
