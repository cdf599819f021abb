"""What morph needs to know about one family of values."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any


@dataclass(frozen=True)
class Field:
    """Labels an attribute that a container has beside its items."""

    name: str


class Family:
    """Takes values of one kind apart and rebuilds them. Override what your kind has.

    With `parts` and `replace`, values are compared, and their numbers and text are changed.
    With `shape`, `take` and `join`, their items are reordered, dropped and repeated.
    """

    # How the label of a part is shown in a path.
    _step = ".{}"
    # Whether equal values list their parts in one order.
    _is_ordered = True
    # Whether `==` gives an array, and so says nothing of the whole.
    _is_elementwise = False

    def parts(self, value: Any) -> dict[Any, Any] | None:
        """Return what the value holds, by label, or `None` if it cannot be taken apart."""
        return None

    def replace(self, value: Any, changes: Mapping[Any, Any]) -> Any:
        """Return a new value in which the parts of these labels are replaced."""
        raise NotImplementedError(f"{type(self).__name__} needs a method replace(value, changes).")

    def labels(self, value: Any) -> dict[str, Any]:
        """Return what counts in a comparison but is never changed, such as a unit."""
        return {}

    def shape(self, value: Any) -> tuple[int, ...]:
        """Return the number of items along each axis. A value without items has no axes."""
        return ()

    def take(self, value: Any, places: Sequence[int], axis: int) -> Any:
        """Return a value that has the items at these places, in this order."""
        return self._from_items(value, list(map(self._items(value).__getitem__, places)))

    def join(self, values: Sequence[Any], axis: int) -> Any:
        """Return a value that has the items of all these, one after another."""
        return self._from_items(
            values[0], [item for value in values for item in self._items(value)]
        )

    def layouts(self, value: Any, random: Random) -> list[Any]:
        """Return equal values that are stored otherwise, or that have another history."""
        return []

    def _items(self, value: Any) -> list[Any]:
        return list(value)

    def _from_items(self, like: Any, items: list[Any]) -> Any:
        return type(like)(items)

    def _details(self, value: Any) -> Any:
        """Return plain data on what `equal` overlooks but written code must keep, as a dtype."""
        return None

    def _storage(self, value: Any) -> Any:
        """Return plain data that tells one layout from another."""
        return None

    def _copy(self, value: Any, clone: Callable[[Any], Any]) -> Any:
        """Return a deep copy, or `None` if `copy.deepcopy` makes a good one."""
        return None

    def _code(self, value: Any, writer: Any) -> str | None:
        """Return code that makes the value, with the help of a `code.Writer`."""
        return None


class Block(Family):
    """Arrays of any library, which are read and changed as numpy arrays."""

    _step = ""
    _is_elementwise = True

    def array(self, value: Any) -> Any:
        import numpy as np

        return np.asanyarray(value)

    def from_array(self, like: Any, array: Any) -> Any:
        """Return the array as a value of the same type, device and labels as `like`."""
        return array

    def parts(self, value: Any) -> dict[Any, Any] | None:
        return {"data": self.array(value)}

    def replace(self, value: Any, changes: Mapping[Any, Any]) -> Any:
        return self.from_array(value, changes["data"])

    def shape(self, value: Any) -> tuple[int, ...]:
        return tuple(value.shape)

    def take(self, value: Any, places: Sequence[int], axis: int) -> Any:
        import numpy as np

        return self.from_array(value, self.array(value).take(np.array(places, int), axis))

    def join(self, values: Sequence[Any], axis: int) -> Any:
        import numpy as np

        arrays = [
            self.array(value) if type(value) is type(values[0]) else value for value in values
        ]
        concatenate = np.ma.concatenate if any(map(np.ma.isMA, arrays)) else np.concatenate
        return self.from_array(values[0], concatenate(arrays, axis))

    def _items(self, value: Any) -> list[Any]:
        array = self.array(value)
        is_marked = marked(array, "bfloat16")  # a scalar would lose the mark
        return [array[at, ...] for at in range(len(array))] if is_marked else list(array)

    def _from_items(self, like: Any, items: list[Any]) -> Any:
        import numpy as np

        array = np.array(items)
        with np.errstate(all="ignore"):
            cast = array.astype(self.array(like).dtype)
        is_exact = cast.dtype.kind == "f" or np.array_equal(array, cast)
        return self.from_array(like, cast if is_exact else array)


class Table(Family):
    """Frames and lone columns. The parts are the columns, as arrays that are masked where null."""

    _step = "[{}]"
    _is_elementwise = True

    def is_frame(self, value: Any) -> bool:
        return len(self.shape(value)) == 2

    def columns(self, value: Any) -> list[tuple[Any, Any]]:
        """Return the names and the library's own columns."""
        raise NotImplementedError

    def index(self, value: Any) -> list[tuple[Any, Any]]:
        """Return the levels of the rows' labels, as columns."""
        return []

    def dtypes(self, value: Any) -> list[str]:
        """Return the name of each column's type."""
        columns = [column for _, column in self.columns(value)]
        return [
            str(column.dtype if hasattr(column, "dtype") else column.type) for column in columns
        ]

    def cells(self, column: Any) -> Any:
        raise NotImplementedError

    def listed(self, column: Any) -> list[Any]:
        return listed(self.cells(column))

    def column(self, like: Any, cells: Any) -> Any:
        """Return a column of these cells, in the dtype of `like` if that holds them."""
        raise NotImplementedError

    def assemble(self, like: Any, columns: list[Any]) -> Any:
        """Return a table of these columns, under the names that `like` has."""
        raise NotImplementedError

    def are_same(self, first: Any, second: Any) -> bool:
        """Return whether the library sees at a glance that two columns are equal."""
        raise NotImplementedError

    def has_zone(self, column: Any) -> bool:
        raise NotImplementedError

    def finer(self, column: Any) -> Any:
        """Return a column as integers, if its cells would lose their nanoseconds in Python."""
        return None

    def ranks(self, column: Any) -> list[Any]:
        """Return the categories of a column, if they are ordered."""
        return []

    def nan_is_null(self, column: Any) -> bool:
        return False

    def named(self, value: Any) -> dict[Any, Any]:
        """Return the columns by name. A name that comes again is paired with a number."""
        found: dict[Any, Any] = {}
        for at, (name, column) in enumerate(self.columns(value)):
            found[(name, at) if name in found else name] = column
        return found

    def parts(self, value: Any) -> dict[Any, Any]:
        return {name: self.cells(column) for name, column in self.named(value).items()}

    def replace(self, value: Any, changes: Mapping[Any, Any]) -> Any:
        columns = self.named(value)
        columns |= {name: self.column(columns[name], cells) for name, cells in changes.items()}
        return self.assemble(value, list(columns.values()))

    def _items(self, value: Any) -> list[Any]:
        columns = {name: self.listed(column) for name, column in self.named(value).items()}
        if not self.is_frame(value):
            return next(iter(columns.values()))
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _from_items(self, like: Any, items: list[Any]) -> Any:
        """A row is a mapping, a sequence, or one value for all of its cells."""

        def cell(row: Any, at: int, name: Any) -> Any:
            if not self.is_frame(like) or not isinstance(row, Mapping | list | tuple):
                return row
            return row.get(name) if isinstance(row, Mapping) else row[at]

        columns = [
            self.column(column, objects([cell(row, at, name) for row in items]))
            for at, (name, column) in enumerate(self.named(like).items())
        ]
        return self.assemble(like, columns)


def objects(items: Sequence[Any], *, are_labels: bool = False) -> Any:
    """Return an array of objects that is masked at `None`. Labels are text or categories."""
    import numpy as np

    array = np.empty(len(items), np.dtype(object, metadata={"labels": are_labels}))
    array[:] = np.fromiter(items, object, len(items))
    return with_nulls(array, np.array([item is None for item in items], bool))


def with_nulls(array: Any, nulls: Any) -> Any:
    import numpy as np

    return np.ma.array(array, mask=nulls) if nulls.any() else array


def marked(array: Any, mark: str) -> bool:
    """Return whether an array's dtype is marked as holding "labels" or "bfloat16" numbers."""
    return bool((array.dtype.metadata or {}).get(mark))


def listed(cells: Any) -> list[Any]:
    """Return cells as Python values, except where that would lose a unit or a precision."""
    import numpy as np

    kind = cells.dtype.kind
    if kind not in "mM" and not (kind in "fc" and cells.real.itemsize < 8):
        return list(cells.tolist())
    return [None if cell is np.ma.masked else cell for cell in cells]


def categories_for(categories: list[Any], old: list[Any], new: list[Any]) -> list[Any]:
    """Return categories that hold the new cells. One that was renamed keeps its rank."""
    known = {None, *categories}
    pairs = zip(old, new, strict=True) if len(old) == len(new) else ()
    renamed = {before: after for before, after in pairs if after not in known}
    ranked = [renamed.get(category, category) for category in categories] + new
    return [category for category in dict.fromkeys(ranked) if category is not None]
