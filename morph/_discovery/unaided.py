"""Sources for one function, from the examples in its docstring and from hints of any kind."""

from __future__ import annotations

import builtins
import contextlib
import inspect
import itertools
import operator
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from hypothesis import strategies as st

from morph._code.recipes import Call, Code
from morph._engine.around import Around
from morph._probe.examples import Recorder
from morph._probe.exploring import Explorer
from morph._probe.observing import MOST_ITEMS
from morph._probe.pool import Pool
from morph._probe.recipes import evaluated, is_guess
from morph._probe.state import State
from morph._probe.subjects import Package, Subject
from morph._process.forks import in_fork
from morph._values.constants import constants_of

_CALLS = 150


def sources_from_examples(function: Any) -> dict[str, st.SearchStrategy[Any]]:
    """Return sources around some calls that the function accepts, or none if none is found."""
    module = inspect.getmodule(function)
    if module is None:
        return {}
    name = f"{module.__name__}.{getattr(function, '__qualname__', '')}"
    subject = Subject(name, function, Code("_morph_subject"))
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in subject.parameters.values()):
        return {}
    package = Package(module.__name__.partition(".")[0], modules=[module])
    package.add(subject)
    with tempfile.TemporaryDirectory(prefix="morph-") as folder:
        calls = in_fork(lambda: _accepted_calls(subject, package, folder), 30) or []
    slots = [slot for slot in subject.parameters if any(slot in call.arguments for call in calls)]
    examples = []
    for call in calls:
        with contextlib.suppress(NameError):  # an argument holds a call of the function itself
            examples.append({subject.name_of(slot): _value(subject, call, slot) for slot in slots})
    if not examples or not slots:
        return {}
    if len(slots) == 1:
        return {name: Around([example[name] for example in examples]) for name in examples[0]}
    together = st.shared(Around(examples, constants_of(function)))
    return {name: together.map(operator.itemgetter(name)) for name in examples[0]}


def _value(subject: Subject, call: Call, slot: Any) -> Any:
    if slot not in call.arguments:
        return subject.parameters[slot].default
    value = evaluated(call.arguments[slot])
    return list(itertools.islice(value, MOST_ITEMS)) if isinstance(value, Iterator) else value


def _accepted_calls(subject: Subject, package: Package, folder: str) -> list[Call]:
    """Return calls that reach different branches. This runs in a fork, which it changes."""
    os.chdir(folder)
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    vars(builtins)["_morph_subject"] = subject.thing
    recorder = Recorder(package)
    recorder.read_doc(subject)
    state = State(given=list(recorder.calls[subject.name].values()))
    explorer = Explorer(subject, package, Pool(), state, "")
    explorer.explore(_CALLS, 5)
    return [
        call
        for call in dict.fromkeys(state.examples + state.corpus)
        if not is_guess(call) and explorer.domain.admits(call) and explorer.run(call).error is None
    ]
