"""Exhibits for a value, and for how it differs from the source's."""

from __future__ import annotations

import difflib
import io
import itertools
from collections.abc import Iterable, Mapping, Sized
from typing import Any

import attrs

from morph._core.steps import Step, timeline
from morph._report import frames
from morph._report.limits import bounded
from morph._values.describe import describe
from morph._values.exhibits import Code, Exhibit, Picture, Sound, Timeline, registered_view
from morph._values.family import Block
from morph._values.kinds import is_a, is_array, is_sparse
from morph._values.model import as_array, family_of, is_table

_MOST_EXHIBITS = 12
_SHORT = 12  # up to this many numbers in a row read better as text
_NOTHING = object()


def shown(value: Any, source: Any = _NOTHING) -> list[Exhibit]:
    """Bounded exhibits of a value, and of its difference from `source`. It never raises."""
    try:
        return [bounded(exhibit) for exhibit in _view(value, source, depth=2)[:_MOST_EXHIBITS]]
    except Exception as error:  # a faulty view must not hide the violation
        return [Code(f"this {type(value).__name__} could not be shown", describe(error))]


def _view(value: Any, source: Any, depth: int) -> list[Exhibit]:
    if isinstance(value, Exhibit):
        return [value]
    if (own := registered_view(value)) is not value:
        before = registered_view(source) if type(source) is type(value) else _NOTHING
        if isinstance(own, str):
            return [Code("", own), *_text_difference(before, own)]
        if isinstance(own, list | tuple) and all(isinstance(exhibit, Exhibit) for exhibit in own):
            earlier = before if isinstance(before, list | tuple) else ()
            return list(map(_marked, own, itertools.chain(earlier, itertools.repeat(None))))
        return _built_in(own, before, depth, always=True)
    return _built_in(value, source, depth, always=False)


def _built_in(value: Any, source: Any, depth: int, *, always: bool) -> list[Exhibit]:
    if isinstance(value, Exhibit):
        return [value]
    if isinstance(value, str):
        is_long = len(value) > 400 or value.strip().count("\n") > 1
        return [Code("", value), *_text_difference(source, value)] if is_long else []
    if isinstance(value, bytes):
        is_wav = value[:4] == b"RIFF" and value[8:12] == b"WAVE"
        is_png = value.startswith(b"\x89PNG\r\n")
        return [Picture("", value)] if is_png else [Sound("", value)] if is_wav else []
    if _is_script(value):
        earlier = timeline("", source) if isinstance(source, list | tuple) else None
        return [_marked(timeline("", value), earlier)]
    if is_table(value):
        return [frames.excerpt(value, source)]
    if is_a(value, "matplotlib.figure", "Figure"):
        value.savefig(file := io.BytesIO(), format="png", dpi=72, bbox_inches="tight")
        return [Picture("", file.getvalue())]
    if (array := _as_array(value)) is not None:
        return _array(array, _as_array(source), always=always)
    if hasattr(type(value), "_repr_png_") and isinstance(data := value._repr_png_(), bytes):
        return [Picture("", data)]
    return _inside(value, source, depth - 1) if depth else []


def _is_script(value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    return bool(value) and all(isinstance(step, Step) for step in value)


def _marked(exhibit: Exhibit, source: Any) -> Exhibit:
    """A timeline with the steps that the source's lacks marked, unless it has marks."""
    if not (isinstance(exhibit, Timeline) and isinstance(source, Timeline)):
        return exhibit
    if exhibit.marked or len(exhibit.steps) > 2000:
        return exhibit
    matcher = difflib.SequenceMatcher(None, source.steps[:2000], exhibit.steps)
    changes = [change for change in matcher.get_opcodes() if change[0] != "equal"]
    marked = [at for *_, start, end in changes for at in range(start, end)]
    return attrs.evolve(exhibit, marked=marked)


def _text_difference(source: Any, text: str) -> list[Exhibit]:
    if not isinstance(source, str) or source == text:
        return []
    old, new = source.splitlines(), text.splitlines()
    # difflib is quadratic at worst, so it gets a window from the first line that differs.
    pairs = enumerate(itertools.zip_longest(old, new))
    start = max(next((at for at, (left, right) in pairs if left != right), 0) - 2, 0)
    lines = difflib.unified_diff(old[start : start + 500], new[start : start + 500], n=2)
    changes = [line for line in list(lines)[2:] if not line.startswith("@@")]
    title = f"difference from the source, from line {start + 1:,}"
    return [Code(title, "\n".join(changes))] if changes and len(old) + len(new) > 2 else []


def _as_array(value: Any) -> Any:
    """The value as a numpy array, if it is a block of numbers or an image."""
    if is_array(value):
        return value.A if is_a(value, "numpy", "matrix") else value
    if is_sparse(value):
        return value.toarray() if value.shape[0] * value.shape[-1] <= 4_000_000 else None
    if is_a(value, "PIL.Image", "Image"):
        value = value.convert("RGBA" if "A" in value.getbands() else "RGB")
    elif isinstance(value, list | tuple):
        first = value[0] if value else None
        is_grid = isinstance(first, list | tuple) and len(first) > 2 and len(value) > 2
        first = first[0] if is_grid else first  # type: ignore[index]
        if not isinstance(first, int | float) or (not is_grid and len(value) <= _SHORT):
            return None
    elif not isinstance(family_of(value), Block):
        return None
    import numpy as np

    try:
        array = np.asarray(value if isinstance(value, list | tuple) else as_array(value))
    except (ValueError, TypeError, RuntimeError):  # ragged, or a tensor that lives elsewhere
        return None
    return array if array.dtype.kind in "biufc" else None


def _array(array: Any, source: Any, *, always: bool) -> list[Exhibit]:
    from morph._report import arrays

    is_row = max(array.shape, default=1) == array.size
    if not arrays.is_numeric(array) or (is_row and array.size <= _SHORT and not always):
        return []
    found = arrays.show(array)
    if source is not None and source.shape == array.shape and arrays.is_numeric(source):
        found += arrays.difference(source, array)
    return found


def _inside(value: Any, source: Any, depth: int) -> list[Exhibit]:
    """The exhibits of what a small container or record holds."""
    before = dict(_parts(source)) if type(source) is type(value) else {}
    return [
        attrs.evolve(exhibit, title=f"{label} {exhibit.title}".rstrip())
        for label, part in _parts(value)
        for exhibit in _view(part, before.get(label, _NOTHING), depth)
    ]


def _parts(value: Any) -> Iterable[tuple[str, Any]]:
    family = family_of(value)
    if family is None or type(value).__module__.startswith("morph."):  # its fields are machinery
        return []
    if isinstance(family, Block):  # one that was too large or too odd to draw
        return []
    if isinstance(value, Sized) and len(value) > (8 if isinstance(value, Mapping) else 4):
        return []
    step = family._step
    return [
        (step.format(describe(label, 40) if step == "[{}]" else label), part)
        for label, part in (family.parts(value) or {}).items()
    ]
