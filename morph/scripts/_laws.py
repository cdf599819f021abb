"""Laws: from any state, two ways of going on have the same effect."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import attrs

from morph._base.annotations import signature_of
from morph._base.errors import Skip, UsageError
from morph._core.comparators import checked_comparator
from morph._core.policy import Check, Policy
from morph._core.relation import Relation
from morph._core.steps import Step
from morph._core.subject import Subject
from morph._values.comparison import Comparator
from morph._values.copying import copied
from morph._values.describe import describe, name_of, shortened
from morph._values.lambdas import label
from morph._values.walk import are_equal
from morph.scripts._recording import MARK, steps_of

Draw = Mapping[str, Any]
When = Callable[..., Any]


def equivalent(
    first: Any,
    second: Any,
    *,
    name: str | None = None,
    draw: Draw | None = None,
    when: When | None = None,
    view: Any = None,
    by: Comparator | None = None,
) -> Relation:
    """After any history, two sequences have the same effect.

    first, second: each a function such as `lambda it, x: it.push(x).pop()`, a list of steps, or
        the name of an operation, whose arguments are then drawn.
    draw: strategies for the functions' parameters.
    when: `(state, **drawn)`. The law applies only where it is true.
    view: a function of the state that picks what to compare. The state is the object itself,
        an event-driven system's view, or a GUI's `State`.
    by: the comparator.
    """
    return Law("equivalent", (first, second), when=when, view=view, by=by).relation(name, draw)


def commute(
    first: Any,
    second: Any,
    *,
    name: str | None = None,
    draw: Draw | None = None,
    when: When | None = None,
    view: Any = None,
    by: Comparator | None = None,
) -> Relation:
    """After any history, two sequences have the same effect in either order. See `equivalent`."""
    return Law("commute", (first, second), when=when, view=view, by=by).relation(name, draw)


def idempotent(
    sequence: Any,
    *,
    name: str | None = None,
    draw: Draw | None = None,
    when: When | None = None,
    view: Any = None,
    by: Comparator | None = None,
) -> Relation:
    """After any history, a sequence has the same effect twice as once. See `equivalent`."""
    return Law("idempotent", (sequence,), when=when, view=view, by=by).relation(name, draw)


class Scripted(Subject):
    """A subject with state: a function from a script to a `Trace`."""

    def complete(self, law: Law, relation: Relation) -> Relation:
        """Return the relation with the `follow` and `expect` that check the law on this subject."""
        raise UsageError(f"{type(self).__name__} has no complete(), so it cannot check a law.")


@attrs.frozen
class Law(Policy):
    """A law as its author stated it. The subject decides where in a script its steps go."""

    kind: Literal["equivalent", "commute", "idempotent"]
    sequences: tuple[Any, ...]
    when: When | None = attrs.field(default=None, kw_only=True)
    view: Any = attrs.field(default=None, kw_only=True)
    by: Comparator | None = attrs.field(default=None, kw_only=True)

    needs_subject = True

    def relation(self, name: str | None, draw: Draw | None) -> Relation:
        """Return the relation that states this law, once its parts are checked."""
        if name is None:
            texts = (shortened(_text(sequence), 60) for sequence in self.sequences)
            name = f"{self.kind}({', '.join(texts)})"
        checked_comparator(self.kind, self.by)
        for part in (*self.sequences, *([] if self.when is None else [self.when])):
            if callable(part):
                _require_drawn(name, part, draw)
            elif part is self.when or part is None or isinstance(part, int | float):
                raise UsageError(
                    f"in the law {name!r}, {'when' if part is self.when else 'a sequence'} is "
                    f"{describe(part, 80)}. Give a function of the object, such as "
                    "lambda stack, x: stack.push(x).pop()."
                )
        return Relation(
            name, follow=None, expect=_unbound, draw=draw, when=self.when, policies=[self]
        )

    def bind(self, relation: Relation, check: Check) -> Relation:
        if not isinstance(check.subject, Scripted):
            subject = name_of(check.subject)
            raise UsageError(
                f"relation {relation.name!r} needs a subject that plays scripts, such as an "
                f"objects.Interface, an events system or a gui.App, but got {subject}."
            )
        if relation.follow is not None or relation.expect is not _unbound:
            raise UsageError(
                f"the law {relation.name!r} makes its own `follow` and `expect`. "
                "Say what to compare with view= and by=."
            )
        # `when` is read from the relation, where `Relation.but` may have replaced it.
        return check.subject.complete(
            attrs.evolve(self, when=relation.when), relation.but(when=None)
        )

    @property
    def operations(self) -> dict[str, str]:
        """The operations that are given by name, each under the parameter to draw its step as."""
        numbered = enumerate(self.sequences, start=1)
        return {f"step {number}": given for number, given in numbered if isinstance(given, str)}

    @property
    def labels(self) -> tuple[str, str]:
        """What to call the two ways."""
        first, last = _text(self.sequences[0]), _text(self.sequences[-1])
        if self.kind == "commute":
            return f"{first} then {last}", f"{last} then {first}"
        return (first, last) if self.kind == "equivalent" else (f"{first} once", f"{first} twice")

    def parts(self, drawn: Mapping[str, Any]) -> list[list[Any]]:
        """Return the steps of each sequence. `drawn` has a step for each of `operations`."""
        parts = []
        for number, sequence in enumerate(self.sequences, start=1):
            if isinstance(sequence, str):
                sequence = drawn[f"step {number}"]
            parts.append(steps_of(sequence, **_named_by(sequence, drawn)))
            if any(step is MARK for step in parts[-1]):
                raise UsageError(
                    f"the sequence {_text(sequence)} has a |, which only Interface.script() takes. "
                    "Chain the calls, as in lambda stack: stack.push(1).pop()."
                )
        return parts

    def ways(
        self, parts: Sequence[Sequence[Any]], between: Sequence[Step] = ()
    ) -> tuple[list[Any], list[Any]]:
        """Return the two ways that must agree. `between` goes where one part follows another."""
        first, last = list(parts[0]), list(parts[-1])
        if self.kind == "commute":
            ways = [*first, *between, *last], [*last, *between, *first]
        else:
            ways = first, last if self.kind == "equivalent" else [*first, *between, *first]
        if describe(ways[0], 10_000) == describe(ways[1], 10_000) and are_equal(*ways):
            raise Skip("the two sequences were the same")
        return ways

    def applies(self, state: Any, drawn: Mapping[str, Any]) -> bool:
        """Return whether `when` is true of a state."""
        return self.when is None or bool(self.when(state, **_named_by(self.when, drawn)))


def _unbound(*_: Any) -> Any:
    raise UsageError("a law has no `expect` until it is checked on a subject.")


def _text(sequence: Any) -> str:
    if callable(sequence):
        return label(sequence)
    if isinstance(sequence, str):
        return sequence
    # A step may have a form that leaves a secret out.
    if isinstance(sequence, list | tuple) and any(hasattr(step, "_in_a_name") for step in sequence):
        return describe([getattr(step, "_in_a_name", step) for step in sequence])
    return describe(getattr(sequence, "_in_a_name", sequence))


def _parameters(function: Any) -> list[inspect.Parameter]:
    """Return a function's parameters after the first, which is the subject's stand-in or state."""
    try:
        return list(signature_of(function).parameters.values())[1:]
    except (TypeError, ValueError):  # a list of steps, or a built-in function
        return []


def _require_drawn(name: str, function: Callable[..., Any], draw: Any) -> None:
    for parameter in _parameters(function):
        is_starred = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        is_drawn = isinstance(draw, Mapping) and parameter.name in draw
        if parameter.default is parameter.empty and not is_starred and not is_drawn:
            raise UsageError(
                f"in the law {name!r}, {label(function)} takes {parameter.name!r}, which is "
                f"not drawn. Add draw={{{parameter.name!r}: strategy}}."
            )


def _named_by(function: Any, drawn: Mapping[str, Any]) -> dict[str, Any]:
    """Return copies of the drawn parameters that a function takes."""
    parameters = _parameters(function)
    names = [parameter.name for parameter in parameters if parameter.name in drawn]
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        names = list(drawn)
    return {name: copied(drawn[name]) for name in names}
