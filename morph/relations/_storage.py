"""Relations that keep the values and change how they are stored."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from morph import Case, Relation, Run, UsageError
from morph.extend import Comparator, Skip
from morph.extend.options import comparator, function
from morph.extend.text import describe, name_of
from morph.extend.values import are_equal, fingerprint, is_array
from morph.relations import _numbers
from morph.relations._expectation import Expectation, argument_names, call_text
from morph.relations._order import SEEDS
from morph.relations._rounding import relation

_WIDER = {
    "i": ("float64", "int64"),
    "u": ("float64", "int64"),
    "f": ("float64",),
    "c": ("complex128",),
}


def dtype(*arguments: str, to: Any = None, by: Comparator | None = None) -> Relation:
    """The same numbers in a wider type give the same output. Only exact casts are made.

    Integers become float64 or int64, and narrow floats float64. `to` names other dtypes.
    """
    import numpy as np

    names = argument_names("dtype", arguments)
    try:
        wanted = [np.dtype(one) for one in (to if isinstance(to, list | tuple) else [to])]
    except TypeError:
        wanted = []
    if to is not None and (not wanted or any(one.kind not in _WIDER for one in wanted)):
        raise UsageError(f'dtype(to=...) takes numeric dtypes, such as "int8", not {describe(to)}.')

    def follow(source: Run, choice: int) -> Case:
        casts = []

        def cast(leaf: Any) -> Any:
            if not _numbers.is_numpy(leaf):
                return leaf
            targets = _WIDER[leaf.dtype.kind] if to is None else wanted
            twins = [twin for one in targets if (twin := _exact_cast(leaf, one)) is not None]
            casts.append(bool(twins))
            return twins[choice % len(twins)] if twins else leaf

        changes = _numbers.mapped({name: source[name] for name in names}, cast)
        if not casts and 0 < _numbers.largest(changes) < _numbers.LAST_EXACT_FLOAT:
            casts += map(_numbers.is_integer, _numbers.leaves(changes))
            changes = _numbers.mapped(changes, _numbers.as_float)
        if not any(casts):
            hint = ", so name narrower ones with to=" if to is None else ""
            raise Skip(f"no {'wider ' * (to is None)}type holds the numbers exactly{hint}")
        return source.but(**changes)

    expect = Expectation(names=names, by=comparator("dtype", by))
    name = call_text("dtype", names, to=None if to is None else "/".join(map(str, wanted)))
    return relation(name, follow, expect, {"choice": SEEDS})


def layout(*arguments: str, by: Comparator | None = None) -> Relation:
    """Equal arrays give the same output in C or Fortran order, strided or stored backwards."""
    names = argument_names("layout", arguments)

    def follow(source: Run, choice: int) -> Case:
        changes = {}
        for name in names:
            if not is_array(value := source[name]):
                raise Skip(f"{name} is not a numpy array")
            others = [one for one in _layouts(value) if fingerprint(one) != fingerprint(value)]
            if others:
                choice, at = divmod(choice, len(others))
                changes[name] = others[at]
        if not changes:
            raise Skip("the array has only one layout")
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


def _layouts(array: Any) -> Sequence[Any]:
    import numpy as np

    if array.size < 2 or type(array) is not np.ndarray or array.dtype.hasobject:
        return []
    # The gaps hold other numbers, so that code which ignores strides reads wrong ones.
    spaced = np.ones((*array.shape[:-1], 2 * array.shape[-1]), array.dtype)[..., ::2]
    spaced[...] = array
    return [
        np.asfortranarray(array),
        spaced,
        np.flip(np.flip(array).copy()),
        np.ascontiguousarray(array),
        np.moveaxis(np.moveaxis(array, 0, -1).copy(), -1, 0),
    ]
