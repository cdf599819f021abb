"""A ladder of ever finer meshes, and the subject's numbers on each rung."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Integral, Number, Real
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from morph import Case, Comparison, Run, UsageError
from morph.exhibits import Table
from morph.extend import Skip
from morph.extend.options import refusal, whole_number
from morph.extend.text import describe
from morph.extend.values import declared_fields

Array = NDArray[Any]
Cells = Sequence[tuple[int, int]]  # (point, mesh)

MOST_LEVELS = 30
_MOST_POINTS_SHOWN = 12
# The type of a size usually says what it is, but people write dt=1 and n=4.0.
_STEP_NAME = re.compile(r"h|d[txyz]|delta(_?[txyz])?|(time_?)?step|.*(step|mesh)_?size|spacing")
_COUNT_NAME = re.compile(r"[nN]([xyzt]|_.*|um.*)?|.*(steps|cells|intervals|elements)")


def at_least(owner: str, option: str, value: Any, least: float, *, strictly: bool = False) -> float:
    """The option as a float, if it is finite and large enough."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not least <= number < math.inf or (strictly and number == least):
        bound = "above" if strictly else "of at least"
        raise refusal(owner, option, f"a finite number {bound} {least:g}", value)
    return number


@attrs.frozen
class Ladder:
    """Which arguments set the mesh, how to refine them, and what to read from an output."""

    owner: str
    arguments: tuple[str, ...]
    levels: int
    factor: float
    refine: Callable[[Any], Any] | None
    view: Callable[[Any], Any] | None

    def __attrs_post_init__(self) -> None:
        if not self.arguments or not all(isinstance(name, str) for name in self.arguments):
            raise UsageError(
                f'{self.owner}() takes the name of the mesh size, as in {self.owner}("n"), '
                f"but got {describe(self.arguments)}. Options go by keyword."
            )
        whole_number(self.owner, "levels", self.levels, 3, MOST_LEVELS)
        at_least(self.owner, "factor", self.factor, 1, strictly=True)
        for option in ("refine", "view"):
            if (value := getattr(self, option)) is not None and not callable(value):
                raise refusal(self.owner, option, "a function", value)

    def follow(self, source: Run, /) -> list[Case]:
        sizes = {name: self._sizes(name, source[name]) for name in self.arguments}
        return [
            source.but(**{name: sizes[name][level] for name in sizes})
            for level in range(1, self.levels)
        ]

    def _sizes(self, name: str, coarsest: Any) -> list[Any]:
        if self.refine is not None:
            sizes = [coarsest]
            while len(sizes) < self.levels:
                sizes.append(self.refine(sizes[-1]))
            return sizes
        if type(coarsest) in (tuple, list) and coarsest:
            axes = [self._sizes(name, size) for size in coarsest]
            return [type(coarsest)(sizes) for sizes in zip(*axes, strict=True)]
        if not isinstance(coarsest, Real) or isinstance(coarsest, bool):
            raise UsageError(
                f"{self.owner}() needs a count or a step size, but {name} = "
                f"{describe(coarsest, 80)}. Say how to make it finer with refine=."
            )
        size: Any = coarsest
        if not 0 < size < math.inf:
            raise Skip(f"{name} was not a positive size")
        if not _is_count(name, size):
            return [size / self.factor**level for level in range(self.levels)]
        counts = [int(size)]
        while len(counts) < self.levels:
            counts.append(max(round(counts[-1] * self.factor), counts[-1] + 1))
        return counts if isinstance(size, Integral) else [float(count) for count in counts]

    def widths(self, runs: Sequence[Run]) -> list[float]:
        """Each mesh's cell width, relative to the coarsest. Rounded counts make them uneven."""
        name = self.arguments[0]
        if self.refine is None and isinstance(runs[0][name], Integral):
            ratios = [float(run[name] / runs[0][name]) for run in runs]
            return [min(ratio, 1 / ratio) for ratio in ratios]
        return [float(self.factor) ** -level for level in range(len(runs))]

    def size(self, run: Run) -> str:
        sizes = (run[name] for name in self.arguments)
        return ", ".join(f"{s:.4g}" if isinstance(s, float) else describe(s, 20) for s in sizes)

    def mesh(self, runs: Sequence[Run], level: int) -> str:
        return f"G{level + 1} ({', '.join(self.arguments)} = {self.size(runs[level])})"

    def read(self, run: Run) -> list[Array]:
        """The numbers in one output."""
        output = run.output if self.view is None else self.view(run.output)
        try:
            parts = list(_arrays(output))
        except TypeError as error:
            raise UsageError(
                f"{self.owner}() needs numbers, but the output has {error}. "
                "Return the values to compare, or pick them out with view=."
            ) from None
        if not sum(part.size for part in parts):
            raise Skip("the output was empty")
        return parts

    def values(self, runs: Sequence[Run]) -> Array:
        """A row for each mesh and a column for each shared point."""
        outputs = [self.read(run) for run in runs]
        rows = [flat(parts) for parts in outputs]
        for level, row in enumerate(rows):
            if row.size != rows[0].size:
                raise UsageError(
                    f"{self.owner}() needs values at points that all meshes share, but got "
                    f"{rows[0].size:,} on {self.mesh(runs, 0)} and {row.size:,} on "
                    f"{self.mesh(runs, level)}. For a whole field, add view=numerics.shared_nodes."
                )
        return np.stack(rows)

    def table(self, runs: Sequence[Run], values: Array, marked: Cells = ()) -> Table:
        """The values by point and mesh. Of many points, the marked ones come first."""
        count = values.shape[1]
        wanted = dict.fromkeys([point for point, _ in marked])
        wanted |= dict.fromkeys(range(min(count, _MOST_POINTS_SHOWN)))
        points = sorted(list(wanted)[:_MOST_POINTS_SHOWN])
        part = f", {len(points)} of {count:,} points" if len(points) < count else ""
        sizes = "; ".join(map(self.size, runs))
        return Table(
            f"Values by mesh ({', '.join(self.arguments)} = {sizes}{part})",
            ["point", *(f"G{level + 1}" for level in range(len(runs)))],
            [[f"P{point + 1}", *(f"{v:.8g}" for v in values[:, point])] for point in points],
            marked=sorted({(points.index(p), mesh + 1) for p, mesh in marked if p in points}),
        )

    def unless_finite(self, runs: Sequence[Run], values: Array) -> Comparison | None:
        """The failure to report if any value is NaN or infinite."""
        cells = [(int(p), int(mesh)) for mesh, p in np.argwhere(~np.isfinite(values))]
        if not cells:
            return None
        if any(map(_has_nan_or_infinity, runs[0].inputs.values())):
            raise Skip("an input was NaN or infinite")
        point, mesh = cells[0]
        return Comparison(
            False,
            f"P{point + 1} is {values[mesh, point]} on {self.mesh(runs, mesh)}, "
            "and only finite values can converge.",
            exhibits=[self.table(runs, values, cells)],
        )


def flat(parts: Sequence[Array]) -> Array:
    """One vector, in the coarsest float type among the parts, since that sets the rounding."""
    joined = np.concatenate([part.ravel() for part in parts])
    sizes = [np.finfo(part.dtype).bits for part in parts if part.dtype.kind in "fc"]
    if min(sizes, default=64) < 64:
        return joined.astype(np.complex64 if joined.dtype.kind == "c" else np.float32)
    return joined.astype(complex if joined.dtype.kind == "c" else float)


def _is_count(name: str, size: Any) -> bool:
    if isinstance(size, Integral):
        # A whole `mesh_size` is a count of cells more often than a width.
        return not _STEP_NAME.fullmatch(name) or name.startswith("mesh")
    return bool(size == int(size) and _COUNT_NAME.fullmatch(name))


def _arrays(value: Any) -> Iterator[Array]:
    if isinstance(value, Mapping):
        for key in sorted(
            value, key=lambda key: (0, key) if isinstance(key, Real) else (1, str(key))
        ):
            yield from _arrays(value[key])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _arrays(item)
    elif hasattr(value, "__array__"):
        array = np.ma.filled(value, 0) if np.ma.isMaskedArray(value) else np.asarray(value)
        if array.dtype.kind in "biufc":
            yield np.asarray(array)
        elif array.dtype.kind == "O":
            yield from _arrays(array.ravel().tolist())
        else:
            raise TypeError(describe(value, 80))
    elif isinstance(value, Number) or hasattr(value, "__complex__"):
        number = complex(value)
        yield np.asarray(number if number.imag else number.real)
    elif fields := declared_fields(value):
        yield from _arrays(list(fields.values()))
    else:
        raise TypeError(describe(value, 80))


def _has_nan_or_infinity(value: Any) -> bool:
    try:
        return not all(np.isfinite(part).all() for part in _arrays(value))
    except (TypeError, OverflowError):
        return False
