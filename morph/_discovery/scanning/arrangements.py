"""Conjectures on what the order and the choice of items do to a result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.conjectures import (
    NEARLY_ALWAYS,
    Argument,
    Data,
    by_chance,
    conjecture,
    followed,
    is_number,
    is_numbers,
    is_rows,
)

_TURNS = {
    "permute, axis=1": ("Moving the first column of {} to its end", "numpy.roll({}, -1, axis=1)"),
    "flip": ("Mirroring {}", "numpy.fliplr({})"),
    "rotate": ("Turning {}", "numpy.rot90({})"),
}


def order_laws(lists: Sequence[Argument], result: Data) -> Iterator[Law]:
    """Yield the conjectures that give the items of equally long lists another order, in step."""
    items, output = lists[0].value, result.value
    backwards = ["{}[::-1]"] * len(lists)
    is_list = type(output) is list
    # A list that reads the same backwards cannot tell the first two relations apart.
    if not is_list or output != output[::-1]:
        what = "Reversing {} usually changes nothing"
        yield conjecture("reverse", lists, what, followed(backwards))
    # Which items are kept, repeated or parted often depends on their places.
    picks_items = is_list and len(output) != len(items) and all(item in items for item in output)
    if is_list and output != output[::-1] and not picks_items:
        what = "Reversing {} usually reverses the result"
        law = conjecture("reverse, output=alike", lists, what, followed(backwards, "<call>[::-1]"))
        yield law if is_numbers(output) else by_chance(law)
    if len(items) < 3:
        return
    moved = [argument.joined("{0}[1:]", "{0}[:1]") for argument in lists]
    what = "Moving the first item of {} to its end usually "
    law = conjecture("permute", lists, f"{what}changes nothing", followed(moved))
    yield law if is_number(output) else by_chance(law)
    if is_list and len(output) == len(items):
        code = "before = <call>\n" + followed(moved, "[*before[1:], before[0]]")
        yield by_chance(conjecture("permute, output=alike", lists, f"{what}moves its result", code))


def grid_laws(grid: Argument, result: Data) -> Iterator[Law]:
    """Yield the conjectures on an array with rows and columns, such as an image."""
    for relation, (what, change) in _TURNS.items():
        yield conjecture(relation, [grid], f"{what} usually changes nothing", followed([change]))
        if result.is_array and is_rows(result.value) and "," not in relation:
            code = followed([change], change.format("<call>"))
            what += " usually does the same to the result"
            yield conjecture(f"{relation}, output=alike", [grid], what, code)


def part_laws(argument: Argument, result: Data) -> Iterator[Law]:
    """Yield the conjectures that take items away from a list, or add some."""
    items, output = argument.value, result.value

    def law(relation: str, what: str, code: str, usual: float = NEARLY_ALWAYS) -> Law:
        start = "items = <A>\n" + ("" if "before" in code else "expected = <call:items>\n")
        return conjecture(relation, [argument], what, start + code, usual)

    if len(items) < 3:
        return
    parts = "parts = <call:items[:2]>, <call:items[2:]>\nactual = "
    splits = "The results for two parts of {} usually give that for the whole"
    fewer = "before = <call:items>\nactual = <call:items[1:]>\nexpected = "
    twice = law(
        "repeat",
        "Giving the items of {} twice usually changes nothing",
        f"actual = <call:{argument.joined('items', 'items')}>",
    )
    yield twice if is_number(output) else by_chance(twice)
    if is_number(output):
        yield law("split", splits, f"{parts}parts[0] + parts[1]")
        for merge in ("max", "min"):
            yield law(f"split, merge={merge}", splits, f"{parts}{merge}(parts)")
        what = "Fewer items in {} usually give no larger result"
        yield by_chance(law("subset", what, f"{fewer}min(actual, before)"))
        # A zero seldom changes which item is picked, but may rightly do so.
        if is_numbers(items):
            what = "A zero more in {} usually changes nothing"
            padded = law("insert", what, f"actual = <call:{argument.joined('items', '[0]')}>")
            yield by_chance(padded) if output in items else padded
    elif type(output) is list:
        yield law("split", splits, parts + result.joined("parts[0]", "parts[1]"))
        what = "Fewer items in {} usually give a part of the result"
        yield by_chance(law("subset", what, f"{fewer}[x for x in actual if x in before]"))
        if is_rows(output) == is_rows(items):
            what = "The result for some items can usually stand in for them"
            both = argument.joined("items[:1]", "part")
            yield law("in_parts", what, f"part = <call:items[1:]>\nactual = <call:{both}>", usual=0)


def weight_laws(data: Argument, weights: Argument) -> Iterator[Law]:
    """Yield that an item of a whole weight counts as so many items."""
    counts = weights.value
    if all(type(count) is int and 0 <= count <= 20 for count in counts) and any(counts):
        ones, repeats = "[1] * sum(A)", "[x for x, n in zip(B, A) for _ in range(n)]"
        if data.is_array:
            ones, repeats = "numpy.ones(sum(A), int)", "numpy.repeat(B, A, axis=0)"
        what = f"Repeating the items of `{data.name}` usually does as `{weights.name}` does"
        yield conjecture("weights", [weights, data], what, followed([ones, repeats]))
