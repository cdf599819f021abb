"""Compare an object with its clone."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from morph import Case, Comparison, Relation, Run, UsageError
from morph.extend import HOLDS, Asking, Skip
from morph.extend.text import describe, label, shortened
from morph.extend.values import Raised
from morph.objects._binding import on_interface
from morph.objects._inference import required
from morph.objects._interface import Interface
from morph.objects._judging import Difference
from morph.objects._pasting import paste
from morph.objects._playing import Trace
from morph.objects._steps import MARK, Clone, Script, TwinCall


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

    def complete(interface: Interface, relation: Relation) -> Relation:
        model = interface._model
        traces = model.trace_check()

        def follow(source: Run) -> list[Case]:
            script = source.output.script
            script.require_marks()
            if not source.output.seen():
                raise Skip("the script has no call after a clone")
            is_shallow = independent is None and _is_shallow(clone, source.output.kind)
            if is_shallow and model.vocabulary.operations:
                note = "Independence was not checked, as the class has no __copy__."
                traces.remark = f"{model.remark} {note}".strip()
            if is_shallow or independent is False:
                steps = (step for step in script.steps if not isinstance(step, TwinCall))
                return [source.but(script=_cloning(script.with_steps(steps), clone, True))]
            return [source.but(script=_cloning(script, clone, side)) for side in (True, False)]

        def expect(source: Run, *others: Run) -> Asking[Comparison]:
            for other in others:
                result = _cloning_failed(other.output)
                if result.holds:
                    result = yield from traces.compare(source, other, _explain_clone)
                if not result.holds:
                    return result
            return HOLDS

        return traces.completed(relation, follow=follow, expect=expect)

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
    if clones and TwinCall in map(type, steps[clones[0] :]):
        changed, seen = ("original", "clone") if follows else ("clone", "original")
        advice = "If the two may share state, write survives(..., independent=False)."
        return found.explained(
            "without a clone", f"on the {seen} once the {changed} is used", advice
        )
    if follows:
        return found.explained("on the original", "on the clone")
    return found.explained("without a clone", "on an object that has been cloned")
