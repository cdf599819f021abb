"""An object against its clone, and against another implementation."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Callable, Generator
from typing import Any

import attrs

from morph._case import Case, Run
from morph._comparison import HOLDS, Comparison
from morph._errors import Skip, UsageError
from morph._relation import Relation
from morph._values.describe import describe, name_of, shortened
from morph.objects._binding import Parts, on_interface
from morph.objects._inference import Guessed, required
from morph.objects._interface import Interface
from morph.objects._judging import Difference, Referee
from morph.objects._outcomes import NEW, Raised
from morph.objects._pasting import paste
from morph.objects._playing import Trace
from morph.objects._source import label
from morph.objects._starts import itself
from morph.objects._steps import MARK, SWAP, Aside, Clone, Script

Stages = Generator[Case | list[Case], Any, None]

_BUILT_FROM_ITEMS = (list, tuple, set, frozenset, dict, deque)


def survives(clone: Callable[[Any], Any], *, independent: bool | None = None) -> Relation:
    """After any history, `clone(object)` behaves as the object would have.

    independent: calls on either must not affect the other. That is the default, except for
        `copy.copy` of a class without `__copy__`, which shares its parts by definition.
    """
    if not callable(clone) or len(required(clone)) > 1:
        raise UsageError(
            f"survives() takes a function of one object, such as copy.deepcopy, "
            f"but got {describe(clone, 80)}."
        )

    def complete(interface: Interface, referee: Referee, declared: Relation) -> Parts:
        def follow(source: Run) -> list[Case]:
            script = source.output.script
            script.require_marks()
            if not source.output.seen():
                raise Skip("the script has no call after a clone")
            is_shallow = independent is None and _is_shallow(clone, source.output.kind)
            if is_shallow and interface._vocabulary.operations:
                note = "Independence was not checked, as the class has no __copy__."
                referee.remark = f"{interface._remark} {note}".strip()
            if is_shallow or independent is False:
                steps = (step for step in script.steps if not isinstance(step, Aside))
                return [source.but(script=_cloning(script.with_steps(steps), clone, True))]
            return [source.but(script=_cloning(script, clone, side)) for side in (True, False)]

        def expect(source: Run, *others: Run) -> Comparison:
            for other in others:
                result = _cloning_failed(other.output)
                if result.holds:
                    result = referee.compare(source.output, other.output, _explain_clone)
                if not result.holds:
                    return result
            return HOLDS

        return {"follow": follow, "expect": expect}

    return on_interface(f"survives({shortened(label(clone), 60)})", complete)


def _is_shallow(clone: Callable[[Any], Any], kind: type) -> bool:
    code, scope = getattr(clone, "__code__", None), getattr(clone, "__globals__", {})
    wraps = (
        code is not None and code.co_names == ("copy",) and scope.get("copy") in (copy, copy.copy)
    )
    is_copy = clone is copy.copy or (wraps and label(clone).startswith(("copy.copy(", "copy(")))
    return is_copy and not hasattr(kind, "__copy__")


def _cloning(script: Script, clone: Callable[[Any], Any], follows: bool) -> Script:
    return script.with_steps(Clone(clone, follows) if s == MARK else s for s in script.steps)


def _cloning_failed(trace: Trace) -> Comparison:
    step, found = trace.script.steps[-1], trace.outcomes[-1]
    if not isinstance(step, Clone) or found is None:
        return HOLDS
    what = "returned None in place of a clone"
    if isinstance(found.value, Raised):
        what = f"raised {found.value.kind}: {shortened(found.value.message, 300)}"
    code = paste((trace, len(trace.outcomes) - 1))
    return Comparison(False, f"{label(step.function)} {what}", exhibits=[code])


def _explain_clone(found: Difference) -> Comparison:
    trace, at = found.views[1]
    steps = trace.script.steps[:at]
    clones = [index for index, step in enumerate(steps) if isinstance(step, Clone)]
    follows = any(isinstance(step, Clone) and step.follows for step in steps)
    if clones and Aside in map(type, steps[clones[0] :]):
        changed, seen = ("original", "clone") if follows else ("clone", "original")
        advice = "If the two may share state, write survives(..., independent=False)."
        return found.explained(
            "without a clone", f"on the {seen} once the {changed} is used", advice
        )
    if follows:
        return found.explained("on the original", "on the clone")
    return found.explained("without a clone", "on an object that has been cloned")


def matches(other: Callable[..., Any]) -> Relation:
    """Every script shows the same on the objects that `other` makes.

    If starting objects are drawn, `other` may take one. If the constructor's arguments are
    inferred, it may take those.
    """
    if not callable(other) or isinstance(other, Interface):
        raise UsageError(
            f"matches() takes a function that makes the other object, but got "
            f"{describe(other, 80)}. Write matches(lambda: ...)."
        )

    def complete(interface: Interface, referee: Referee, declared: Relation) -> Parts:
        player, count = interface._player, len(interface._vocabulary.start)
        is_drawn = player.factory is itself
        takes_start = bool(required(other)) or (is_drawn and other in _BUILT_FROM_ITEMS)
        takes_start |= isinstance(player.factory, Guessed) and isinstance(other, type)
        if len(required(other)) > count:
            raise UsageError(
                f"matches() cannot call {name_of(other)}, which needs the argument "
                f"{required(other)[count].name!r}. Write matches(lambda: {name_of(other)}(...))."
            )
        reference = attrs.evolve(player, name=label(other), factory=other)
        advice = "The starting object is drawn: give matches() a function of it."
        advice *= is_drawn and not takes_start

        def cases(source: Run, script: Script) -> tuple[Case, Case]:
            theirs = script if takes_start else Script((), script.steps)
            return source.but(script=script), Case({"script": theirs}, subject=reference)

        def follow(source: Run) -> Stages:
            script = source.output.script
            run = yield cases(source, script)[1]
            if SWAP in script.steps and _differ_in_style(source.output, run.output):
                yield list(cases(source, script.with_steps(s for s in script.steps if s != SWAP)))

        def expect(*runs: Run) -> Comparison:
            first, second = runs[-2].output, runs[-1].output
            names = f"on {first.player.name}", f"on {reference.name}"
            return referee.compare(first, second, lambda found: found.explained(*names, advice))

        return {"follow": follow, "expect": expect}

    return on_interface(f"matches({shortened(label(other), 60)})", complete)


def _differ_in_style(first: Trace, second: Trace) -> bool:
    """Whether one changes in place where the other makes a new object, and so has no past."""
    pairs = [
        (one.value, other.value)
        for one, other in zip(first.outcomes, second.outcomes, strict=True)
        if one is not None and other is not None
    ]
    if any({id(one), id(other)} == {id(NEW), id(None)} for one, other in pairs):
        return True
    return any(one is NEW for one, _ in pairs) != any(other is NEW for _, other in pairs)
