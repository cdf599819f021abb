"""Relations that keep the values and change how they are stored."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import Any

from morph import Case, Relation, Run, UsageError
from morph.extend import Comparator, Skip
from morph.extend.options import comparator, function
from morph.extend.text import describe, name_of
from morph.extend.values import are_equal, as_array, is_table, layouts, parts, replaced
from morph.relations import _items, _numbers
from morph.relations._arguments import Columns, checked_columns, refusal
from morph.relations._expectation import Expectation, argument_names, call_text
from morph.relations._order import SEEDS
from morph.relations._rounding import relation

_WIDER = {
    "i": ("float64", "int64"),
    "u": ("float64", "int64"),
    "f": ("float64",),
    "c": ("complex128",),
}


def dtype(
    *arguments: str, to: Any = None, columns: Columns = None, by: Comparator | None = None
) -> Relation:
    """The same numbers in a wider type give the same output. Only exact casts are made.

    Integers become float64 or int64, and narrow floats float64. `to` names other dtypes.
    """
    import numpy as np

    names = argument_names("dtype", arguments)
    picked = checked_columns("dtype", columns)
    try:
        wanted = [np.dtype(target) for target in (to if isinstance(to, list | tuple) else [to])]
    except TypeError:
        wanted = []
    if to is not None and (not wanted or any(target.kind not in _WIDER for target in wanted)):
        raise UsageError(f'dtype(to=...) takes numeric dtypes, such as "int8", not {describe(to)}.')

    def follow(source: Run, choice: int) -> Case:
        casts = []

        def cast(leaf: Any) -> Any:
            if not _numbers.is_numpy(leaf):
                return leaf
            targets = _WIDER[leaf.dtype.kind] if to is None else wanted
            twins = [twin for target in targets if (twin := _exact_cast(leaf, target)) is not None]
            casts.append(bool(twins))
            return twins[choice % len(twins)] if twins else leaf

        given = _numbers.numeric(source, names, picked)
        changes = _numbers.mapped(given, cast)
        if not casts and 0 < _numbers.largest(changes) < _numbers.LAST_EXACT_FLOAT:
            casts += map(_numbers.is_integer, _numbers.leaves(changes))
            changes = _numbers.mapped(changes, _numbers.as_float)
        # A library may lack the wider type, as JAX does, and so change nothing or round.
        dtypes = [
            [getattr(n, "dtype", type(n)) for n in _numbers.leaves(inputs)]
            for inputs in (given, changes)
        ]
        if not any(casts) or dtypes[0] == dtypes[1] or not are_equal(given, changes):
            hint = ", so name narrower ones with to=" if to is None else ""
            raise Skip(f"no {'wider ' * (to is None)}type holds the numbers exactly{hint}")
        return source.but(**changes)

    expect = Expectation(names=names, columns=picked, by=comparator("dtype", by))
    name = call_text(
        "dtype", names, to=None if to is None else "/".join(map(str, wanted)), columns=picked
    )
    return relation(name, follow, expect, {"choice": SEEDS})


def layout(*arguments: str, by: Comparator | None = None) -> Relation:
    """An equal value with other storage or another history gives the same output.

    An array or a tensor gets other strides. A table is sliced at an offset, cut into chunks or
    flagged as sorted. A graph has its nodes and edges added in another order.
    """
    names = argument_names("layout", arguments)

    def follow(source: Run, choice: int) -> Case:
        random = Random(choice)
        for name in names:
            if not _items.is_shaped(source[name]) and not _holds_shaped(source[name]):
                raise refusal(
                    name, source[name], "is not a numpy array and holds no array, table or graph"
                )
        changes = {name: _laid_out(source[name], random) for name in names}
        if all(value is source[name] for name, value in changes.items()):
            raise Skip("the value has only one layout")
        return source.but(**changes)

    expect = Expectation(names=names, by=comparator("layout", by))
    return relation(call_text("layout", names), follow, expect, {"choice": SEEDS})


def convert(
    argument: str, /, *converters: Callable[[Any], Any], by: Comparator | None = None
) -> Relation:
    """Another representation of this argument, such as a tuple or a sparse array, changes nothing.

    Each converter takes the argument and returns it in another form.
    """
    names = argument_names("convert", [argument])
    for converter in converters or [None]:
        function("convert", "each argument after the first", converter)

    def follow(source: Run, choice: int) -> Case:
        return source.but(**{argument: converters[choice % len(converters)](source[argument])})

    expect = Expectation(names=names, by=comparator("convert", by))
    name = call_text("convert", [argument, *map(name_of, converters)])
    return relation(name, follow, expect, {"choice": SEEDS})


def _exact_cast(leaf: Any, target: Any) -> Any:
    import numpy as np

    if leaf.dtype == target or (leaf.dtype.kind == "c" and np.dtype(target).kind != "c"):
        return None
    with np.errstate(all="ignore"):
        twin = leaf.astype(target)
    return twin if are_equal(leaf, twin) else None


def _holds_shaped(value: Any) -> bool:
    return any(
        _items.is_shaped(part) or _holds_shaped(part) for part in (parts(value) or {}).values()
    )


def _laid_out(value: Any, random: Random) -> Any:
    """Return another layout of the value, or of all that it holds, or else the value itself."""
    if others := layouts(value, random):
        return random.choice(others)
    if as_array(value) is not None or is_table(value):
        return value
    inner = parts(value) or {}
    changes = {label: _laid_out(part, random) for label, part in inner.items()}
    return replaced(
        value, {label: new for label, new in changes.items() if new is not inner[label]}
    )
