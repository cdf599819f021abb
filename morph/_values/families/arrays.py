"""Arrays: numpy, scipy.sparse, torch, JAX, xarray and pint."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any

import numpy as np

from morph._values.family import Block, Family, marked
from morph._values.kinds import has_odd_layout, laid_out

# numpy has no bfloat16. float32 holds each such number, and the mark keeps the wider tolerance.
_BFLOAT16 = np.dtype("float32", metadata={"bfloat16": True})
_MOST_CELLS = 10_000_000


class Foreign(Block):
    """Anything else that offers `__array__`. It can be compared, but not rebuilt."""

    _is_elementwise = False

    def parts(self, value: Any) -> None:
        return None

    def labels(self, value: Any) -> dict[str, Any]:
        return {"dims": value.dims} if hasattr(value, "dims") else {}

    def shape(self, value: Any) -> tuple[int, ...]:
        return ()


class Numpy(Block):
    _step = "[{}]"

    def parts(self, value: Any) -> dict[Any, Any] | None:
        if value.dtype.names:
            return {name: value[name] for name in value.dtype.names}
        if value.dtype.kind != "O" or marked(value, "labels"):
            return None
        return dict(enumerate(value.ravel().tolist()))

    def replace(self, value: Any, changes: Mapping[Any, Any]) -> Any:
        if not value.dtype.names:
            twin = value.copy()
            for at, part in changes.items():
                twin[np.unravel_index(at, twin.shape)] = part
            return twin
        fields = {name: changes.get(name, value[name]) for name in value.dtype.names}
        twin = value.astype(
            [(n, field.dtype, field.shape[value.ndim :]) for n, field in fields.items()]
        )
        for name in changes:
            twin[name] = fields[name]
        return twin

    def layouts(self, value: Any, random: Random) -> list[Any]:
        if np.ma.isMA(value):
            others = self.layouts(value.data, random)
            return [
                np.ma.array(data, mask=value.mask, fill_value=value.fill_value) for data in others
            ]
        if value.size < 2 or type(value) is not np.ndarray or value.dtype.hasobject:
            return []
        # The gaps hold other numbers, so that code which ignores strides reads wrong ones.
        spaced = np.ones((*value.shape[:-1], 2 * value.shape[-1]), value.dtype)[..., ::2]
        spaced[...] = value
        return [
            np.asfortranarray(value),
            spaced,
            np.flip(np.flip(value).copy()),
            np.ascontiguousarray(value),
            np.moveaxis(np.moveaxis(value, 0, -1).copy(), -1, 0),
        ]

    def _details(self, value: Any) -> Any:
        return str(value.dtype), value.shape

    def _storage(self, value: Any) -> Any:
        return value.strides

    def _copy(self, value: Any, clone: Callable[[Any], Any]) -> Any:
        if value is np.ma.masked:  # a constant
            return None
        if np.ma.isMA(value) and has_odd_layout(value.data):
            return np.ma.array(
                clone(value.data), mask=value.mask.copy(), fill_value=value.fill_value
            )
        if has_odd_layout(value):
            return laid_out(value, value.strides, value.flags.writeable)
        return None

    def _code(self, value: Any, writer: Any) -> str | None:
        writer.module("numpy", "np")
        writer.spend(value.size)
        if np.ma.isMA(value):
            return str(writer.call("np.ma.array", value.data, mask=value.mask.tolist()))
        if type(value) is np.ndarray and not value.flags.forc:
            strides = [stride // value.itemsize for stride in value.strides]
            axes, steps = _memory_order(value.shape, strides)
            stored = value.transpose(axes)[tuple(slice(None, None, np.sign(s)) for s in steps)]
            return f"{writer.write(stored.copy())}{_view_code(axes, steps, 'repeat', 'transpose')}"
        dtype = value.dtype.descr if value.dtype.names else str(value.dtype)
        items = (value.astype(str) if value.dtype.kind == "M" else value).tolist()
        if value.dtype.kind == "m":
            items = value.astype("int64").tolist()
        if value.dtype.kind == "O":  # np.array would take lists inside it for one more axis
            flat = writer.call("np.fromiter", value.ravel().tolist(), dtype)
            return f"{flat}.reshape({value.shape})"
        order = {"order": "F"} if value.ndim > 1 and value.flags.fnc else {}
        code = writer.call("np.array", items, dtype=dtype, **order)
        if type(value) is not np.ndarray:
            return f"{code}.view({writer.name(type(value))})"
        return str(code) if value.size else f"{code}.reshape({value.shape})"


def _memory_order(shape: Sequence[int], strides: Sequence[int]) -> tuple[list[int], list[int]]:
    """Return the axes as they lie in memory, and a step for each: 2 at gaps, below 0 backwards."""
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis]))
    steps, dense = [], 1
    for axis in reversed(order):
        has_gaps = shape[axis] > 1 and abs(strides[axis]) != dense
        steps.append((2 if has_gaps else 1) * (-1 if strides[axis] < 0 else 1))
        dense = abs(strides[axis]) * shape[axis] if shape[axis] > 1 else dense
    return order, steps[::-1]


def _view_code(order: list[int], steps: list[int], repeat: str, transpose: str) -> str:
    """Return the calls that give a dense array this layout, on which a fault may depend."""
    code = "".join(f".{repeat}(2, {axis})" for axis, step in enumerate(steps) if abs(step) == 2)
    if set(steps) != {1}:
        code += f"[{', '.join(':' if step == 1 else f'::{step}' for step in steps)}]"
    if order != sorted(order):
        code += f".{transpose}{tuple(np.argsort(order).tolist())}"
    return code


class Sparse(Block):
    def array(self, value: Any) -> Any:
        return value.toarray()  # its zeros are numbers too

    def parts(self, value: Any) -> dict[Any, Any] | None:
        return super().parts(value) if math.prod(value.shape) <= _MOST_CELLS else None

    def from_array(self, like: Any, array: Any) -> Any:
        return type(like)(array)

    def take(self, value: Any, places: Sequence[int], axis: int) -> Any:
        if value.ndim != 2:
            return super().take(value, places, axis)
        rows = value.tocsr()
        return (rows[:, list(places)] if axis else rows[list(places), :]).asformat(value.format)

    def join(self, values: Sequence[Any], axis: int) -> Any:
        if values[0].ndim != 2:
            return super().join(values, axis)
        sparse = sys.modules["scipy.sparse"]
        return (sparse.hstack if axis else sparse.vstack)(values, format=values[0].format)

    def layouts(self, value: Any, random: Random) -> list[Any]:
        """Return the entries in another order, without and with a zero stored among them."""
        if value.ndim != 2 or value.format not in ("coo", "csr", "csc") or 0 in value.shape:
            return []
        cells = value.tocoo()
        entries = list(zip(cells.row.tolist(), cells.col.tolist(), cells.data, strict=True))
        spot = random.randrange(value.shape[0]), random.randrange(value.shape[1])
        zero = [] if any(entry[:2] == spot for entry in entries) else [(*spot, 0)]
        shuffled = [
            random.sample(stored, len(stored)) for stored in (entries, entries + zero) if stored
        ]
        return [self._stored(value, stored) for stored in shuffled]

    def _stored(self, like: Any, entries: list[Any]) -> Any:
        rows, columns, data = map(np.array, zip(*entries, strict=True))
        data = data.astype(like.dtype)
        if like.format == "coo":
            return type(like)((data, (rows, columns)), shape=like.shape)
        major, minor, axis = (rows, columns, 0) if like.format == "csr" else (columns, rows, 1)
        order = np.argsort(major, kind="stable")
        starts = np.searchsorted(major[order], np.arange(like.shape[axis] + 1))
        return type(like)((data[order], minor[order], starts), shape=like.shape)

    def _storage(self, value: Any) -> Any:
        cells = value.tocoo()
        return cells.row.tobytes(), cells.col.tobytes()

    def _code(self, value: Any, writer: Any) -> str | None:
        if value.format in ("csr", "csc"):
            stored: Any = value.data, value.indices.tolist(), value.indptr.tolist()
        elif value.format == "coo" and value.ndim == 2:
            stored = value.data, (value.row.tolist(), value.col.tolist())
        else:
            return str(writer.call(type(value), self.array(value)))
        return str(writer.call(type(value), stored, shape=value.shape))


class Torch(Block):
    def array(self, value: Any) -> Any:
        torch = sys.modules["torch"]
        if value.is_nested:
            raise TypeError("cannot read a nested tensor. Pass or return its unbind() instead.")
        plain = value.detach().cpu()
        plain = plain.dequantize() if plain.is_quantized else plain.to_dense()
        if plain.is_floating_point() and plain.element_size() < 4 and plain.dtype != torch.half:
            return plain.float().numpy().view(_BFLOAT16)
        return plain.numpy(force=True)

    def from_array(self, like: Any, array: Any) -> Any:
        torch = sys.modules["torch"]
        twin = torch.from_numpy(np.array(array, order="C")).to(like.device)
        if twin.dtype == torch.float32 and like.is_floating_point() and like.element_size() < 4:
            twin = twin if like.dtype == torch.half else twin.to(like.dtype)
        if like.layout != torch.strided:
            twin = twin.to_sparse(layout=like.layout)
        return self._tracked(like, twin)

    def _tracked(self, like: Any, twin: Any) -> Any:
        wanted = like.requires_grad and (twin.is_floating_point() or twin.is_complex())
        if isinstance(like, sys.modules["torch"].nn.Parameter):
            return sys.modules["torch"].nn.Parameter(twin, wanted)
        return twin.requires_grad_(wanted)

    def layouts(self, value: Any, random: Random) -> list[Any]:
        if value.numel() < 2 or self._storage(value) is None:
            return []
        plain = value.detach()
        spaced = plain.new_ones((*plain.shape[:-1], 2 * plain.shape[-1]))[..., ::2]
        offset = plain.new_ones(plain.numel() + 3)[3:].view(plain.shape)
        others = [spaced.copy_(plain), offset.copy_(plain), plain.contiguous().clone()]
        if plain.ndim > 1:
            others.append(plain.mT.contiguous().clone().mT)
            others.append(plain.movedim(1, -1).contiguous().clone().movedim(-1, 1))  # channels last
        return [self._tracked(value, tensor) for tensor in others]

    def _details(self, value: Any) -> Any:
        return str(value.dtype), str(value.device), str(value.layout), value.requires_grad

    def _storage(self, value: Any) -> Any:
        is_strided = value.layout == sys.modules["torch"].strided
        return (value.stride(), value.storage_offset()) if is_strided else None

    def _copy(self, value: Any, clone: Callable[[Any], Any]) -> Any:
        """`deepcopy` refuses the result of a computation that tracks gradients, and sparse rows."""
        if self._storage(value) is None:
            return self._tracked(value, value.detach().clone())
        if value.is_leaf:
            return None
        return clone(value.detach()).requires_grad_()

    def _code(self, value: Any, writer: Any) -> str | None:
        writer.module("torch", "torch")
        writer.spend(value.numel())
        options: dict[str, Any] = {"dtype": writer.raw(str(value.dtype))}
        if value.device.type != "cpu":
            options["device"] = str(value.device)
        array, view = self.array(value), ""
        if self._storage(value) is not None and not value.is_contiguous():
            order, steps = _memory_order(value.shape, value.stride())
            array = array.transpose(order)
            view = _view_code(order, steps, "repeat_interleave", "permute")
        code = writer.call("torch.tensor", array.tolist(), **options) + view
        code += "" if value.numel() else f".reshape({tuple(value.shape)})"
        code += f".to_sparse(layout={value.layout})" if self._storage(value) is None else ""
        if type(value).__name__ == "Parameter":
            return f"torch.nn.Parameter({code}, {value.requires_grad})"
        return f"{code}.requires_grad_()" if value.requires_grad else str(code)


class Jax(Block):
    def array(self, value: Any) -> Any:
        if str(value.dtype).startswith("key"):
            value = sys.modules["jax"].random.key_data(value)
        array = np.asarray(value)
        return array.astype("float32").view(_BFLOAT16) if "float" in _odd(array) else array

    def from_array(self, like: Any, array: Any) -> Any:
        jax = sys.modules["jax"]
        if array.dtype == np.float32 and "float" in _odd(like):
            array = array.astype(like.dtype)
        held = array.astype(jax.dtypes.canonicalize_dtype(array.dtype))
        if array.dtype.kind in "iu" and not np.array_equal(held, array):
            raise OverflowError("JAX has no 64-bit numbers unless jax_enable_x64 is set")
        return jax.device_put(held, min(like.devices(), key=str))

    def _details(self, value: Any) -> Any:
        return str(value.dtype)

    def _code(self, value: Any, writer: Any) -> str | None:
        writer.module("jax.numpy", "jnp")
        writer.spend(value.size)
        code = writer.call("jnp.array", self.array(value).tolist(), dtype=str(value.dtype))
        return str(code) if value.size else f"{code}.reshape({value.shape})"


def _odd(array: Any) -> str:
    """Return the name of a dtype that is not one of numpy's own, and else no text."""
    return str(array.dtype) if type(array.dtype).__module__ != "numpy.dtypes" else ""


class _Xarray(Family):
    _is_elementwise = True

    def labels(self, value: Any) -> dict[str, Any]:
        coords = {
            name: (coord.dims, coord.values, coord.attrs) for name, coord in value.coords.items()
        }
        return {"coords": coords, "attrs": value.attrs}

    def shape(self, value: Any) -> tuple[int, ...]:
        return tuple(value.sizes.values())

    def take(self, value: Any, places: Sequence[int], axis: int) -> Any:
        return value.isel({list(value.sizes)[axis]: np.array(places, int)})

    def join(self, values: Sequence[Any], axis: int) -> Any:
        is_dataset = isinstance(values[0], Mapping)
        options = {"data_vars": "minimal"} if is_dataset else {}
        return sys.modules["xarray"].concat(values, list(values[0].sizes)[axis], **options)

    def _code(self, value: Any, writer: Any) -> str | None:
        writer.module("xarray", "xr")
        options = {name: label for name, label in _Xarray.labels(self, value).items() if label}
        if isinstance(value, Mapping):
            data = {
                name: (variable.dims, variable.values, variable.attrs)
                for name, variable in value.items()
            }
            return str(writer.call("xr.Dataset", data, **options))
        options |= {"dims": value.dims, "name": value.name}
        return str(writer.call("xr.DataArray", value.values, **options))


class DataArrays(_Xarray, Block):
    def labels(self, value: Any) -> dict[str, Any]:
        return {"dims": value.dims, "name": value.name, **super().labels(value)}

    def from_array(self, like: Any, array: Any) -> Any:
        if array.shape == like.shape:
            return like.copy(data=array)
        # Along an axis of another length, a lone item borrows the first label and more have none.
        lengths = dict(zip(like.dims, array.shape, strict=True))
        odd = {dim: np.zeros(n, int) for dim, n in lengths.items() if n != like.sizes[dim]}
        lost = [n for n, c in like.coords.items() if any(len(odd.get(d, ())) > 1 for d in c.dims)]
        return like.drop_vars(lost).isel(odd).copy(data=array)

    def layouts(self, value: Any, random: Random) -> list[Any]:
        return [value.copy(data=data) for data in Numpy().layouts(value.values, random)]

    def _storage(self, value: Any) -> Any:
        return value.values.strides

    def _copy(self, value: Any, clone: Callable[[Any], Any]) -> Any:
        return value.copy(data=clone(value.data)) if has_odd_layout(value.data) else None


class Datasets(_Xarray):
    _step = "[{}]"
    _is_ordered = False

    def parts(self, value: Any) -> dict[Any, Any]:
        return dict(value.items())

    def replace(self, value: Any, changes: Mapping[Any, Any]) -> Any:
        return value.assign(changes)

    def _items(self, value: Any) -> list[Any]:
        return [self.take(value, [at], 0) for at in range(self.shape(value)[0])]

    def _from_items(self, like: Any, items: list[Any]) -> Any:
        return self.join(items, 0)

    def _copy(self, value: Any, clone: Callable[[Any], Any]) -> Any:
        return value.copy(deep=True).assign(
            {name: clone(variable) for name, variable in value.items()}
        )


class Quantities(Family):
    _is_elementwise = True
    _step = ""

    def parts(self, value: Any) -> dict[Any, Any]:
        return {"magnitude": value.magnitude}

    def replace(self, value: Any, changes: Mapping[Any, Any]) -> Any:
        return type(value)(changes["magnitude"], value.units)

    def labels(self, value: Any) -> dict[str, Any]:
        return {"units": str(value.units)}

    def _code(self, value: Any, writer: Any) -> str | None:
        writer.module("pint", "pint")
        return str(writer.call("pint.Quantity", value.magnitude, str(value.units)))
