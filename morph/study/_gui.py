"""GUI oracles in a study. A test is a sequence of events with its trace on the correct version."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._engine.options import Options
from morph._engine.sources import Each
from morph._values.describe import describe
from morph.gui import App, Crash, Oracle, Trace, rip
from morph.study._digest import digest
from morph.study._running import Reference, crash_cell
from morph.study._store import STOPPED, Cell

_LENGTHS = range(1, 21)


@attrs.frozen
class GuiOracles:
    names: list[str]
    oracles: list[Oracle]
    has_positions = True

    def reference(self, app: App, events: Any) -> Reference | None:
        trace, twin = app(events), app(events)
        if trace.blocked is not None or trace != twin:
            return None
        trace = Trace(trace.events, trace.states, ignored=trace.ignored)
        levels = dict(
            zip(self.names, (_level(oracle, trace, twin) for oracle in self.oracles), strict=True)
        )
        return Reference(
            trace, len(trace.events), [oracle.cost(trace) for oracle in self.oracles], levels
        )

    def row(self, app: App, expected: Trace) -> list[Cell]:
        try:
            actual = app(expected.events)
        except Crash as crash:
            return [crash_cell(type(crash).__name__)] * len(self.oracles)
        if actual.stopped:
            return [STOPPED + actual.stopped[1]] * len(self.oracles)
        if actual == expected:
            return [None] * len(self.oracles)
        return [oracle.judge(actual, expected).position for oracle in self.oracles]


def _level(oracle: Oracle, trace: Trace, twin: Trace) -> tuple[float, float, float]:
    """Banerjee's costs. Storage is the triples as JSON, in full for each state."""
    started = time.process_time()
    # The last event alone, as a trace of its own, if that is all that is kept.
    kept = Trace(trace.events[-1:], trace.states[-2:]) if oracle.when == "last" else trace
    size = sum(len(json.dumps(list(state))) for state in oracle.information(kept)[1:])
    extracted = time.process_time()
    oracle.judge(trace, twin)
    return extracted - started, time.process_time() - extracted, size


def oracles_and_tests(
    app: Any, given: Sequence[Any], sources: Mapping[str, Any], options: Options
) -> tuple[GuiOracles, list[Any]]:
    named = [
        pair
        for oracle in given
        for pair in (oracle.items() if isinstance(oracle, Mapping) else [(_name(oracle), oracle)])
    ]
    if not isinstance(app, App) or not all(isinstance(oracle, Oracle) for _, oracle in named):
        raise UsageError(
            "GUI oracles need an application as the subject, and cannot be mixed with relations: "
            "write study.run(gui.qt(Editor), gui.XIE_MEMON)."
        )
    names = [str(name) for name, _ in named]
    if not names or len(set(names)) < len(names):
        raise UsageError(f"the oracles are named {names}. Give a dict with a name for each.")
    if sources:
        (name, scripts), *others = sources.items()
        if others or name != "script" or not isinstance(scripts, Each):
            raise UsageError(
                f"a study of GUI oracles takes script=morph.each(scripts), not {describe(sources)}."
            )
        tests = [list(app.prepare({"script": script})["script"]) for script in scripts.items]
    else:
        count, seed = options.max_examples or 100, int(digest(options.seed), 16)
        lengths = _LENGTHS[:count]
        tests = rip(app, seed=seed).suite(
            lengths=lengths, per_length=count // len(lengths), seed=seed
        )
        app.close()
    return GuiOracles(names, [oracle for _, oracle in named]), tests


def _name(oracle: Any) -> str:
    scope = getattr(oracle, "scope", "")
    return f"{getattr(scope, '__name__', scope)}, {getattr(oracle, 'when', '')}"
