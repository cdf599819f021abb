"""Write one trial down as a test."""

from __future__ import annotations

import contextlib
import re
import textwrap
from collections.abc import Mapping
from typing import Any

import attrs

from morph._code.calls import call_of
from morph._code.imports import variable_holding
from morph._code.modules import Module, check_text, engine_text, holds_text
from morph._code.script import NO_CODE
from morph._code.syntax import call_text
from morph._core.case import Run
from morph._core.relation import Relation, Same
from morph._core.results import Trial
from morph._core.subject import Subject
from morph._report.redefinition import latest
from morph._report.rehearsal import problem_with
from morph._values.describe import harmless, name_of

WARNING = "Check this test before you keep it: "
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

    def input(self, name: str, value: object, run: Run, function: object, subject: str) -> str:
        """Return the code of a run's input, which a `Subject` may spell in its own way."""
        if not isinstance(function, Subject):
            return self.code(value, name)
        forms = [value]
        if name == "script":  # one that is generated as it runs is written as it was played
            crash = run.error.exception if run.error else None
            trace = getattr(crash, "trace", run.output)
            forms.append(getattr(trace, "script", value))
        for form in forms:
            with contextlib.suppress(*NO_CODE), self.all_or_nothing():
                return function.spell(form, self.write, subject)
        return self.gap(value, name)


def _is_assembled(relation: Relation) -> bool:
    """Return whether a relation must be written part by part: no module or catalogue gives it."""
    made = call_of(relation)
    return (made is None or made.maker is Relation.but) and variable_holding(relation) is None


def as_test(trial: Trial, variables: Mapping[str, Any]) -> str:
    """Return a test module that runs a trial. It is run once, and says so if that went wrong."""
    code, has_gaps = written(trial, variables)
    problem = "it has blanks, so it was not run" if has_gaps else problem_with(code, trial)
    if problem is None:
        return code
    function = trial._examiner().subject.function  # type: ignore[attr-defined]
    if latest(function, variables) is not function:
        problem += f". It has the newer definition of {name_of(function)}"
    lines = textwrap.wrap(f"{WARNING}{harmless(problem).rstrip('.')}.", 98)
    return "".join(f"# {line}\n" for line in lines) + code


def written(trial: Trial, variables: Mapping[str, Any]) -> tuple[str, bool]:
    """Return a trial's test module, and whether it has gaps. `variables` are the user's."""
    module = _RelationModule(variables)
    code = _text(module, trial)
    if module.repeated:
        module = _RelationModule(variables, module.repeated)
        code = _text(module, trial)
    return code, bool(module.gaps)


def _text(module: _RelationModule, trial: Trial) -> str:
    examiner: Any = trial._examiner()
    callee = examiner.subject
    subject = module.code(latest(callee.function, module.variables), "subject")
    relation = module.relation(examiner.relation, _pinned_parts(module, trial, examiner.relation))
    options = {name: getattr(examiner.options, name) for name in _OPTIONS}
    engine = engine_text({name: module.code(item, name) for name, item in options.items() if item})
    cases = []
    for run in trial.runs[: trial.sources]:
        case = {}
        for name, value in {**callee.given, **run.inputs}.items():
            case[name] = module.input(name, value, run, callee.function, subject)
        cases.append(case)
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
    if any(policy.tolerant for policy in examiner.relation.policies):
        body = f"# The relation tolerates some failures, but this one case must hold.\n{body}"
    title = re.sub(r"[^a-z0-9]+", "_", trial.relation.lower())[:50].strip("_") or "relation"
    test = module.test(f"test_{title}_regression", body)
    return f"{module.preamble()}\n\n\n{test}"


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
