"""Reduce a whole field to the values that every mesh of a ladder has."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from morph import UsageError
from morph.extend.text import describe
from morph.numerics._meshes import Array

# How many more values than cells an axis has.
_SURPLUS = {"nodes": 1, "interior": -1, "periodic": 0, "cells": 0}


def shared_nodes(
    field: ArrayLike,
    cells: int = 4,
    *,
    layout: Literal["nodes", "interior", "periodic", "cells"] = "nodes",
    axes: Sequence[int] | None = None,
) -> Array:
    """A field on a uniform mesh, as a mesh of `cells` cells a side would hold it.

    layout: what an axis of n cells holds. "nodes" are n + 1 values, "interior" leaves out both
        ends, and "periodic" the last. "cells" are n means, which are averaged in blocks.
    axes: those that the mesh spans. By default, all.
    """
    if layout not in _SURPLUS:
        raise UsageError(f"shared_nodes(layout={describe(layout)}) is none of {list(_SURPLUS)}.")
    least = 2 if layout == "interior" else 1
    if not isinstance(cells, Integral) or cells < least:
        raise UsageError(f"shared_nodes(cells={describe(cells)}) must be {least} or more.")
    values = np.asarray(field)
    for axis in range(values.ndim) if axes is None else axes:
        length = values.shape[axis]
        stride, rest = divmod(length - _SURPLUS[layout], cells)
        if rest or stride < 1:
            raise UsageError(
                f"axis {axis} of the field has {length:,} values, which with layout={layout!r} "
                f"means {length - _SURPLUS[layout]:,} cells, not a multiple of {cells}. Give "
                "shared_nodes() the coarsest mesh's cells=, and the field's layout= and axes=."
            )
        along = np.moveaxis(values, axis, 0)
        if layout == "cells":
            along = along.reshape(cells, stride, *along.shape[1:]).mean(axis=1)
        else:
            along = along[stride - 1 if layout == "interior" else 0 :: stride]
        values = np.moveaxis(along, 0, axis)
    return values.copy()
