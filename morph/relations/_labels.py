"""Renaming the labels in an input: nodes, classes, keys."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from random import Random
from typing import Any

from morph import Case, Relation, Run
from morph.extend import Comparator, Skip
from morph.extend.options import comparator
from morph.extend.values import from_items, is_a, is_array, mapped, parts, replaced, shape
from morph.relations._arguments import Columns, checked_columns, refusal, selected
from morph.relations._expectation import Expectation, argument_names, call_text
from morph.relations._order import SEEDS
from morph.relations._rounding import relation

_FIRST = 100_003  # new labels lie far from any count or index, so an output's are recognisable


def relabel(
    *arguments: str, keep_order: bool = False, columns: Columns = None, by: Comparator | None = None
) -> Relation:
    """Renaming the labels renames those in the output, and changes nothing else.

    Labels are the integers and strings in the arguments, a mapping's keys, or a graph's nodes.
    Each use of a new name is a new object, equal to the others but not identical.
    With `keep_order`, the new names sort as the old ones do.
    """
    names = argument_names("relabel", arguments)
    picked = checked_columns("relabel", columns)

    def walked(source: Run, rename: Callable[[Any], Any]) -> Any:
        given = selected(source, names, picked)
        if picked is not None:
            return mapped(given, lambda leaf: _walk(leaf, rename, is_input=True))
        for name, value in given.items():
            if not isinstance(value, int | str | None) and not shape(value) and not parts(value):
                raise refusal(name, value, "has no labels")
        return {name: _walk(value, rename, is_input=True) for name, value in given.items()}

    def renaming(source: Run, seed: int) -> dict[Any, Any]:
        seen: dict[Any, Any] = {}
        walked(source, lambda label: seen.setdefault(label, label))
        old = list(seen)
        if not old:
            raise Skip(f"there is no integer or string label in {' or '.join(names)}")
        old.sort(key=lambda label: (isinstance(label, str), label))
        if not keep_order:
            Random(seed).shuffle(old)
        numbered = enumerate(old, start=_FIRST)
        return {label: f"n{n}" if isinstance(label, str) else n for n, label in numbered}

    def follow(source: Run, shuffle: int) -> Case:
        return source.but(**walked(source, _renamer(renaming(source, shuffle))))

    def sides(runs: Sequence[Run], drawn: Mapping[str, Any]) -> tuple[Any, Any]:
        # Backwards, since only the new names can be told from other numbers.
        old = {new: label for label, new in renaming(runs[0], drawn["shuffle"]).items()}
        back = _walk(runs[1].output, _renamer(old), is_input=False)
        return _in_label_order(runs[0].output), _in_label_order(back)

    expect = Expectation(
        names=names,
        sides=sides,
        claim="with the old names put back, the output should be the source's",
        by=comparator("relabel", by),
        rounded=(),
    )
    name = call_text("relabel", names, keep_order=keep_order or None, columns=picked)
    return relation(name, follow, expect, {"shuffle": SEEDS})


def _renamer(new: Mapping[Any, Any]) -> Callable[[Any], Any]:
    def rename(label: Any) -> Any:
        if label not in new:
            return label
        name = new[label]
        return "".join(list(name)) if isinstance(name, str) else int(str(name))

    return rename


def _walk(value: Any, rename: Callable[[Any], Any], *, is_input: bool) -> Any:
    def inner(item: Any) -> Any:
        return _walk(item, rename, is_input=is_input)

    def in_cell(cell: Any) -> Any:
        """Rename within a table's cell, where a dict is a struct and its keys are fields."""
        if isinstance(cell, dict):
            return {field: in_cell(part) for field, part in cell.items()}
        return list(map(in_cell, cell)) if isinstance(cell, list) else inner(cell)

    if is_a(value, "numpy", "integer", "str_"):
        value = value.item()
    if isinstance(value, int | str):
        return value if isinstance(value, bool | Enum) else rename(value)
    if isinstance(value, Mapping) and not is_a(value, "xarray", "Dataset"):
        # In an input, a number beside a key is a count or a weight.
        keep = (int, float) if is_input else ()
        pairs = [(inner(k), v if isinstance(v, keep) else inner(v)) for k, v in value.items()]
        return from_items(value, pairs)
    if is_array(value) and value.dtype.kind in "iuUO":
        return _renamed_array(value, in_cell if is_input else inner)
    if is_a(value, "networkx", "Graph"):
        graph = type(value)(**value.graph)
        graph.add_nodes_from((inner(node), data) for node, data in value.nodes(data=True))
        keys = {"keys": True} if value.is_multigraph() else {}
        graph.add_edges_from(
            (inner(u), inner(v), *rest) for u, v, *rest in value.edges(data=True, **keys)
        )
        return graph
    twin = replaced(value, {label: inner(part) for label, part in (parts(value) or {}).items()})
    if not is_input and is_a(value, "pandas", "Series", "DataFrame"):
        return twin.rename(index=inner, **({"columns": inner} if value.ndim == 2 else {}))
    return twin


def _renamed_array(array: Any, rename: Callable[[Any], Any]) -> Any:
    """Return the array with new labels, in a wider dtype if its own cannot hold them."""
    np = sys.modules["numpy"]
    shown = ~np.ma.getmaskarray(array)
    labels = [rename(label) for label in np.asarray(array)[shown].tolist()]
    if not labels:
        return array
    new = np.fromiter(labels, object) if array.dtype.kind == "O" else np.array(labels)
    fits = array.dtype.kind == "O" or np.array_equal(new.astype(array.dtype), new)
    twin = array.astype(array.dtype if fits else new.dtype)
    twin[shown] = new
    return twin


def _in_label_order(output: Any) -> Any:
    """pandas sorts groups by label, so their order follows the names."""
    with suppress(TypeError):
        if is_a(output, "pandas", "Series", "DataFrame"):
            output = output.sort_index(kind="stable")
            return output.sort_index(axis=1, kind="stable") if output.ndim > 1 else output
    return output
