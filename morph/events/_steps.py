"""The steps of a script: stimuli, and pauses between them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import UsageError
from morph.extend.text import describe
from morph.extend.values import register_spelling
from morph.scripts import Step


@attrs.frozen(repr=False)
class Pause(Step):
    """A wait or a checkpoint. It has a class of its own, since a stimulus may have any name."""


def wait(seconds: float | None = None) -> Step:
    """A step that lets this much virtual time pass or, by default, the next timer fire."""
    if seconds is None:
        return Pause("wait")
    if not isinstance(seconds, Real) or not 0 <= seconds < math.inf:
        raise UsageError(f"wait() takes a time of at least 0, not {describe(seconds)}.")
    return Pause("wait", (seconds,))


def checkpoint() -> Step:
    """A step that waits until nothing is in flight."""
    return Pause("checkpoint")


register_spelling(Pause, lambda pause: (wait if pause.name == "wait" else checkpoint, pause.args))


def stimulus(name: str, arguments: Sequence[Any]) -> st.SearchStrategy[Step]:
    return st.builds(Step, st.just(name), st.tuples(*arguments))


def scripts(
    stimuli: Mapping[str, Sequence[Any]], max_steps: int, overlap: bool
) -> st.SearchStrategy[list[Step]]:
    """Stimuli that arrive together, in the middle of the work on another, or after it."""
    if not stimuli:
        return st.just([])
    any_stimulus = st.one_of([stimulus(name, arguments) for name, arguments in stimuli.items()])
    pauses: list[list[Step]] = [[], [checkpoint()], [wait()]] if overlap else [[]]
    paced = st.lists(
        st.tuples(st.sampled_from(pauses), any_stimulus), min_size=1, max_size=max_steps
    )
    return paced.map(_joined)


def _joined(paced: list[tuple[list[Step], Step]]) -> list[Step]:
    return [paced[0][1], *(step for pause, event in paced[1:] for step in (*pause, event))]
