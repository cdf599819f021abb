"""Renaming the labels in an input: nodes, classes, keys."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from random import Random
from typing import Any

from morph import Case, Relation, Run
from morph.extend import Comparator, Skip
from morph.extend.options import comparator
from morph.extend.values import is_a, is_array
from morph.relations import _items
from morph.relations._expectation import Expectation, argument_names, call_text
from morph.relations._order import SEEDS
from morph.relations._rounding import relation

_FIRST = 100_003  # new labels lie far from any count or index, so an output's are recognisable


def relabel(*arguments: str, keep_order: bool = False, by: Comparator | None = None) -> Relation:
    """Renaming the labels renames those in the output, and changes nothing else.

    Labels are the integers and strings in the arguments, a mapping's keys, or a graph's nodes.
    Each use of a new name is a new object, equal to the others but not identical.
    With `keep_order`, the new names sort as the old ones do.
    """
    names = argument_names("relabel", arguments)

    def renaming(source: Run, seed: int) -> dict[Any, Any]:
        old: list[Any] = list(dict.fromkeys(_labels([source[name] for name in names])))
        if not old:
            raise Skip(f"there is no integer or string label in {' or '.join(names)}")
        old.sort(key=lambda label: (isinstance(label, str), label))
        if not keep_order:
            Random(seed).shuffle(old)
        numbered = enumerate(old, start=_FIRST)
        return {label: f"n{n}" if isinstance(label, str) else n for n, label in numbered}

    def follow(source: Run, shuffle: int) -> Case:
        new = renaming(source, shuffle)
        return source.but(**{name: _renamed(source[name], new, is_input=True) for name in names})

    def sides(runs: Sequence[Run], drawn: Mapping[str, Any]) -> tuple[Any, Any]:
        # Backwards, since only the new names can be told from other numbers.
        old = {new: label for label, new in renaming(runs[0], drawn["shuffle"]).items()}
        return _in_label_order(runs[0].output), _in_label_order(_renamed(runs[1].output, old))

    expect = Expectation(
        names=names,
        sides=sides,
        claim="with the old names put back, the output should be the source's",
        by=comparator("relabel", by),
        rounded=(),
    )
    name = call_text("relabel", names, keep_order=keep_order or None)
    return relation(name, follow, expect, {"shuffle": SEEDS})


def _labels(value: Any) -> list[Any]:
    found: list[Any] = []

    def note(label: Any) -> Any:
        found.append(label)
        return label

    _walk(value, note, is_input=True)
    return found


def _renamed(value: Any, new: Mapping[Any, Any], *, is_input: bool = False) -> Any:
    def rename(label: Any) -> Any:
        if label not in new:
            return label
        name = new[label]
        return "".join(list(name)) if isinstance(name, str) else int(str(name))

    return _walk(value, rename, is_input=is_input)


def _walk(value: Any, rename: Callable[[Any], Any], *, is_input: bool) -> Any:
    def inner(item: Any) -> Any:
        return _walk(item, rename, is_input=is_input)

    if is_a(value, "numpy", "integer", "str_"):
        value = value.item()
    if isinstance(value, int | str):
        return value if isinstance(value, bool | Enum) else rename(value)
    if isinstance(value, Mapping):
        # In an input, a number beside a key is a count or a weight.
        keep = (int, float) if is_input else ()
        pairs = [(inner(k), v if isinstance(v, keep) else inner(v)) for k, v in value.items()]
        return _items.rebuilt(value, pairs)
    if isinstance(value, list | tuple | set | frozenset | deque):
        return _items.rebuilt(value, [inner(item) for item in _items.items(value)])
    if is_array(value) and value.dtype.kind in "iuUO" and value.size:
        labels = [inner(item) for item in value.ravel().tolist()]
        dtype = object if value.dtype.kind == "O" else None
        return sys.modules["numpy"].array(labels, dtype).reshape(value.shape)
    if is_a(value, "pandas", "Series"):
        twin = value.map(inner)
        return twin if is_input else twin.rename(index=inner)
    if is_a(value, "pandas", "DataFrame"):
        twin = value.apply(lambda column: column.map(inner))
        return twin if is_input else twin.rename(index=inner, columns=inner)
    if is_a(value, "networkx", "Graph"):
        graph = type(value)(**value.graph)
        graph.add_nodes_from((inner(node), data) for node, data in value.nodes(data=True))
        keys = {"keys": True} if value.is_multigraph() else {}
        graph.add_edges_from(
            (inner(u), inner(v), *rest) for u, v, *rest in value.edges(data=True, **keys)
        )
        return graph
    return value


def _in_label_order(output: Any) -> Any:
    """pandas sorts groups by label, so their order follows the names."""
    with suppress(TypeError):
        if _items.is_table(output):
            output = output.sort_index(kind="stable")
            return output.sort_index(axis=1, kind="stable") if output.ndim > 1 else output
    return output
