"""Relations that reorder items or arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from hypothesis import strategies as st

from morph import Case, Relation, Run
from morph.extend import Comparator, Skip
from morph.extend.options import comparator, whole_number
from morph.extend.values import are_equal, fingerprint, is_a
from morph.relations import _items, _outputs
from morph.relations._expectation import (
    Expectation,
    Output,
    argument_names,
    call_text,
    expected_output,
)
from morph.relations._rounding import relation

# A choice that fits inputs of any size, so that it survives their shrinking and suits a chain.
SEEDS = st.integers(0, 2**16 - 1)


def permute(
    *arguments: str, axis: int = 0, output: Output = "same", by: Comparator | None = None
) -> Relation:
    """Reordering the items of the arguments, all in step, leaves the output as it is.

    With `output="alike"`, the output's items are reordered in the same way.
    """
    return _reordering("permute", "reordered alike", arguments, axis, output, by)


def reverse(
    *arguments: str, axis: int = 0, output: Output = "same", by: Comparator | None = None
) -> Relation:
    """Reversing the arguments leaves the output as it is or, with "alike", reverses it."""
    return _reordering("reverse", "reversed", arguments, axis, output, by)


def swap(
    *arguments: str | Sequence[str], output: Output = "same", by: Comparator | None = None
) -> Relation:
    """Exchanging arguments leaves the output as it is, or changes it by the function `output`.

    Of several names, each gets the value of the next, and the last that of the first.
    Several such cycles can turn at once: `swap(("top", "left"), ("bottom", "right"))`.
    """
    is_grouped = bool(arguments) and all(
        isinstance(argument, tuple | list) for argument in arguments
    )
    groups: Sequence[Any] = arguments if is_grouped else [arguments]
    cycles = [argument_names("swap", group, least=2) for group in groups]
    names = argument_names("swap", [name for cycle in cycles for name in cycle])
    donors = {
        name: cycle[(at + 1) % len(cycle)] for cycle in cycles for at, name in enumerate(cycle)
    }

    def follow(source: Run) -> Case:
        return changed(source, {name: source[donor] for name, donor in donors.items()})

    shown = [f"({', '.join(cycle)})" for cycle in cycles] if is_grouped else names
    expect = Expectation(names=names, by=comparator("swap", by), **expected_output("swap", output))
    return relation(call_text("swap", shown, output=output), follow, expect)


def changed(source: Run, changes: Mapping[str, Any]) -> Case:
    """The follow-up with these changes. One that repeats its source checks nothing."""
    if all(is_same(source[name], value) for name, value in changes.items()):
        raise Skip(f"{' and '.join(changes)} would not change")
    return source.but(**changes)


def is_same(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        first, second = list(first.items()), list(second.items())
    elif all(is_a(graph, "networkx", "Graph") for graph in (first, second)):
        first, second = (
            [graph, list(graph), [*map(list, graph.adj.values())]] for graph in (first, second)
        )
    try:
        return are_equal(first, second)
    except TypeError:  # objects that hide their state
        mark = fingerprint(first)
        return mark is not None and mark == fingerprint(second)


def _reordering(
    factory: str, done: str, arguments: Sequence[str], axis: int, output: Output, by: Any
) -> Relation:
    names = argument_names(factory, arguments)
    whole_number(factory, "axis", axis)

    def order(source: Run, drawn: Mapping[str, Any]) -> list[int]:
        if any(isinstance(source[name], set | frozenset) for name in names):
            raise Skip("a set has no order")
        count = _items.common_size(source, names, axis)
        if not drawn:
            return list(reversed(range(count)))
        places = _shuffled(count, drawn["shuffle"], source[names[0]] if axis == 0 else None)
        if all(is_same(source[n], _items.take(source[n], places, axis)) for n in names):
            return [*places[1:], *places[:1]]  # this differs unless all items are equal
        return places

    def follow(source: Run, **drawn: Any) -> Case:
        places = order(source, drawn)
        return changed(source, {name: _items.take(source[name], places, axis) for name in names})

    def alike(runs: Sequence[Run], drawn: Mapping[str, Any]) -> tuple[Any, Any]:
        places = order(runs[0], drawn)

        def reordered(actual: Any, output: Any) -> Any:
            along = _items.axis_of(output, runs[0][names[0]], axis)
            # An output of any length can be reversed, but reversing keys would check no column.
            is_free = not drawn and _column_length(output) != len(places)
            count = _outputs.counted(output, along, None if is_free else len(places))
            moved = _items.take(output, places if drawn else range(count)[::-1], along)
            return _items.renumbered(moved, actual)

        return _outputs.expected(reordered, runs[-1].output, runs[0].output), runs[-1].output

    def remarks(source: Run) -> list[str]:
        return [
            f"{name} is a mapping, so its keys were reordered and not the rows of its values. "
            "To reorder those, pass the values as arguments of their own."
            for name in names
            if _column_length(source[name]) and all(map(_items.is_shaped, source[name].values()))
        ]

    expected = expected_output(factory, output, alike, done)
    expect = Expectation(names=names, by=comparator(factory, by), remarks=remarks, **expected)
    draw = {"shuffle": SEEDS} if factory == "permute" else None
    return relation(call_text(factory, names, axis=axis, output=output), follow, expect, draw)


def _column_length(value: Any) -> int | None:
    """Return the length that all the arrays or lists in a mapping share, if they do."""
    if not isinstance(value, Mapping) or is_a(value, "xarray", "Dataset"):
        return None
    lengths = {
        _items.size(column)
        if isinstance(column, list) or _items.is_shaped(column)
        else _column_length(column)
        for column in value.values()
    }
    return lengths.pop() if len(lengths) == 1 else None


def _shuffled(count: int, seed: int, value: Any) -> list[int]:
    """Mostly a random order. Some seeds give those that code is apt to treat apart."""
    places = list(range(count))
    if seed % 16 == 0:
        return places[::-1]
    if seed % 16 == 1:
        return [*places[1:], *places[:1]]
    if seed % 16 == 2 and isinstance(value, list | tuple | str):
        with suppress(TypeError, ValueError, ArithmeticError):
            return sorted(places, key=value.__getitem__)
    random = Random(seed)
    return sorted(places, key=lambda _: random.random())  # a shorter input keeps this order
