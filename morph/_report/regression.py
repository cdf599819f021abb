"""Write one trial down as a test."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from morph._core.results import Trial
from morph._core.subject import Subject
from morph._report.draft import Draft, latest

_COPIES = "# Copies of what could not be imported. Import the real code once it is in a module."


def as_test(trial: Trial, names: Mapping[str, Any]) -> str:
    """`names` are the user's variables, among which the subject and the relation may be."""
    examiner: Any = trial._examiner()
    draft = Draft(names)
    function = examiner.subject.function
    subject = draft.code(latest(function, names), "subject")
    changes = {"known_failure": "None"} if examiner.relation.known_failure else {}
    if trial.parameters:
        drawn = [f"{n!r}: st.just({draft.code(v, n)})" for n, v in trial.parameters.items()]
        changes["draw"] = f"{{{', '.join(drawn)}}}"
        draft.imports.add("from hypothesis import strategies as st")
    relation = draft.relation(examiner.relation, changes)
    # Only the options that can change what one trial finds.
    options = [
        f"{name}={draft.code(option, name)}"
        for name in ("timeout", "batch", "uncopied", "invalid", "reset")
        if (option := getattr(examiner.options, name))
    ]
    engine = f"morph.Engine({', '.join(options)})" if options else "morph"
    cases = [{**examiner.subject.given, **run.inputs} for run in trial.runs[: trial.sources]]
    codes = [
        {name: _source(draft, name, value, function, subject) for name, value in case.items()}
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
        called = f"({subject})" if subject.startswith("lambda") else subject
        lines = [
            "@settings(phases=[Phase.explicit])",
            *(f"@example({', '.join(map('='.join, case.items()))})" for case in codes),
            f"@{engine}.holds({', '.join([relation, *sources])})",
            f"def pinned({', '.join(codes[0])}):",
            f"    return {called}({', '.join(passed)})\n",
            "pinned()",
        ]
        body = "".join(f"    {line}\n" for line in lines)
    imports = sorted(draft.imports, key=lambda line: (line.startswith("from"), line))
    title = re.sub(r"[^a-z0-9]+", "_", trial.relation.lower())[:50].strip("_") or "relation"
    guards = "".join(
        f"    assert {name} is not ..., {f'Fill in {name}, which has no code: {what}'!r}\n"
        for name, (_, what) in draft.gaps.items()
    )
    sections = [
        "\n".join(imports),
        "\n".join(line for line, _ in draft.gaps.values()),
        "\n\n".join([_COPIES, *draft.definitions]) if draft.definitions else "",
    ]
    top = "\n\n".join(filter(None, sections))
    return f"{top}\n\n\ndef test_{title}_regression():\n{guards}{body}"


def _source(draft: Draft, name: str, value: Any, function: Any, subject: str) -> str:
    """Return the code of an input, which a `Subject` may spell in its own way."""
    if not isinstance(function, Subject):
        return draft.code(value, name)
    try:
        code = function.spell(value, draft.write, subject)
        compile(code, "<test>", "eval")  # a very long chain of calls is too deep for Python
    except (LookupError, SyntaxError, RecursionError):
        return draft.gap(value, name)
    return code
