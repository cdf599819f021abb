"""The notation of a specification: sorts, variables, and expressions made of those."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NoReturn

from hypothesis import strategies as st

from morph import UsageError
from morph.extend.text import describe, label
from morph.objects._arguments import Domain
from morph.objects._terms import NEW, Applied, Computed, Constant, Signature, Term, Variable


def _operator(sign: str, function: Callable[..., Any], *, is_reflected: bool = False) -> Any:
    def method(*operands: Any) -> Expression:
        return computed(sign, function, operands[::-1] if is_reflected else operands)

    return method


def _both(first: Any, second: Any) -> bool:
    return bool(first and second)


def _either(first: Any, second: Any) -> bool:
    return bool(first or second)


class Expression:
    """A term under construction. It keeps no public attribute, as any may name an operation."""

    __slots__ = ("_morph_signature", "_morph_term")

    def __init__(self, term: Term, signature: Signature | None = None) -> None:
        self._morph_term = term
        self._morph_signature = signature  # only an object has one

    def __getattr__(self, name: str) -> Callable[..., Expression]:
        signature = None if name.startswith("_morph") else self._morph_signature
        known = [*signature.operations, *signature.observers] if signature else []
        if signature is not None and name in known and name != NEW:
            return lambda *args: applied(signature, name, self._morph_term, args)
        if name.startswith("_"):
            raise AttributeError(name)
        if signature is None:
            raise UsageError(
                f"{self!r} is a value, so it has no operation {name!r}. "
                "To apply a Python function to it, write objects.apply(function, ...)."
            )
        raise UsageError(f"the specification has no {name!r}. It declares {', '.join(known[1:])}.")

    def __bool__(self) -> NoReturn:
        raise UsageError(
            f"{self!r} has no truth value yet. In an axiom, write &, | and ~ for and, or and not, "
            "and put a condition in when=."
        )

    def __repr__(self) -> str:
        return repr(self._morph_term)

    __add__ = _operator("+", operator.add)
    __sub__ = _operator("-", operator.sub)
    __mul__ = _operator("*", operator.mul)
    __truediv__ = _operator("/", operator.truediv)
    __floordiv__ = _operator("//", operator.floordiv)
    __mod__ = _operator("%", operator.mod)
    __radd__ = _operator("+", operator.add, is_reflected=True)
    __rsub__ = _operator("-", operator.sub, is_reflected=True)
    __rmul__ = _operator("*", operator.mul, is_reflected=True)
    __rtruediv__ = _operator("/", operator.truediv, is_reflected=True)
    __rfloordiv__ = _operator("//", operator.floordiv, is_reflected=True)
    __rmod__ = _operator("%", operator.mod, is_reflected=True)
    __neg__ = _operator("-", operator.neg)
    __abs__ = _operator("abs", abs)
    __eq__ = _operator("==", operator.eq)
    __ne__ = _operator("!=", operator.ne)
    __lt__ = _operator("<", operator.lt)
    __le__ = _operator("<=", operator.le)
    __gt__ = _operator(">", operator.gt)
    __ge__ = _operator(">=", operator.ge)
    __and__ = __rand__ = _operator("&", _both)
    __or__ = __ror__ = _operator("|", _either)
    __invert__ = _operator("~", operator.not_)


def _pack_tuple(*items: Any) -> tuple[Any, ...]:
    return items


def _pack_list(*items: Any) -> list[Any]:
    return list(items)


def _holds_expression(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_holds_expression, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Expression)


def value_term(value: Any, where: str) -> Term:
    """The term of a value, be it an expression or plain Python."""
    if isinstance(value, Expression):
        if value._morph_signature is not None:
            raise UsageError(f"{where} needs a value, but {value!r} is an object. Observe it.")
        return value._morph_term
    if getattr(value, "__qualname__", "").startswith("Expression.__getattr__"):
        raise UsageError(f"{where} got an operation or observer that was not called. Add ().")
    if not _holds_expression(value):
        return Constant(value)
    if isinstance(value, dict):
        raise UsageError(f"{where} has a term in a dict. Build that with objects.apply().")
    sign, pack = ("list", _pack_list) if isinstance(value, list) else ("tuple", _pack_tuple)
    return Computed(sign, pack, tuple(value_term(item, where) for item in value))


def computed(sign: str, function: Callable[..., Any], operands: tuple[Any, ...]) -> Expression:
    return Expression(Computed(sign, function, tuple(value_term(x, sign) for x in operands)))


def applied(signature: Signature, name: str, owner: Term | None, args: Any) -> Expression:
    domains = signature.domains(name)
    if len(args) != len(domains):
        raise UsageError(f"{name} takes {len(domains)} argument(s), but got {describe(args)}.")
    terms = tuple(value_term(arg, f"an argument of {name}") for arg in args)
    for term, domain in zip(terms, domains, strict=True):
        own = term.domain if isinstance(term, Variable) else None
        if isinstance(own, Sort) and isinstance(domain, Sort) and own is not domain:
            raise UsageError(f"{name} takes the sort {domain}, but {term!r} is of the sort {own}.")
    is_object = name in signature.operations
    return Expression(Applied(name, owner, terms), signature if is_object else None)


def variable_names(names: Any) -> list[str]:
    parts = names.replace(",", " ").split() if isinstance(names, str) else []
    if not parts or not all(part.isidentifier() for part in parts):
        raise UsageError(f'variables() takes names such as "x y", not {describe(names)}.')
    return parts


class Sort(Domain):
    """A type of values that a specification imports, with the strategy that draws them."""

    def __init__(self, name: str, strategy: st.SearchStrategy[Any]) -> None:
        super().__init__(strategy, f"the sort {name!r}")
        self.name = name

    def variables(self, names: str) -> Any:
        """Variables of this sort: one for `"x"`, and a tuple for `"x y"`."""
        made = tuple(Expression(Variable(name, self)) for name in variable_names(names))
        return made if len(made) > 1 else made[0]

    def __repr__(self) -> str:
        return str(self.name)


def apply(function: Callable[..., Any], /, *arguments: Any) -> Any:
    """A Python function of values within an axiom, as in `apply(max, s.peak(), x)`."""
    if not callable(function):
        raise UsageError(f"apply() takes a function first, but got {describe(function)}.")
    name = label(function)
    return computed(name if name.isidentifier() else f"[{name}]", function, arguments)
