"""A call as source text, which either side can run and observe."""

from __future__ import annotations

import base64
import contextlib
import datetime as dt
import io
import pickle
from dataclasses import replace
from typing import Any, TypedDict

from morph._code.recipes import CONTAINERS, LITERALS, Call, Code, RecipeWriter, Slot
from morph._probe.observing import Observation, Observer
from morph._process.channel import unpickled

# What a trial showed: under "result" what the call gave, under "printed" what it wrote, and under
# the slot of each argument that can change what that looked like afterwards. A trial that says
# nothing of the call has only one of the three keys below.
Seen = dict[str, Observation]
UNMADE = "unmade"  # making an argument raised
STOPPED = "stopped"  # by the guard
LOST = "lost"  # it did not return, or its process died


class Trial(TypedDict):
    setup: str  # makes the arguments
    call: str
    watched: dict[str, str]  # the variable that holds each argument that can change, by its slot


def trial_of(call: Call, watches_objects: bool = True) -> Trial:
    """Write a call as code. Objects among its arguments are slow to read, and may be left out."""
    writer = RecipeWriter()
    watched: dict[str, str] = {}
    for slot, recipe in call.arguments.items():
        if type(recipe) not in LITERALS:  # so that what goes wrong in making it is not the call's
            variable = f"argument{list(call.arguments).index(slot)}"
            call = with_variable(call, slot, variable, writer)
            if type(recipe) in CONTAINERS or (type(recipe) is Call and watches_objects):
                watched[str(slot)] = variable
    expression = writer.write(replace(call, is_step=False))
    return Trial(setup="\n".join([*writer.setup, *writer.lines]), call=expression, watched=watched)


def with_variable(call: Call, slot: Slot, variable: str, writer: RecipeWriter) -> Call:
    """Have a writer assign one argument to a variable, and return the call with that variable."""
    written = writer.write(call.arguments[slot])
    writer.lines.append(f"{variable} = {written}")
    return call.but(slot, Code(variable))


def run_trial(trial: Trial, observer: Observer) -> tuple[Seen, object, BaseException | None]:
    """Run a trial. Return what was seen, and what the call returned or raised."""
    scope: dict[str, Any] = {"__name__": "__example__"}
    try:
        exec(trial["setup"], scope)
    except (Exception, SystemExit) as error:
        return {UNMADE: observer.exception(error)}, None, error
    seen: Seen = {}
    value, raised = None, None
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            value = eval(trial["call"], scope)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            seen["result"], raised = observer.exception(error), error
        else:
            seen["result"] = observer.observe(value)
    seen["printed"] = observer.observe(printed.getvalue())
    for slot, variable in trial["watched"].items():
        # How far a lazy result has read its argument depends on how far it was read itself.
        if seen["result"]["type"] != "iterator" or not hasattr(scope[variable], "__next__"):
            seen[slot] = observer.observe(scope[variable])
    return seen, value, raised


def packed(call: Call) -> str:
    """Return a call's recipe as text, from which morph's own process can vary and shrink it."""
    return base64.b64encode(pickle.dumps(call)).decode()


def unpacked(text: str) -> Call:
    call: Call = unpickled(base64.b64decode(text), (Call, Code, dt.timezone, *LITERALS))
    return call
