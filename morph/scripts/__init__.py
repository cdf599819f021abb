"""Scripts, traces and laws, in the same words for objects, event-driven systems and GUIs.

A script is a list of steps, or a function that makes calls: `lambda it: it.push(1).pop()`.
A subject with state plays a script from a fresh start, and returns a `Trace`.
"""

from morph._code.calls import record_calls as _record_calls
from morph._core.steps import Step, shorter, timeline
from morph.scripts._laws import Law, Scripted, commute, equivalent, idempotent
from morph.scripts._recording import MARK, Result, step, steps_of
from morph.scripts._trace import Trace

__all__ = [
    "MARK",
    "Law",
    "Result",
    "Scripted",
    "Step",
    "Trace",
    "commute",
    "equivalent",
    "idempotent",
    "shorter",
    "step",
    "steps_of",
    "timeline",
]

_record_calls(__name__)
