"""Write the observed relations down as a test module."""

from __future__ import annotations

import ast
import builtins
import functools
import importlib
import re
import sys
from typing import TYPE_CHECKING, Any

from hypothesis import strategies as st

from morph import relations
from morph._base.errors import UsageError
from morph._code.values import import_of, proven_literal
from morph._core.results import Status
from morph._engine.around import Around
from morph._engine.sources import Each
from morph._values.describe import describe, harmless

if TYPE_CHECKING:
    from morph._discovery.report import Discovery, Findings

_MOST_CODE = 20_000  # characters for one value
_LEAST_SHARE = 0.03  # with fewer suitable sources, a test's shorter search may find none
_DOCSTRING = '''"""Relations that morph observed, with no failure in its trials.

They describe what the code did. Keep those that it is meant to obey.
"""
'''


def module_source(report: Discovery, findings: Findings) -> str:
    if not report.observed:
        raise UsageError(f"no relation was observed for {report.subject}, so a test has none.")
    imports = {"import morph", "from morph import relations"}
    subject = _reference(findings.subject.function, imports)
    if subject is None:
        raise UsageError(
            f"a test cannot import {findings.subject}. Define it at the top level of a module "
            "other than the running script, and run discovery on that."
        )
    engine = _engine(findings, imports)
    lines = []
    for name in (*report.observed, *report.near_misses):
        code = findings.tried[name].code
        if report[name].status is not Status.held:
            lines.append(f"# {code},  # a near miss: turn it on once the fault is mended")
        elif report[name].trials < findings.count * _LEAST_SHARE:
            lines.append(f"# {code},  # observed, but few sources suit it")
        else:
            lines.append(f"{code},")
    listed = "".join(f"    {harmless(line)}\n" for line in lines)
    title = "test_" + re.sub(r"\W+", "_", subject)
    test = _with_strategies(title, subject, engine, findings, imports) or _with_examples(
        title, subject, engine, findings, imports
    )
    ordered = "\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line)))
    return f"{_DOCSTRING}\n{ordered}\n\nOBSERVED = [\n{listed}]\n\n\n{test}"


def _reference(thing: Any, imports: set[str]) -> str | None:
    """Code for a function or a class. It goes through its module, so that no name clashes."""
    home = import_of(thing)
    if home is None:
        owner = getattr(thing, "__objclass__", thing)  # a method of a built-in type has no module
        home = getattr(owner, "__module__", None) or "", getattr(thing, "__qualname__", "")
        try:
            found = functools.reduce(getattr, home[1].split("."), sys.modules[home[0]])
        except (AttributeError, KeyError):
            return None
        if found != thing or home[0] == "__main__":
            return None
    module, name = home
    if module == "builtins":
        return name
    if not all(part.isidentifier() for part in module.split(".")):
        return None
    if module.partition(".")[0] in ("relations", "st", "settings", "example"):
        imports.add(f"import {module} as subjects")
        return f"subjects.{name}"
    imports.add(f"import {module}")
    return f"{module}.{name}"


def _engine(findings: Findings, imports: set[str]) -> str:
    """The options that the relations were observed under."""
    options = [
        f"{name}={getattr(findings.engine, name)!r}"
        for name in ("timeout", "batch", "uncopied")
        if getattr(findings.engine, name)
    ]
    kinds = list(findings.engine.invalid)
    for run in findings.examples_of_raising.values():
        error = run.error.exception if run.error else None
        kinds.append(Exception if error is None else type(error))
    if names := dict.fromkeys(_reference(kind, imports) or "Exception" for kind in kinds):
        options.append(f"invalid=[{', '.join(names)}]")
    return f"morph.Engine({', '.join(options)})" if options else "morph"


def _with_strategies(
    title: str, subject: str, engine: str, findings: Findings, imports: set[str]
) -> str | None:
    needed: set[str] = set()
    codes = {name: _source_code(source, needed) for name, source in findings.sources.items()}
    if None in codes.values():
        return None
    imports |= needed
    arguments = [subject, "OBSERVED", *(f"{name}={code}" for name, code in codes.items())]
    listed = "".join(f"        {argument},\n" for argument in arguments)
    return f"def {title}():\n    {engine}.check(\n{listed}    ).raise_if_failed()\n"


def _with_examples(
    title: str, subject: str, engine: str, findings: Findings, imports: set[str]
) -> str:
    examples = []
    for run in findings.sample:
        written = {name: proven_literal(value, _MOST_CODE) for name, value in run.inputs.items()}
        if all(one is not None for one in written.values()):
            imports.update(*(one.imports for one in written.values() if one))
            given = ", ".join(f"{name}={one.code}" for name, one in written.items() if one)
            examples.append(f"@example({given})\n")
    names = list(findings.sample[0].inputs)
    if not examples:
        raise UsageError(
            f"neither the sources of {findings.subject} nor inputs such as "
            f"{describe(findings.sample[0].inputs, 80)} can be written as code. "
            f"Pass these to morph.check yourself: {', '.join(sorted(findings.tried))[:200]}"
        )
    imports |= {"from hypothesis import Phase, example, settings"}
    imports |= {"from hypothesis import strategies as st"}
    positional, named = findings.subject.arguments({name: name for name in names})
    passed = [*map(str, positional), *(f"{name}={name}" for name in named)]
    return (
        "# The sources could not be written as code, so these are inputs that they gave.\n"
        "# Put your strategies in place of st.none(), and drop the settings and examples.\n"
        "@settings(phases=[Phase.explicit])\n"
        f"{''.join(dict.fromkeys(examples))}"
        f"@{engine}.holds(OBSERVED, {', '.join(f'{name}=st.none()' for name in names)})\n"
        f"def {title}({', '.join(names)}):\n"
        f"    return {subject}({', '.join(passed)})\n"
    )


def _source_code(source: Any, imports: set[str]) -> str | None:
    if isinstance(source, Each):
        if (written := proven_literal(source.items, _MOST_CODE)) is None:
            return None
        imports |= written.imports
        return f"morph.each({written.code})"
    if isinstance(source, Around) and (written := proven_literal(source.examples, _MOST_CODE)):
        imports |= written.imports
        return f"morph.around({written.code})"
    if not isinstance(source, st.SearchStrategy):
        return None
    # A strategy's repr is the call that made it, less the modules. It is trusted only if
    # the code made from it gives that repr again.
    names = _Names()
    try:
        code = ast.unparse(names.visit(ast.parse(repr(source), mode="eval")))
        rebuilt = eval(code, dict(names.modules))
        rebuilt.validate()
    except Exception:
        return None
    imports |= names.imports
    return code if repr(rebuilt) == repr(source) else None


class _Names(ast.NodeTransformer):
    """Puts its module before each name, and raises `LookupError` for a name of the user's."""

    def __init__(self) -> None:
        self.modules: dict[str, Any] = {"relations": relations}
        self.imports: set[str] = set()
        self._local: set[str] = set()

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self._local |= {one.arg for one in ast.walk(node.args) if isinstance(one, ast.arg)}
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_ours = any(keyword.arg == "extremes" for keyword in node.keywords)
        if isinstance(node.func, ast.Name) and node.func.id == "arrays" and is_ours:
            node.func = ast.Attribute(ast.Name("relations"), "arrays")
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = node.id
        if name in self._local or name == "relations":
            return node
        if name in ("inf", "nan"):
            return ast.parse(f"float({name!r})", mode="eval").body
        for alias, module, line in _HOMES:
            if name == alias or (
                module in sys.modules
                and name in sys.modules[module].__all__
                and not hasattr(builtins, name)
                and (alias != "np" or name == "dtype" or re.fullmatch(r"[a-z]+\d+", name))
            ):
                self.modules[alias] = importlib.import_module(module)
                self.imports.add(line)
                return node if name == alias else ast.Attribute(ast.Name(alias), name)
        if hasattr(builtins, name):
            return node
        raise LookupError(name)


_HOMES = (
    ("st", "hypothesis.strategies", "from hypothesis import strategies as st"),
    ("hnp", "hypothesis.extra.numpy", "from hypothesis.extra import numpy as hnp"),
    ("np", "numpy", "import numpy as np"),
)
