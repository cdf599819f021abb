"""Relations that add, drop, repeat or divide the items of an argument."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any

from hypothesis import strategies as st

from morph import Case, Comparison, Relation, Run, comparators
from morph.extend import Comparator, Skip, values
from morph.extend.options import comparator, function, whole_number
from morph.extend.text import name_of
from morph.extend.values import are_equal, as_array, from_array, from_items, is_a
from morph.relations import _items, _numbers, _outputs
from morph.relations._calls import as_strategy
from morph.relations._expectation import (
    CLOSE,
    Expectation,
    Output,
    WrongShape,
    argument_names,
    call_text,
    expected_output,
    of_output,
)
from morph.relations._order import SEEDS, changed
from morph.relations._rounding import relation

_MOST_SINGLES = 4
_MOST_REPEATED = 1_000_000


def insert(
    argument: str, items: Any, /, *, axis: int = 0, by: Comparator | None = None
) -> Relation:
    """Items from this strategy or list are irrelevant: adding some anywhere changes nothing."""
    names = argument_names("insert", [argument])
    whole_number("insert", "axis", axis)

    def follow(source: Run, added: list[Any], places: int) -> Case:
        value, random = source[argument], Random(places)
        count = _items.common_size(source, names, axis)
        if isinstance(value, Mapping):
            added = [(key, item) for key, item in added if key not in value]
        if not added:
            raise Skip("every key to add was there already")
        both = _items.joined([value, *(_single(value, item, axis) for item in added)], axis)
        order = list(range(count))
        at = 0
        for place in range(count, _items.size(both, axis)):
            # The characters of one string stay together.
            is_joined = isinstance(value, str | bytes) and place > count
            at = at + 1 if is_joined else random.randint(0, len(order))
            order.insert(at, place)
        return changed(source, {argument: _items.renumbered(_items.take(both, order, axis), value)})

    draw = {
        "added": st.lists(as_strategy("insert", items), min_size=1, max_size=3),
        "places": SEEDS,
    }
    expect = Expectation(names=names, by=comparator("insert", by))
    return relation(call_text("insert", names, axis=axis), follow, expect, draw)


def subset(*arguments: str, axis: int = 0, by: Comparator | None = None) -> Relation:
    """With some items left out, the output is a subset of what it was or, if a number, no larger.

    `by` gets the output for all items, then the one for fewer. At least one item stays.
    """
    names = argument_names("subset", arguments)
    whole_number("subset", "axis", axis)

    def follow(source: Run, choice: int) -> Case:
        count, random = _at_least(2, source, names, axis), Random(choice)
        kept = sorted(
            random.sample(range(count), random.choice([count, random.randint(2, count)]) - 1)
        )
        return _with_items(source, names, kept, axis)

    expect = Expectation(
        names=names,
        claim="fewer items should give no more" if by is None else "with fewer items",
        by=comparator("subset", by),
        default=_no_more,
    )
    return relation(call_text("subset", names, axis=axis), follow, expect, {"choice": SEEDS})


def split(
    *arguments: str,
    merge: Callable[[Any, Any], Any] | None = None,
    axis: int = 0,
    by: Comparator | None = None,
) -> Relation:
    """Cut in two, the arguments give two outputs that `merge` makes into the whole's output.

    By default, numbers are added, sets united, and sequences and arrays joined.
    """
    names = argument_names("split", arguments)
    whole_number("split", "axis", axis)
    if merge is not None:
        function("split", "merge", merge)

    def follow(source: Run, cut: int) -> list[Case]:
        count = _at_least(2, source, names, axis)
        at = 1 + cut % (count - 1)
        return [_with_items(source, names, part, axis) for part in (range(at), range(at, count))]

    def sides(runs: Sequence[Run], _: Mapping[str, Any]) -> tuple[Any, Any]:
        whole, first, second = (run.output for run in runs)
        if merge is not None:
            return whole, merge(first, second)
        together = functools.partial(_together, runs[0][names[0]], axis)
        return whole, _outputs.expected(together, whole, first, second)

    expect = Expectation(
        names=names,
        sides=sides,
        claim=f"the output should be those of its two parts, {_merged(merge)}",
        by=comparator("split", by),
    )
    name = call_text("split", names, merge=merge, axis=axis)
    return relation(name, follow, expect, {"cut": SEEDS})


def batch(*arguments: str, axis: int = 0, by: Comparator | None = None) -> Relation:
    """An item gets the same output in a batch of its own as among the others."""
    names = argument_names("batch", arguments)
    whole_number("batch", "axis", axis)

    def chosen(source: Run, choice: int) -> list[int]:
        count = _at_least(2, source, names, axis)
        inner = Random(choice).sample(range(1, count - 1), min(count, _MOST_SINGLES) - 2)
        return [0, *sorted(inner), count - 1]

    def follow(source: Run, choice: int) -> list[Case]:
        return [_with_items(source, names, [at], axis) for at in chosen(source, choice)]

    def sides(runs: Sequence[Run], drawn: Mapping[str, Any]) -> tuple[Any, Any]:
        whole, *singles = (run.output for run in runs)
        count = _items.common_size(runs[0], names, axis)

        def item(at: int, alone: Any, output: Any) -> Any:
            along = _items.axis_of(output, runs[0][names[0]], axis)
            _outputs.counted(output, along, count)
            return _items.renumbered(_items.take(output, [at], along), alone)

        alone = {
            at: _items.renumbered(single, whole)
            for at, single in zip(chosen(runs[0], drawn["choice"]), singles, strict=True)
        }
        among = {
            at: _outputs.expected(functools.partial(item, at), output, whole)
            for at, output in alone.items()
        }
        return among, alone

    expect = Expectation(
        names=names,
        sides=sides,
        claim="each item should give the same output in the batch as alone",
        by=comparator("batch", by),
    )
    return relation(call_text("batch", names, axis=axis), follow, expect, {"choice": SEEDS})


def repeat(
    *arguments: str, axis: int = 0, output: Output = "same", by: Comparator | None = None
) -> Relation:
    """Giving all the items twice leaves the output as it is or, with "alike", gives it twice."""
    names = argument_names("repeat", arguments)
    whole_number("repeat", "axis", axis)

    def twice(value: Any, along: int) -> Any:
        places = [*range(_items.size(value, along))] * 2
        return _items.renumbered(_items.take(value, places, along), value)

    def follow(source: Run) -> Case:
        _at_least(1, source, names, axis)
        return changed(source, {name: twice(source[name], axis) for name in names})

    def alike(runs: Sequence[Run], _: Mapping[str, Any]) -> tuple[Any, Any]:
        def doubled(actual: Any, output: Any) -> Any:
            with of_output():
                both = twice(output, _items.axis_of(output, runs[0][names[0]], axis))
            return _items.numbered_as(both, actual, runs[0][names[0]])

        return _outputs.expected(doubled, runs[1].output, runs[0].output), runs[1].output

    parts = expected_output("repeat", output, alike, "twice over")
    expect = Expectation(names=names, by=comparator("repeat", by), **parts)
    return relation(call_text("repeat", names, axis=axis, output=output), follow, expect)


def weights(argument: str, /, *data: str, by: Comparator | None = None) -> Relation:
    """A whole weight of k, in the first argument, is as good as k copies of that row of `data`."""
    names = argument_names("weights", [argument, *data], least=2)

    def follow(source: Run) -> Case:
        count = _items.common_size(source, names, 0)
        given = _numbers.flat(source[argument])
        if len(given) != count or not all(
            0 <= number <= _MOST_REPEATED and number % 1 == 0 for number in given
        ):
            raise Skip("the weights are not whole numbers of at least 0")
        if not 0 < sum(given) <= _MOST_REPEATED:
            raise Skip(f"the weights do not add up to between 1 and {_MOST_REPEATED:,}")
        places = [at for at, weight in enumerate(given) for _ in range(int(weight))]
        rows = {n: _items.renumbered(_items.take(source[n], places), source[n]) for n in names}
        rows[argument] = _numbers.mapped(rows[argument], lambda leaf: leaf * 0 + 1)
        return changed(source, rows)

    expect = Expectation(
        names=names,
        claim="repeating rows should do what weighting them does",
        by=comparator("weights", by),
    )
    return relation(call_text("weights", names), follow, expect)


def _at_least(least: int, source: Run, names: Sequence[str], axis: int) -> int:
    count = _items.common_size(source, names, axis)
    if count < least:
        raise Skip(f"{names[0]} has too few items")
    return count


def _with_items(source: Run, names: Sequence[str], places: Sequence[int], axis: int) -> Case:
    return source.but(**{name: _items.take(source[name], places, axis) for name in names})


def _together(given: Any, axis: int, whole: Any, first: Any, second: Any) -> Any:
    """Return the outputs for two parts of the given argument, added up or joined."""
    try:
        if is_a(first, "collections", "Counter") or not _items.is_collection(first):
            return operator.add(*(_unbounded(term) for term in (first, second)))
        both = _items.joined([first, second], _items.axis_of(first, given, axis))
    except Exception as error:
        if type(whole) is type(first) is type(second) and not _items.is_collection(first):
            raise Skip(f"outputs of type {type(first).__name__} need a `merge`") from None
        raise WrongShape(f"those of the parts cannot be put together: {error}") from None
    return _items.renumbered(both, whole)


def _unbounded(output: Any) -> Any:
    return output.item() if is_a(output, "numpy", "integer") else output


def _merged(merge: Any) -> str:
    return "put together" if merge is None else f"merged by {name_of(merge)}"


def _single(like: Any, item: Any, axis: int) -> Any:
    """A collection like this one that holds just the item, which may be a row or a fill value."""
    if isinstance(like, str | bytes):
        return item
    if (array := as_array(like)) is not None:
        import numpy as np

        shape = list(array.shape)
        shape[axis] = 1
        row = np.array(item, array.dtype if array.dtype.names else None)
        row = np.expand_dims(row, axis) if row.ndim else row
        with np.errstate(all="ignore"):
            cast = row.astype(array.dtype)
        return from_array(like, np.broadcast_to(cast if are_equal(row, cast) else row, shape))
    if _items.is_shaped(like) and type(item) is type(like):
        return item
    if axis % len(values.shape(like)) or (axis and not _items.is_shaped(like)):
        raise Skip(f"items cannot be added to a {type(like).__name__} along axis {axis}")
    return (
        from_items(like, [item])
        if _items.is_shaped(like)
        else {item[0]: item[1]}
        if isinstance(like, Mapping)
        else [item]
    )


def _no_more(whole: Any, part: Any) -> Comparison:
    if _items.is_collection(whole) and _items.is_collection(part):
        return comparators.superset(CLOSE)(whole, part)
    return comparators.descending()(whole, part)
