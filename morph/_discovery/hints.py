"""Sources from type hints, tamer than Hypothesis's own.

NaN, infinity and 128-bit integers break textbook relations of correct code, and would
drown the near misses that matter.
"""

from __future__ import annotations

import inspect
import os
import typing
from collections.abc import Mapping
from typing import Any

from hypothesis import strategies as st

from morph import relations
from morph._core.hints import hint_of, strategy_for
from morph._engine.callee import Callee


def with_inferred(subject: Callee, sources: Mapping[str, Any]) -> dict[str, Any]:
    """The sources, and one for each argument that has examples or a hint."""
    own = subject.domain.sources()
    wanted = [
        *subject.missing({**own, **sources}),
        *(name for name in sources if sources[name] is ...),
    ]
    inferred = {}
    for name in wanted:
        try:
            strategy = strategy_for(hint_of(subject.function, subject.parameters[name]), _moderate)
            strategy.validate()
        except Exception:  # the engine tries too, and explains why there is none
            continue
        inferred[name] = strategy
    has_examples = ">>>" in (inspect.getdoc(subject.function) or "")
    if (
        not sources
        and not own
        and (has_examples or len(inferred) < len(wanted))
        and hasattr(os, "fork")
    ):
        from morph._discovery.unaided import sources_from_examples

        return sources_from_examples(subject.function) or inferred
    return {**sources, **inferred}


def _moderate(hint: Any) -> st.SearchStrategy[Any] | None:
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if hint is float:
        return st.floats(-1e6, 1e6)
    if hint is int:
        return st.integers(-100, 100)
    if hint is str:
        return st.text() | st.text("abAB é.,-_01\n")  # plain text() seldom holds a space
    is_numpy = getattr(origin, "__module__", "").startswith("numpy")
    if is_numpy and getattr(origin, "__name__", "") in ("ndarray", "NDArray"):
        return relations.arrays(_dtype(parts), extremes=False, min_value=-100, max_value=100)
    return None


def _dtype(parts: tuple[Any, ...]) -> Any:
    import numpy as np

    scalar = (typing.get_args(parts[-1]) or parts[-1:])[0] if parts else None
    for abstract, usual in ((np.integer, "int64"), (np.floating, "float64"), (np.bool_, "bool")):
        if isinstance(scalar, type) and issubclass(scalar, abstract):
            return scalar if scalar in np.sctypeDict.values() else usual
    return "float64"
