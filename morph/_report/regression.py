"""Write one trial down as a test."""

from __future__ import annotations

import inspect
import keyword
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from morph._core.relation import Relation
from morph._core.results import Trial
from morph._core.subject import Subject
from morph._report.literals import import_of, proven_literal
from morph._values.describe import describe

_MOST_CODE = 20_000  # characters for one value
_PRIVATE_IMPORT = re.compile(r"from morph(\.\w+)*\._")


def as_test(trial: Trial, names: Mapping[str, Any]) -> str:
    """`names` are the user's variables, among which the subject and the relation may be."""
    examiner: Any = trial._examiner()
    draft = _Draft(names)
    function = examiner.subject.function
    subject = draft.subject(function)
    relation = draft.relation(examiner.relation, function)
    changes = ["known_failure=None"] if examiner.relation.known_failure else []
    if trial.parameters:
        drawn = [f"{n!r}: st.just({draft.value(n, v)})" for n, v in trial.parameters.items()]
        changes.append(f"draw={{{', '.join(drawn)}}}")
        draft.imports.add("from hypothesis import strategies as st")
    relation += f".but({', '.join(changes)})" if changes else ""
    options = draft.options(examiner.options)
    engine = f"morph.Engine({', '.join(options)})" if options else "morph"
    cases = [{**examiner.subject.given, **run.inputs} for run in trial.runs[: trial.sources]]
    codes = [
        {name: draft.source(name, value, function, subject) for name, value in case.items()}
        for case in cases
    ]
    if len(codes) == 1 or len(codes[0]) == 1:
        listed = {name: ", ".join(case[name] for case in codes) for name in codes[0]}
        sources = [f"{name}=morph.each([{items}])" for name, items in listed.items()]
        arguments = "".join(f"        {one},\n" for one in [subject, relation, *sources])
        body = f"    {engine}.check(\n{arguments}    ).raise_if_failed()\n"
    else:
        # Data sets would be crossed with each other, while examples are taken as they stand.
        draft.imports |= {"from hypothesis import Phase, example, settings"}
        draft.imports |= {"from hypothesis import strategies as st"}
        positional, named = examiner.subject.arguments({name: name for name in codes[0]})
        passed = [*map(str, positional), *(f"{name}={name}" for name in named)]
        sources = [f"{name}=st.none()" for name in codes[0]]
        lines = [
            "@settings(phases=[Phase.explicit])",
            *(f"@example({', '.join(map('='.join, case.items()))})" for case in codes),
            f"@{engine}.holds({', '.join([relation, *sources])})",
            f"def pinned({', '.join(codes[0])}):",
            f"    return {subject}({', '.join(passed)})\n",
            "pinned()",
        ]
        body = "".join(f"    {line}\n" for line in lines)
    imports = sorted(draft.imports, key=lambda line: (line.startswith("from"), line))
    title = re.sub(r"[^a-z0-9]+", "_", trial.relation.lower())[:50].strip("_") or "relation"
    gaps = "".join(f"    {line}\n" for line in draft.gaps)
    return "\n".join(imports) + f"\n\n\ndef test_{title}_regression():\n{gaps}{body}"


class _Draft:
    """Finds code for each part of a test, and leaves a marked gap where there is none."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        self._names = names
        self.imports = {"import morph"}
        self.gaps: list[str] = []

    def _gap(self, name: str, what: str) -> str:
        name = f"the_{name}" if name.isidentifier() else "the_value"
        while any(line.startswith(f"{name} =") for line in self.gaps):
            name += "_"
        self.gaps.append(f"{name} = ...  # fill in: {' '.join(what.split())}")
        return name

    def _imported(self, module: str, name: str) -> None:
        if module != "builtins":
            self.imports.add(f"from {module} import {name}")

    def value(self, name: str, value: Any) -> str:
        try:
            return _code(value, self.imports)
        except LookupError:
            return self._gap(name, describe(value, 200))

    def source(self, name: str, value: Any, function: Any, subject: str) -> str:
        """Return the code of an input, which a `Subject` may spell in its own way."""
        if not isinstance(function, Subject):
            return self.value(name, value)
        imports: set[str] = set()
        try:
            code = function.spell(value, lambda part: _code(part, imports), subject)
            compile(code, "<test>", "eval")  # a very long chain of calls is too deep for Python
        except (LookupError, SyntaxError, RecursionError):
            return self._gap(name, describe(value, 200))
        self.imports |= imports
        return code

    def subject(self, function: Any) -> str:
        if (home := import_of(function)) is not None:
            self._imported(*home)
            return home[1]
        known = [name for name, item in _variables(self._names) if item is function]
        # A function that was defined again since is the one that the test should run.
        newer = self._names.get(function.__name__) if inspect.isfunction(function) else None
        if inspect.isfunction(newer) and newer.__qualname__ == function.__qualname__:
            known.append(function.__name__)
        return known[0] if known else self._gap("subject", describe(function, 200))

    def relation(self, relation: Relation, function: Any) -> str:
        module = sys.modules.get(getattr(function, "__module__", None) or "")
        scopes: list[tuple[Mapping[str, Any], str | None]] = [(self._names, None)]
        if module is not None and module.__name__ != "__main__":
            scopes.append((vars(module), module.__name__))
        found = [
            (candidate is not relation, name + suffix, name, home)
            for scope, home in scopes
            for name, item in _variables(scope)
            for suffix, candidate in _members(item)
            if _is_origin(candidate, relation)
        ]
        if not found:
            return self._gap("relation", f"the relation {describe(relation.name, 120)}")
        _, code, name, home = min(found, key=lambda one: one[0])
        if home is not None:
            self._imported(home, name)
        return code

    def options(self, options: Any) -> list[str]:
        """The engine's options that can change what one trial finds."""
        given = [name for name in ("timeout", "batch", "uncopied") if getattr(options, name)]
        listed = [f"{name}={getattr(options, name)!r}" for name in given]
        if options.invalid:
            listed.append(f"invalid=[{', '.join(map(self.subject, options.invalid))}]")
        return listed


def _code(value: Any, imports: set[str]) -> str:
    """Code that needs nothing private of morph's. What it does need is added to `imports`."""
    written = proven_literal(value, _MOST_CODE)
    if written is None or any(map(_PRIVATE_IMPORT.match, written.imports)):
        raise LookupError("no code")
    imports |= written.imports
    return written.code


def _variables(scope: Mapping[str, Any]) -> list[tuple[str, Any]]:
    def is_wanted(name: str) -> bool:  # IPython keeps past outputs under names such as `_3`
        return name.isidentifier() and not keyword.iskeyword(name) and not name.startswith("_")

    return [(name, item) for name, item in list(scope.items()) if is_wanted(name)]


def _members(item: Any) -> Iterator[tuple[str, Any]]:
    yield "", item
    if type(item) in (list, tuple):
        yield from ((f"[{at}]", member) for at, member in enumerate(item[:100]))


def _is_origin(candidate: Any, relation: Relation) -> bool:
    """Whether this is the relation, or becomes it once it is bound to a subject."""
    if type(candidate) is not Relation or candidate.name != relation.name:
        return False
    return candidate is relation or bool(candidate.policies)
