"""Write the observed relations down as a test module."""

from __future__ import annotations

import contextlib
import re
from typing import TYPE_CHECKING

from morph._base.errors import UsageError
from morph._code.modules import Module, check_text, engine_text, holds_text
from morph._code.script import NO_CODE
from morph._code.syntax import call_text
from morph._core.results import Status
from morph._engine.around import Around
from morph._engine.sources import Each
from morph._values.describe import describe, harmless

if TYPE_CHECKING:
    from morph._discovery.report import Discovery, Findings

_LEAST_SHARE = 0.03  # with fewer suitable sources, a test's shorter search may find none
_DOCSTRING = '''"""Relations that morph observed, with no failure in its trials.

They describe what the code did. Keep those that it is meant to obey.
"""
'''
_ON_EXAMPLES = """\
# The sources could not be written as code, so these are inputs that they gave.
# Put your strategies in place of st.none(), and drop the settings and examples.
"""


def module_source(report: Discovery, findings: Findings) -> str:
    """Return a test module that checks the relations which a discovery observed."""
    if not report.observed:
        raise UsageError(f"no relation was observed for {report.subject}, so a test has none.")
    module = Module({})
    module.imports.add("from morph import relations")
    subject = module.through_module(findings.subject.function)
    if subject is None:
        raise UsageError(
            f"a test cannot import {findings.subject}. Define it at the top level of a module "
            "other than the running script, and run discovery on that."
        )
    engine = _engine(findings, module)
    title = "test_" + re.sub(r"\W+", "_", subject)
    try:
        with module.all_or_nothing():
            sources = {name: _source(source, module) for name, source in findings.sources.items()}
        test = module.test(title, check_text(engine, subject, "OBSERVED", sources))
    except NO_CODE:
        examples = _examples(findings, module)
        call = call_text(subject, *findings.subject.arguments({name: name for name in examples[0]}))
        holds = holds_text(engine, "OBSERVED", examples[0])
        test = _ON_EXAMPLES + module.pinned(title, holds, examples, call)
    names = (*report.observed, *report.near_misses)
    listed = "".join(f"    {harmless(_entry(name, report, findings))}\n" for name in names)
    return f"{_DOCSTRING}\n{module.preamble()}\n\nOBSERVED = [\n{listed}]\n\n\n{test}"


def _entry(name: str, report: Discovery, findings: Findings) -> str:
    """Return a relation's line in the list. It is a comment if the test could fail on it today."""
    code = findings.tried[name].code
    if report[name].status is not Status.held:
        return f"# {code},  # a near miss: turn it on once the fault is mended"
    if report[name].trials < findings.count * _LEAST_SHARE:
        return f"# {code},  # observed, but few sources suit it"
    return f"{code},"


def _engine(findings: Findings, module: Module) -> str:
    """Return code for an engine with the options that the relations were observed under."""
    options = {}
    for name in ("timeout", "batch", "uncopied"):
        if option := getattr(findings.engine, name):
            options[name] = repr(option)
    kinds = list(findings.engine.invalid)
    for run in findings.examples_of_raising.values():
        error = run.error.exception if run.error else None
        kinds.append(Exception if error is None else type(error))
    if names := dict.fromkeys(module.through_module(kind) or "Exception" for kind in kinds):
        options["invalid"] = f"[{', '.join(names)}]"
    return engine_text(options)


def _source(source: object, module: Module) -> str:
    """Return the code of an argument's source, or raise one of `NO_CODE`."""
    if isinstance(source, Each):
        return f"morph.each({module.literal(source.items)})"
    if isinstance(source, Around):
        return f"morph.around({module.literal(source.examples)})"
    code = module.write(source)
    if module.gaps:
        raise LookupError("it has gaps")
    return code


def _examples(findings: Findings, module: Module) -> list[dict[str, str]]:
    """Return the code of each sampled input that has any."""
    examples = []
    for run in findings.sample:
        with contextlib.suppress(*NO_CODE), module.all_or_nothing():
            example = {name: module.literal(value) for name, value in run.inputs.items()}
            if example not in examples:
                examples.append(example)
    if not examples:
        raise UsageError(
            f"neither the sources of {findings.subject} nor inputs such as "
            f"{describe(findings.sample[0].inputs, 80)} can be written as code. "
            f"Pass these to morph.check yourself: {', '.join(sorted(findings.tried))[:200]}"
        )
    return examples
