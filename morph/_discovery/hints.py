"""Sources from type hints, tamer than Hypothesis's own.

NaN, infinity and 128-bit integers break textbook relations of correct code, and would
drown the near misses that matter.
"""

from __future__ import annotations

import inspect
import types
import typing
from collections import abc
from collections.abc import Mapping
from typing import Any

from hypothesis import strategies as st

from morph import relations
from morph._engine.subject import Subject

_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_SETS = (set, abc.Set, abc.MutableSet)


def with_inferred(subject: Subject, sources: Mapping[str, Any]) -> dict[str, Any]:
    """The sources, and one for each hinted argument that needs it. The engine judges the rest."""
    own: Mapping[str, Any] = getattr(subject.function, "_morph_sources_", dict)()
    wanted = [*subject.missing({**own, **sources}), *(n for n in sources if sources[n] is ...)]
    inferred = {}
    for name in wanted:
        try:
            strategy = _strategy(_hint(subject, name))
            strategy.validate()
        except Exception:  # the engine tries too, and explains why there is none
            continue
        inferred[name] = strategy
    return {**sources, **inferred}


def _hint(subject: Subject, name: str) -> Any:
    hint = subject.parameters[name].annotation
    if hint is inspect.Parameter.empty:
        raise LookupError(name)
    owner = inspect.unwrap(getattr(subject.function, "func", subject.function))
    scope = vars(inspect.getmodule(owner) or typing) | getattr(owner, "__globals__", {})
    holder = type("Hint", (), {"__annotations__": {name: hint}})
    return typing.get_type_hints(holder, scope, scope, include_extras=True)[name]


def _strategy(hint: Any) -> st.SearchStrategy[Any]:
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if hint is float:
        return st.floats(-1e6, 1e6)
    if hint is int:
        return st.integers(-100, 100)
    if hint is str:
        return st.text() | st.text("abAB é.,-_01\n")  # plain text() seldom holds a space
    if origin in (typing.Union, types.UnionType):
        return st.one_of([_strategy(part) for part in parts])
    if origin in _LISTS:
        return st.lists(_strategy(parts[0] if parts else int))
    if origin in _SETS:
        return st.sets(_strategy(parts[0] if parts else int))
    if origin in _DICTS:
        return st.dictionaries(*map(_strategy, parts or (str, int)))
    if origin is tuple and (not parts or parts[-1] is ...):
        return st.lists(_strategy(parts[0] if parts else int)).map(tuple)
    if origin is tuple:
        return st.tuples(*map(_strategy, parts))
    is_numpy = getattr(origin, "__module__", "").startswith("numpy")
    if is_numpy and getattr(origin, "__name__", "") in ("ndarray", "NDArray"):
        return relations.arrays(_dtype(parts), extremes=False, min_value=-100, max_value=100)
    return st.from_type(hint)


def _dtype(parts: tuple[Any, ...]) -> Any:
    import numpy as np

    scalar = (typing.get_args(parts[-1]) or parts[-1:])[0] if parts else None
    for abstract, usual in ((np.integer, "int64"), (np.floating, "float64"), (np.bool_, "bool")):
        if isinstance(scalar, type) and issubclass(scalar, abstract):
            return scalar if scalar in np.sctypeDict.values() else usual
    return "float64"
