"""Write one trial down as a test."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from morph._code.calls import call_of
from morph._code.imports import variable_holding
from morph._code.modules import Module, check_text, engine_text, holds_text
from morph._code.script import NO_CODE
from morph._code.syntax import call_text
from morph._core.relation import Relation, Same
from morph._core.results import Trial
from morph._core.subject import Subject

# The engine's options that can change what one trial finds.
_OPTIONS = ("timeout", "batch", "uncopied", "invalid", "reset")


class _RelationModule(Module):
    """A test module that can also write relations."""

    def write(self, value: object) -> str:
        if isinstance(value, Relation) and _is_assembled(value):
            return self.relation(value, {})
        if isinstance(value, Same) and variable_holding(value) is None:
            return self.write_call("morph.same", [value.by], {})
        return super().write(value)

    def relation(self, relation: Relation, changes: Mapping[str, str]) -> str:
        """Return an expression for a relation. `changes` has the code of parts to replace."""
        if not _is_assembled(relation):
            code = self.code(relation, "relation")
            return call_text(f"{code}.but", options=changes) if changes else code
        if (made := call_of(relation)) is not None:
            return self.relation(made.arguments[0], self._parts(made.options, changes))
        given = {}
        for field in attrs.fields(Relation):
            if field.init and getattr(relation, field.name) is not field.default:
                given[field.name] = getattr(relation, field.name)
        parts = self._parts(given, changes)
        return call_text("morph.Relation", [parts.pop("name")], parts)

    def _parts(self, given: Mapping[str, object], changes: Mapping[str, str]) -> dict[str, str]:
        kept = {name: self.code(part, name) for name, part in given.items() if name not in changes}
        return {**kept, **changes}

    def input(self, name: str, value: object, function: object, subject: str) -> str:
        """Return the code of an input, which a `Subject` may spell in its own way."""
        if not isinstance(function, Subject):
            return self.code(value, name)
        try:
            code = function.spell(value, self.write, subject)
            compile(code, "<test>", "eval")  # a very long chain of calls is too deep for Python
        except NO_CODE:
            return self.gap(value, name)
        return code


def _is_assembled(relation: Relation) -> bool:
    """Return whether a relation must be written part by part: no module or catalogue gives it."""
    made = call_of(relation)
    return (made is None or made.maker is Relation.but) and variable_holding(relation) is None


def as_test(trial: Trial, variables: Mapping[str, Any]) -> str:
    """Return a test module that runs a trial. The subject may be among the user's `variables`."""
    examiner: Any = trial._examiner()
    module = _RelationModule(variables)
    callee = examiner.subject
    subject = module.code(latest(callee.function, variables), "subject")
    relation = module.relation(examiner.relation, _pinned_parts(module, trial, examiner.relation))
    options = {name: getattr(examiner.options, name) for name in _OPTIONS}
    engine = engine_text({name: module.code(item, name) for name, item in options.items() if item})
    cases = []
    for run in trial.runs[: trial.sources]:
        inputs = {**callee.given, **run.inputs}.items()
        cases.append({name: module.input(name, x, callee.function, subject) for name, x in inputs})
    names = list(cases[0])
    if len(cases) == 1 or len(names) == 1:
        items = {name: ", ".join(case[name] for case in cases) for name in names}
        sources = {name: f"morph.each([{items[name]}])" for name in names}
        body = check_text(engine, subject, relation, sources)
    else:
        # Data sets would be crossed with each other, while examples are taken as they stand.
        call = call_text(subject, *callee.arguments({name: name for name in names}))
        body = module.pinned("pinned", holds_text(engine, relation, names), cases, call)
        body += "\npinned()"
    title = re.sub(r"[^a-z0-9]+", "_", trial.relation.lower())[:50].strip("_") or "relation"
    return f"{module.preamble()}\n\n\n{module.test(f'test_{title}_regression', body)}"


def _pinned_parts(module: Module, trial: Trial, relation: Relation) -> dict[str, str]:
    """Return the code of the parts that make a relation run this trial again, and fail on it."""
    changes = {}
    if relation.known_failure:
        changes["known_failure"] = "None"
    if trial.parameters:
        module.imports.add("from hypothesis import strategies as st")
        drawn = trial.parameters.items()
        pairs = [f"{name!r}: st.just({module.code(value, name)})" for name, value in drawn]
        changes["draw"] = "{" + ", ".join(pairs) + "}"
    return changes


def latest(function: Callable[..., Any], variables: Mapping[str, Any]) -> Any:
    """Return the function that was defined again under this one's name, or else this one."""
    old = inspect.unwrap(function)
    if not inspect.isfunction(old):
        return function
    for scope in (variables, old.__globals__):
        candidate: Any = scope.get(old.__name__)
        new = inspect.unwrap(candidate)
        if not inspect.isfunction(new):
            continue
        if (new.__module__, new.__qualname__) == (old.__module__, old.__qualname__):
            return function if new.__code__ is old.__code__ else candidate
    return function
