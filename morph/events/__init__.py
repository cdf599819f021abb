"""Event-driven systems as subjects, compared between checkpoints.

A checkpoint is a moment with nothing in flight. A run builds the system, waits for one,
applies a script of stimuli, and waits for the next.
"""

from morph.events._outcome import Outcome, Unsettled
from morph.events._races import invariant, serializable
from morph.events._relations import commute, idempotent, more_calls, similar
from morph.events._steps import checkpoint, wait
from morph.events._system import asyncio, simpy, threads
from morph.extend import record_calls as _record_calls

__all__ = [
    "Outcome",
    "Unsettled",
    "asyncio",
    "checkpoint",
    "commute",
    "idempotent",
    "invariant",
    "more_calls",
    "serializable",
    "similar",
    "simpy",
    "threads",
    "wait",
]

_record_calls(__name__)
