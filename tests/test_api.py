"""What the user docs show of the API keeps working. Run this file to add to the snapshot."""

import enum
import importlib
import inspect
import pkgutil
import re
import types
import typing
from inspect import Parameter
from pathlib import Path

import pytest

import morph

SNAPSHOT = Path(__file__).with_name("api.txt")
ROOT = Path(__file__).parents[1]
FOR_DEVELOPERS = {"architecture.md", "figures.md"}
MODULES = ["morph", *(f"morph.{name}" for name in morph._MODULES)]
MODULES += [f"morph.extend.{found.name}" for found in pkgutil.iter_modules(morph.extend.__path__)]
# morph makes these and users only read them, so their constructors are not public.
RESULTS = {
    *("Report", "Verdict", "Trial", "Run", "Result", "Fault", "Outcome", "Trace"),
    *("EventFlowGraph", "Calibration", "Classifier", "Check", "Failure", "Range"),
}
# Their members are listed once, and not again for each class that inherits them.
BASES = {"Subject", "Scripted", "Policy", "Report"}
# What public functions return under no exported name. Their members are public all the same.
RETURNED = {
    "Discovery": "morph._discovery.report",
    "Survey": "morph._core.survey",
    "Judgement": "morph.gui._oracle",
    "Analysis": "morph.objects._analysis",
    "Finding": "morph.objects._analysis",
    "Rate": "morph.stochastic._rate",
}
# Functions that hand their `**options` on, and what takes those.
FORWARDED = {
    **dict.fromkeys(["gui.qt", "gui.tk", "gui.web"], "morph.gui:App"),
    **dict.fromkeys(
        ["events.asyncio", "events.threads", "events.simpy"], "morph.events._system:Options"
    ),
}


def shown_default(value):
    is_plain = isinstance(value, int | float | str | None) or value == ()
    return repr(value) if is_plain else "..."


def of_parameters(name, function):
    """Yield a line for each way to pass a parameter, so that a new optional one changes none."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return
    public = [p for p in parameters if not p.name.startswith("_") and p.name != "self"]
    for place, parameter in enumerate(public):
        if parameter.kind is Parameter.VAR_POSITIONAL:
            yield f"{name}(*)"
        elif parameter.kind is Parameter.VAR_KEYWORD:
            yield f"{name}(**)"
        else:
            label = parameter.name if parameter.kind is Parameter.KEYWORD_ONLY else place
            if parameter.default is Parameter.empty:
                yield f"{name}({label}) required"
            else:
                yield f"{name}({label}={shown_default(parameter.default)})"
        if parameter.kind is Parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name}({parameter.name}:{place})"


def is_written(function):
    """Whether it has source code, as one that attrs made has not."""
    return inspect.isfunction(function) and function.__code__.co_filename.endswith(".py")


def of_value(name, value):
    yield name
    if not isinstance(value, type):
        if inspect.isroutine(value):
            yield from of_parameters(name, value)
        return
    is_result = value.__name__ in {*RESULTS, *RETURNED}
    if not issubclass(value, enum.Enum | BaseException) and not is_result:
        yield from of_parameters(name, value)
    if is_result and is_written(value.__init__):
        stored = re.findall(r"self\.([a-z]\w*)(?::.*)? = ", inspect.getsource(value.__init__))
        yield from (f"{name}.{member}" for member in stored)
    for base in value.__mro__:
        if base is not value and base.__name__ in BASES:
            break
        members = {**vars(base), **inspect.get_annotations(base)}
        is_public = base.__module__.startswith("morph")
        for member in members if is_public else ():
            if not member.startswith("_"):
                found = getattr(value, member, None)
                is_method = isinstance(found, types.FunctionType | types.MethodType)
                yield from of_value(f"{name}.{member}", found if is_method else None)


def options_of(taker):
    if typing.is_typeddict(taker):
        return list(taker.__annotations__)
    parameters = inspect.signature(taker).parameters.values()
    return [p.name for p in parameters if p.kind is Parameter.KEYWORD_ONLY]


def surface():
    lines = set()
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            lines.update(of_value(f"{module.__name__}.{name}", getattr(module, name)))
    for name, home in RETURNED.items():
        lines.update(of_value(name, pkgutil.resolve_name(f"{home}:{name}")))
    for name, taker in FORWARDED.items():
        options = options_of(pkgutil.resolve_name(taker))
        lines.update(f"morph.{name}(**{option})" for option in options)
    return lines


def words_in_code(page):
    """Return the identifiers in a page's code blocks and code spans, in lower case."""
    pieces = re.findall(r"```.*?```|`[^`]+`", page.read_text(), re.DOTALL)
    return set(re.findall(r"\w+", " ".join(pieces).lower()))


def documented(lines, pages):
    """Return the lines that the docs show. `pages` has the words of each page.

    A keyword counts only on a page with its function. What a function requires always counts.
    """
    kept = set()
    for line in lines:
        path, _, parameter = line.partition("(")
        needed = {path.rpartition(".")[2].lower()}
        keyword = re.match(r"\**([a-z]\w*)", parameter)
        if keyword and not line.endswith(" required"):
            needed.add(keyword[1])
        if any(needed <= words for words in pages):
            kept.add(line)
    return kept


def documented_surface():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    words = [words_in_code(page) for page in pages if page.name not in FOR_DEVELOPERS]
    return documented(surface(), words)


def breaks(released, current):
    gone = {line for line in released - current if not line.endswith(" required")}
    for line in released - current - gone:  # a parameter may become optional
        if not any(new.startswith(f"{line.removesuffix(') required')}=") for new in current):
            gone.add(line)
    newly_required = {
        line
        for line in current - released
        if line.endswith(" required") and line.partition("(")[0] in released
    }
    return sorted(gone | newly_required)


def test_nothing_released_has_gone_or_changed():
    assert breaks(set(SNAPSHOT.read_text().splitlines()), surface()) == []


def test_all_that_the_docs_show_is_in_the_snapshot():
    missing = sorted(documented_surface() - set(SNAPSHOT.read_text().splitlines()))
    assert missing == [], "run `python tests/test_api.py`"


def test_a_keyword_is_documented_only_beside_its_function():
    lines = set(of_value("morph.f", lambda a, *, b=1, c=2: 0))
    kept = documented(lines, [{"f", "b"}, {"a", "c"}])
    assert kept == {"morph.f", "morph.f(0) required", "morph.f(b=1)"}


@pytest.mark.parametrize(
    ("later", "is_break"),
    [
        (lambda a, b=1, *, c=2: 0, False),
        (lambda a=0, b=1: 0, False),
        (lambda b=1, a=0: 0, True),
        (lambda a, b=2: 0, True),
        (lambda a, b: 0, True),
        (lambda a, b=1, *, c: 0, True),
        (lambda a: 0, True),
    ],
)
def test_a_break_is_told_from_an_addition(later, is_break):
    released = set(of_value("f", lambda a, b=1: 0))
    assert bool(breaks(released, set(of_value("f", later)))) == is_break


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_is_in_the_reference(module):
    reference = (ROOT / "docs" / "reference.md").read_text()
    section = reference.split(f"## `{module}`\n")[1].split("\n## ")[0]
    names = importlib.import_module(module).__all__
    assert [name for name in names if f"`{name}`" not in section] == []


if __name__ == "__main__":
    released = set(SNAPSHOT.read_text().splitlines()) if SNAPSHOT.exists() else set()
    if broken := breaks(released, surface()):
        raise SystemExit("This would break released programs:\n" + "\n".join(broken))
    lines = documented_surface() | (released & surface())
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(lines)))
