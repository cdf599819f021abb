"""An algebraic specification of a class: its operations, observers and axioms."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from morph import Comparison, UsageError
from morph.extend import Comparator
from morph.extend.text import describe, label, plural
from morph.extend.values import Token
from morph.objects._analysis import Analysis, Analyst
from morph.objects._arguments import Domain
from morph.objects._inference import required
from morph.objects._interface import Interface
from morph.objects._notation import Expression, Sort, applied, value_term, variable_names
from morph.objects._playing import Target
from morph.objects._rewriting import Node, Rewriter, Undefined, same_value
from morph.objects._scripts import Member, Vocabulary
from morph.objects._terms import (
    NEW,
    Applied,
    Axiom,
    Constant,
    Raises,
    Signature,
    Term,
    Variable,
    chain,
    subterms,
)
from morph.scripts import Step

Sorts = Sequence[Sort | st.SearchStrategy[Any]]

_UNDEFINED = Token("undefined")
_DEEPEST_AXIOM = 50
_OBSERVATIONS = 100  # of each observer that takes arguments


class Specification:
    """What a class must do, as axioms that rewrite from left to right.

    operations, observers: map each name to the sorts of its arguments.
    new: the sorts of the arguments that create an object.
    """

    def __init__(
        self,
        name: str,
        *,
        operations: Mapping[str, Sorts],
        observers: Mapping[str, Sorts],
        new: Sorts = (),
    ) -> None:
        self.name = name
        changing, watching = _declared(operations, "operations"), _declared(observers, "observers")
        for clash in (changing.keys() & watching.keys()) | ({NEW} & {*changing, *watching}):
            raise UsageError(f"{name} declares {clash!r} twice. Give each member its own name.")
        if not watching:
            raise UsageError(f"{name} has no observer, so it says nothing. Declare one.")
        self._signature = Signature(_declared({NEW: new}, "new") | changing, watching)
        self._axioms: list[Axiom] = []
        self._analyst = Analyst(self._signature, ())

    def new(self, *arguments: Any) -> Any:
        """The term for a new object. Go on with its operations: `stack.new().push(1)`."""
        return applied(self._signature, NEW, None, arguments)

    def variables(self, names: str) -> Any:
        """Variables for any object: one for `"s"`, and a tuple for `"s t"`."""
        made = tuple(Expression(Variable(name), self._signature) for name in variable_names(names))
        return made if len(made) > 1 else made[0]

    def axiom(self, left: Any, right: Any, *, when: Any = None) -> None:
        """`left` rewrites to `right`. An exception class on the right means that it raises."""
        pattern = left._morph_term if isinstance(left, Expression) else None
        if not isinstance(pattern, Applied):
            raise UsageError(
                f"an axiom's left side must end in a call of an operation or an observer, as "
                f"s.push(x).top() does, but it is {describe(left)}."
            )
        where = f"the axiom for {pattern!r}"
        result: Term
        if isinstance(right, type) and issubclass(right, Exception):
            result = Raises(right)
        elif left._morph_signature is None:
            result = value_term(right, f"the right side of {where}")
        elif isinstance(right, Expression) and right._morph_signature is not None:
            result = right._morph_term
        else:
            raise UsageError(f"{where} needs an object on its right side, not {describe(right)}.")
        condition = None if when is None else value_term(when, f"the condition of {where}")
        if isinstance(condition, Constant) and not isinstance(condition.value, bool):
            raise UsageError(f"{where} has when={describe(when)}. Give a term, such as x > y.")
        axiom = Axiom(len(self._axioms) + 1, pattern, result, condition)
        self._check(axiom)
        self._axioms.append(axiom)
        self._analyst = Analyst(self._signature, self._axioms)

    def _check(self, axiom: Axiom) -> None:
        sides = [side for side in (axiom.left, axiom.right, axiom.when) if side is not None]
        if any(len(chain(side)) > _DEEPEST_AXIOM for side in sides):
            raise UsageError(f"an axiom may chain {_DEEPEST_AXIOM} calls at most.")
        for part in (arg for link in chain(axiom.left) for arg in link.args):
            if not isinstance(part, Variable | Constant):
                raise UsageError(
                    f"{axiom!r} computes {part!r} on its left side, where only variables and "
                    "constants can be matched. Use a variable, and say the rest in when=."
                )
        bound = set(subterms(axiom.left))
        known = {*self._signature.operations, *self._signature.observers}
        for part in (part for side in sides for part in subterms(side)):
            if isinstance(part, Variable) and part not in bound:
                raise UsageError(f"{axiom!r} uses {part!r}, which its left side does not give.")
            if isinstance(part, Applied) and part.name not in known:
                raise UsageError(f"{axiom!r} uses {part.name!r}, which {self.name} does not have.")

    def analyse(self) -> Analysis:
        """Its `termination`, `confluence` and `completeness`, each with a `status` and `reason`."""
        return self._analyst.analysis

    def normal_form(self, term: Any) -> Any:
        """The term that an object comes to, or the value or exception class of an observation."""
        value = self._ground(term)
        if not isinstance(value, Node):
            return value.kind if isinstance(value, Raises) else value
        result: Term | None = None
        for step in value.steps():
            result = Applied(step.name, result, tuple(map(Constant, step.args)))
        assert result is not None
        return Expression(result, self._signature)

    def normally_equivalent(self, first: Any, second: Any) -> Comparison:
        """Whether two objects have one normal form."""
        left, right = self._object(first), self._object(second)
        if same_value(left, right):
            return Comparison(True, f"both come to {left!r}")
        return Comparison(False, f"their normal forms are {left!r} and {right!r}")

    def attribute_equivalent(self, first: Any, second: Any) -> Comparison:
        """Whether every observer has one value on two objects, over a sample of its arguments."""
        nodes, count = (self._object(first), self._object(second)), 0
        for name, domains in self._signature.observers.items():
            each = max(round(_OBSERVATIONS ** (1 / len(domains))), 2) if domains else 0
            choices = [[*self._met(nodes, domain), *domain.samples[:each]] for domain in domains]
            for args in itertools.islice(itertools.product(*choices), 100 * _OBSERVATIONS):
                left, right = (self._rewriter.apply(name, node, args) for node in nodes)
                count += 1
                left, right = (_UNDEFINED if type(v) is Undefined else v for v in (left, right))
                if not same_value(left, right):
                    shown = f"{describe(left)} vs {describe(right)}"
                    return Comparison(False, f"{Step(name, args)!r}: {shown}")
        return Comparison(True, f"no difference in {plural(count, 'observation')}")

    def _met(self, nodes: Sequence[Node], domain: Domain) -> list[Any]:
        met = {
            describe(arg): arg
            for node in nodes
            for step in node.steps()
            for arg, own in zip(step.args, self._signature.domains(step.name), strict=True)
            if own.key == domain.key or domain.admits(arg)
        }
        return list(met.values())

    @property
    def _rewriter(self) -> Rewriter:
        return self._analyst.rewriter

    def _ground(self, term: Any) -> Any:
        if not isinstance(term, Expression):
            raise UsageError(f"{describe(term)} is not a term. Build one from spec.new().")
        for part in subterms(term._morph_term):
            if isinstance(part, Variable):
                raise UsageError(f"the term has the variable {part!r}. Give values in its place.")
        value = self._analyst.value(term._morph_term)
        if isinstance(value, Undefined):
            raise UsageError(f"no axiom of {self.name} gives a value to {value}. Add one.")
        return value

    def _object(self, term: Any) -> Node:
        if not isinstance(value := self._ground(term), Node):
            raise UsageError(f"{describe(term)} is not an object, but comes to {describe(value)}.")
        return value

    def bind(
        self,
        factory: Callable[..., Any],
        /,
        methods: Mapping[str, Target] | None = None,
        *,
        by: Comparator | Mapping[str, Comparator] | None = None,
        max_steps: int = 100,
    ) -> Interface:
        """The interface of a class, to check with `satisfies`.

        factory: takes the arguments of `new`.
        methods: for each name that the class spells otherwise, its own name or a function.
        """
        signature = self._signature
        start = signature.operations[NEW]
        if not callable(factory) or len(required(factory)) > len(start):
            raise UsageError(
                f"bind() takes a function of the {len(start)} argument(s) of {self.name}'s new, "
                f"but got {describe(factory, 80)}."
            )
        changing = tuple(Member(n, d, False) for n, d in signature.operations.items() if n != NEW)
        watching = tuple(Member(n, d, True) for n, d in signature.observers.items())
        targets: dict[str, Target] = {member.name: member.name for member in (*changing, *watching)}
        for name, target in (methods or {}).items():
            if name not in targets or not (isinstance(target, str) or callable(target)):
                raise UsageError(
                    f"bind() got {name!r}: {describe(target, 80)}. It maps some of "
                    f"{list(targets)} each to a name or a function."
                )
            targets[name] = target
        vocabulary = Vocabulary(start, changing, watching, max_steps)
        return Interface._of(label(factory), factory, targets, vocabulary, by)

    def __repr__(self) -> str:
        return "\n  ".join([f"Specification({self.name!r})", *map(repr, self._axioms)])


def _declared(given: Any, role: str) -> dict[str, tuple[Domain, ...]]:
    is_well_formed = isinstance(given, Mapping) and all(
        isinstance(name, str) and isinstance(sorts, list | tuple) for name, sorts in given.items()
    )
    if not is_well_formed:
        raise UsageError(
            f"{role}={describe(given, 80)} must give each name a list of sorts, "
            'as in {"push": [item], "pop": []}.'
        )
    return {
        name: tuple(sort if isinstance(sort, Sort) else Domain(sort, repr(name)) for sort in sorts)
        for name, sorts in given.items()
    }
