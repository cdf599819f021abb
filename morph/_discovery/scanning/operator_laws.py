"""What the operators of nearly every class owe."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Set

from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.members import Members

_PAIR = "a = <call>\nb = <other>\n"
_GUESS = 0.48  # the weight of a law that needs a condition, too, to make a finding
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
_ORDERS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ABSORPTIONS = {"a": "a & (a | b)", "a | b": "(a - b) | b"}
_SET_OPERATIONS = {
    **{f"__{name}__": f"set({{}} {_OPERATORS[name]} {{}})" for name in ("sub", "and", "or", "xor")},
    **{
        name: f"set({{}}.{name}({{}}))"
        for name in ("union", "intersection", "difference", "symmetric_difference")
    },
    **{name: f"{{}}.{name}({{}})" for name in ("issubset", "issuperset", "isdisjoint")},
    **{f"__{name}__": f"{{}} {sign} {{}}" for name, sign in _ORDERS.items()},
}


class OperatorLaws:
    """Chooses the laws for the operators that one class defines."""

    def __init__(self, members: Members) -> None:
        self._kind, self._has, self._owner = members.kind, members.has, members.owner

    def of_comparisons(self, has_items: bool) -> Iterator[Law]:
        family = f"equality in {self._owner('__eq__')}"
        if any("__ne__" in vars(base) for base in self._kind.__mro__[:-1]):  # as `dict` has
            law = functools.partial(Law, "ne", family="ne in classes")
            yield law(
                "`==` and `!=` give the same answer for an object of another class.",
                "x = <call>\nassert (x == object()) != (x != object())",
                0.85,
            )
            yield law(
                "`a == b` and `a != b` give the same answer.",
                f"{_PAIR}assert (a == b) != (a != b)",
                0.7,
                usual=0.5,
            )
        if self._has("__hash__") and self._owner("__eq__", "__hash__"):
            kinds = [name for name in ("str", "int", "float") if self._has(f"__{name}__")]
            for kind in [*kinds, "tuple", "frozenset"] if has_items else kinds:
                yield Law(
                    "hash",
                    f"An object is equal to a plain `{kind}`, but has another hash.",
                    f"a = <call>\nb = {kind}(a)\nif a == b:\n    assert hash(a) == hash(b)",
                    0.75,
                    family=family,
                )
        if self._has("__hash__"):
            claim = "if a == b:\n    assert hash(a) == hash(b)"
            yield Law(
                "hash",
                "Two objects are equal but hash differently, so `==` or `hash` is wrong.",
                _PAIR + claim,
                0.95,
                family=family,
            )
        claims = [("`a == b` and `b == a` disagree.", "(a == b) == (b == a)")]
        if self._owner("__lt__", "__gt__", "__le__") and not issubclass(self._kind, Set):
            claims += [
                ("Each of two objects is less than the other.", "not (a < b and b < a)"),
                (
                    "Of two equal objects, one is less or greater.",
                    "not (a == b and (a < b or a > b))",
                ),
                ("`a < b` and `b > a` disagree.", "(a < b) == (b > a)"),
                # Not the converse, since unequal objects may have one rank.
                ("`<=` disagrees with `<` and `==`.", "a <= b or not (a < b or a == b)"),
                ("`>=` disagrees with `>` and `==`.", "a >= b or not (a > b or a == b)"),
                ("`a <= b` and `a > b` are both true.", "not (a <= b and a > b)"),
                ("`a >= b` and `a < b` are both true.", "not (a >= b and a < b)"),
            ]
        for sentence, claim in claims:
            yield Law("order", sentence, f"{_PAIR}assert {claim}", 0.7, usual=0.5, family=family)

    def of_sets(self) -> Iterator[Law]:
        """Yield that a set does what a plain set of its items does."""
        for name, code in _SET_OPERATIONS.items():
            if owner := self._owner(name):
                actual = code.format("a", "b")
                yield Law(
                    f"as_set({name.strip('_')})",
                    f"`{actual}` disagrees with the same on two plain sets.",
                    f"{_PAIR}expected = {code.format('set(a)', 'set(b)')}\nactual = {actual}",
                    0.8,
                    usual=0.5,
                    family=f"{name} in {owner}",
                )

    def of_arithmetic(self) -> Iterator[Law]:
        for name, sign in _OPERATORS.items():
            if not (owner := self._owner(f"__{name}__")):
                continue
            law = functools.partial(Law, family=f"{sign} in {owner}")
            if name != "sub" and not self._has("__iter__"):  # or the order of items would count
                yield law(
                    f"commute({sign})",
                    f"`a {sign} b` is usually `b {sign} a`, but not here.",
                    f"{_PAIR}expected = a {sign} b\nactual = b {sign} a",
                    _GUESS,
                    usual=0.9,
                    is_conjecture=True,
                )
            yield law(
                f"unchanged({sign})",
                f"`a {sign} b` changes an operand.",
                f"{_PAIR}expected = [<call>, <other>]\na {sign} b\nactual = [a, b]",
                0.75,
            )
            if not self._has(f"__i{name}__"):
                continue
            yield law(
                f"in_place({sign}=)",
                f"`a {sign}= b` disagrees with `a {sign} b`.",
                f"expected = <call> {sign} <other>\nactual = <call>\nactual {sign}= <other>",
                0.75,
                usual=0.5,
            )
            yield law(
                f"itself({sign}=)",
                f"`a {sign}= a` disagrees with `a {sign}= b` for an equal `b`.",
                f"a = <call>\na {sign}= <call>\nexpected = a\n"
                f"actual = <call>\nactual {sign}= actual",
                0.7,
                must_return=True,
                only_slips=True,
            )
        has_repeats = any(map(self._has, ("index", "count", "__mul__")))  # as a list or a bag has
        if self._owner("__and__") and self._owner("__or__") and not has_repeats:
            for what, code in _ABSORPTIONS.items():
                yield Law(
                    "absorb",
                    f"`{code}` is usually `{what}`, but not here.",
                    f"{_PAIR}expected = {what}\nactual = {code}",
                    0.6,
                    usual=0.85,
                    family=f"& in {self._owner('__and__')}",
                )
        if (owner := self._owner("__rsub__")) and self._has("__neg__"):
            yield Law(
                "reflected(-)",
                "`3 - x` is not the negative of `x - 3`.",
                "expected = -(<call> - 3)\nactual = 3 - <call>",
                0.75,
                family=f"- in {owner}",
            )
        if self._owner("__add__") and self._owner("__sub__"):
            yield Law(
                "undo(+)",
                "`(a + b) - b` is usually `a`, but not here.",
                f"{_PAIR}expected = <call>\nactual = (a + b) - b",
                _GUESS,
                usual=0.9,
                is_conjecture=True,
                family=f"- in {self._owner('__sub__')}",
            )
