"""The public API only grows. Run this file to add new names to the snapshot."""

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
MODULES = ["morph", *(f"morph.{name}" for name in morph._MODULES)]
MODULES += [f"morph.extend.{one.name}" for one in pkgutil.iter_modules(morph.extend.__path__)]
# morph makes these and users only read them, so their constructors are not public.
RESULTS = {
    *("Report", "Verdict", "Trial", "Run", "Result", "Fault", "Outcome", "Trace"),
    *("EventFlowGraph", "Calibration", "Classifier", "Check", "Failure", "Range"),
}
PRIVATE_BASES = {"Domain"}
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
    """One line per parameter, so that a new optional one changes no line."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return
    public = [one for one in parameters if one.name[0] != "_" and one.name != "self"]
    for place, one in enumerate(public):
        label = {
            Parameter.POSITIONAL_ONLY: f"{place}",
            Parameter.POSITIONAL_OR_KEYWORD: f"{place}:{one.name}",
            Parameter.VAR_POSITIONAL: "*",
            Parameter.KEYWORD_ONLY: one.name,
            Parameter.VAR_KEYWORD: "**",
        }[one.kind]
        if "*" in label:
            yield f"{name}({label})"
        elif one.default is Parameter.empty:
            yield f"{name}({label}) required"
        else:
            yield f"{name}({label}={shown_default(one.default)})"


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
        members = {**vars(base), **inspect.get_annotations(base)}
        is_public = base.__module__.startswith("morph") and base.__name__ not in PRIVATE_BASES
        for member in members if is_public else ():
            if not member.startswith("_"):
                found = getattr(value, member, None)
                is_method = isinstance(found, types.FunctionType | types.MethodType)
                yield from of_value(f"{name}.{member}", found if is_method else None)


def options_of(taker):
    if typing.is_typeddict(taker):
        return list(taker.__annotations__)
    parameters = inspect.signature(taker).parameters.values()
    return [one.name for one in parameters if one.kind is Parameter.KEYWORD_ONLY]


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


def test_every_public_name_is_in_the_snapshot():
    assert sorted(surface() - set(SNAPSHOT.read_text().splitlines())) == []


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
    reference = (Path(__file__).parents[1] / "docs" / "reference.md").read_text()
    section = reference.split(f"## `{module}`\n")[1].split("\n## ")[0]
    names = importlib.import_module(module).__all__
    assert [name for name in names if f"`{name}`" not in section] == []


if __name__ == "__main__":
    released = set(SNAPSHOT.read_text().splitlines()) if SNAPSHOT.exists() else set()
    if broken := breaks(released, surface()):
        raise SystemExit("This would break released programs:\n" + "\n".join(broken))
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(surface())))
