"""Move the numbers inside a value a little, and say whether arithmetic on them is exact."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from morph.relations import _numbers
from morph.relations._arguments import Selection

# By the bytes in a float: numbers of so many bits have exact sums and products.
_EXACT_BITS = {2: 5, 4: 12, 8: 26}
_WRITTEN_DIGITS = 6


def as_vector(value: Any) -> tuple[Any, Any]:
    """Return every number inside a value as one array, and which of them are floats."""
    import numpy as np

    leaves = _numbers.leaves(value)
    if all(type(leaf) is float for leaf in leaves):
        return np.array(leaves, float), np.ones(len(leaves), bool)
    parts = [
        np.ravel(np.ma.filled(leaf, 0) if _numbers.is_numpy(leaf) else complex(leaf))
        for leaf in leaves
    ]
    kinds = [_numbers.is_float(leaf) for leaf in leaves]
    return np.concatenate(parts).astype(complex), np.repeat(kinds, [part.size for part in parts])


def sizes(value: Any) -> Any:
    """Return the distinct sizes of the finite real and imaginary parts that are not zero."""
    import numpy as np

    numbers = as_vector(value)[0]
    found = np.unique(np.abs([numbers.real, numbers.imag]))
    return found[(found > 0) & (found < math.inf)]


def is_exact(value: Any, width: int) -> bool:
    """Return whether the numbers are so short, like 50.0 and 0.5, that no sum or product rounds."""
    found = sizes(value)
    return not found.size or not (found % _grid(found[-1], width)).any()


def is_as_written(values: Sequence[Any]) -> bool:
    """Return whether each value has one float at most, and all the same short one, such as 4.99."""
    floats = [numbers[are_floats] for numbers, are_floats in map(as_vector, values)]
    found = sizes(floats)
    is_lone = found.size == 1 and all(numbers.size <= 1 for numbers in floats)
    return bool(is_lone and float(f"{found[0]:.{_WRITTEN_DIGITS}g}") == found[0])


def is_whole(value: Any, width: int) -> bool:
    """Return whether the numbers are whole, and small enough that their sums are exact."""
    found = sizes(value)
    return not (found % 1).any() and bool(found.max(initial=0) < 2 ** (1.5 * _EXACT_BITS[width]))


def are_widened(value: Any) -> bool:
    """Return whether a value's floats look like float32 results that were made into doubles."""
    import numpy as np

    found = sizes(value)
    with np.errstate(over="ignore"):
        is_single = (found.astype(np.float32) == found).all()
    return bool(is_single and found.size > 1 and (found % 1).any() and not is_exact(value, 4))


def is_small(value: Any, width: int) -> bool:
    return bool(sizes(value).max(initial=0) < 2 ** _EXACT_BITS[width])


def made_exact(value: Any, width: int) -> Any:
    """Return the value with its floats rounded until `is_exact` is true of them."""
    grid = 4 * _grid(sizes(value).max(initial=0), width)
    return _changed_floats(value, lambda number: (number / grid + 0.5) // 1 * grid)


def nudged(value: Any, step: float, seed: int, *, floor: float, keeps_ties: bool) -> Any:
    """Return the value with each float moved by 1 to 8 times `step` times its size or `floor`."""
    import numpy as np

    random, generator = Random(seed), np.random.default_rng(seed)
    multiplier = random.random()

    def nudge(number: Any) -> Any:
        is_plain = type(number) is float
        if keeps_ties:
            mantissa, exponent = math.frexp(number) if is_plain else np.frexp(number)
            share = (mantissa * 2.0**53 % 1_000_003 + exponent) * multiplier % 1
        else:
            share = random.random() if is_plain else generator.random(np.shape(number))
        size = max(abs(number), floor) if is_plain else np.maximum(abs(number), floor)
        return number + step * size * (14 * share - 8 + 2 * (share >= 0.5))

    return _changed_floats(value, nudge)


def within(value: Any, *, low: float, high: float, step: float, seed: int) -> Any:
    """Return the value with the size of each float but zero brought between two bounds, nudged."""
    import numpy as np

    def bounded(number: Any) -> Any:
        mantissa, size = np.abs(np.frexp(number)[0]), np.abs(number)
        size = np.where(size < low, low * (1 + mantissa), size)
        size = np.where(size > high, high * (1 + mantissa) / 2, size)
        return np.sign(number) * size if np.ndim(number) else float(np.sign(number) * size)

    return nudged(_changed_floats(value, bounded), step, seed, floor=0, keeps_ties=False)


def with_floats(given: dict[str, Any]) -> dict[str, Any]:
    """Return arguments that can be nudged: if they hold no float, integers become floats.

    An integer argument beside a collection is taken for a count, and stays as it is.
    """
    if _numbers.has_floats(given):
        return given
    if isinstance(given, Selection):
        return _numbers.mapped(given, _numbers.as_float)  # type: ignore[no-any-return]
    data = {name: value for name, value in given.items() if not isinstance(value, int)}
    data = data if _numbers.leaves(data) else given
    return {**given, **_numbers.mapped(data, _numbers.as_float)}


def _grid(largest: float, width: int) -> float:
    return math.ldexp(1, max(math.frexp(largest)[1] - _EXACT_BITS[width], -1074))


def _changed_floats(value: Any, change: Callable[[Any], Any]) -> Any:
    """Apply `change`, which takes a float or an array of doubles, to the finite floats."""
    import numpy as np

    def changed_part(part: Any) -> Any:
        wide = np.asarray(part, float)
        return np.where(np.isfinite(wide), change(wide), wide)

    def changed(leaf: Any) -> Any:
        if not _numbers.is_float(leaf):
            return leaf
        if type(leaf) is float:
            return change(leaf) if math.isfinite(leaf) else leaf
        if type(leaf) is complex:
            return complex(changed(leaf.real), changed(leaf.imag))
        twin = np.array(leaf, subok=True)
        plain = twin.view(np.ndarray)
        for part in (plain.real, plain.imag) if plain.dtype.kind == "c" else (plain,):
            part[...] = changed_part(part)
        return twin[()]

    with np.errstate(all="ignore"):
        return _numbers.mapped(value, changed)
