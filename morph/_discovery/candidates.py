"""Which catalogue relations fit a subject, judged from a sample of its runs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import attrs

from morph import relations
from morph._core.case import Run
from morph._core.relation import Relation
from morph._values.describe import name_of
from morph._values.kinds import is_a, is_array
from morph.relations import _items, _numbers

_DEGREES = (1, 2, -1, 3, 0.5)
_HOLDING_BY_CHANCE = ("monotone", "subset", "additive")
_MOST_SWAPS = 10
# Integers may be sizes or indices, which take time and memory in proportion.
_INTEGER_POWER = 4


@attrs.frozen
class Candidate:
    """A catalogue relation with the code that makes it."""

    relation: Relation
    code: str
    # It often holds where it does not apply, as an inequality does, so few failures say less.
    holds_by_chance: bool
    # The name of a relation that, if it held, says all that this one does.
    implied_by: str | None = None


def candidates(runs: Sequence[Run]) -> list[Candidate]:
    sample = _Sample(runs)
    found = [_make("deterministic")]
    for name in sample.names:
        found += _of_one(sample, name)
    numeric = [name for name in sample.names if sample.is_numeric(name)]
    if len(numeric) > 1:
        found += _arithmetic(sample, numeric)
    for group in sample.in_step():
        found += _of_items(sample, group)
        for name in filter(sample.may_be_weights, group):
            found.append(_make("weights", name, *(other for other in group if other != name)))
    pairs = [pair for pair in itertools.combinations(sample.names, 2) if sample.are_alike(*pair)]
    found += [_make("swap", *pair) for pair in pairs[:_MOST_SWAPS]]
    return found


class _Sample:
    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        self.names = list(runs[0].inputs)
        self.outputs = [run.output for run in runs]
        self.gives_numbers = any(map(_numbers.leaves, self.outputs))
        self.gives_items = any(map(_items.is_collection, self.outputs))
        self.gives_scalar = self.gives_numbers and not self.gives_items

    def most(self, test: Callable[[Run], Any]) -> bool:
        return sum(bool(test(run)) for run in self.runs) * 2 > len(self.runs)

    def is_numeric(self, name: str) -> bool:
        return any(_numbers.leaves(run[name]) for run in self.runs)

    def is_integral(self, names: Sequence[str]) -> bool:
        return not _numbers.has_floats([run[name] for run in self.runs for name in names])

    def has_items(self, name: str) -> bool:
        return self.most(lambda run: _items.is_collection(run[name]))

    def has_labels(self, name: str) -> bool:
        return not self.most(lambda run: isinstance(run[name], int | str | bytes)) and (
            self.is_integral([name])
            and (self.has_items(name) or is_a(self.runs[0][name], "networkx", "Graph"))
        )

    def may_be_weights(self, name: str) -> bool:
        numbers = _numbers.flat([run[name] for run in self.runs])
        return bool(numbers) and all(
            type(number) is int and 0 <= number <= 1000 for number in numbers
        )

    def are_alike(self, first: str, second: str) -> bool:
        return self.most(lambda run: _kind(run[first]) == _kind(run[second]))

    def in_step(self) -> list[list[str]]:
        """Groups of arguments that are always equally long."""
        groups: dict[tuple[int, ...], list[str]] = {}
        for name in self.names:
            if all(_items.is_collection(run[name]) for run in self.runs):
                sizes = tuple(_items.size(run[name]) for run in self.runs)
                groups.setdefault(sizes, []).append(name)
        return [group for group in groups.values() if len(group) > 1]

    def gives_one_each(self, name: str) -> bool:
        return self.most(
            lambda run: (
                _items.is_collection(run.output)
                and _items.is_collection(run[name])
                and _items.size(run.output) == _items.size(run[name])
            )
        )


def _of_one(sample: _Sample, name: str) -> Iterator[Candidate]:
    if sample.has_items(name):
        yield from _of_items(sample, [name], alone=not any(name in g for g in sample.in_step()))
    if sample.is_numeric(name):
        yield from _arithmetic(sample, [name])
        if sample.gives_numbers:
            yield _make("monotone", name)
            yield _make("monotone", name, decreasing=True)
        if sample.has_items(name):
            yield _make("dtype", name)
    if sample.most(lambda run: _kind(run.output) == _kind(run[name])):
        yield _make("idempotent", name)
        yield _make("involution", name)
    if sample.has_labels(name):
        yield _make("relabel", name)
    if sample.most(lambda run: is_array(run[name])):
        yield _make("layout", name)
    if sample.most(lambda run: getattr(run[name], "ndim", 0) > 1):
        yield _make("permute", name, axis=1)
    if sample.most(lambda run: _is_image(run[name])):
        outputs = [{}, {"output": "alike"}] if sample.most(lambda r: _is_image(r.output)) else [{}]
        for factory, options in itertools.product(("flip", "rotate"), outputs):
            yield _make(factory, name, **options)
    if any(_has_text(run[name]) for run in sample.runs):
        yield from (_make(factory, name) for factory in ("recase", "whitespace", "normal_form"))


def _of_items(sample: _Sample, names: Sequence[str], alone: bool = True) -> Iterator[Candidate]:
    first = sample.runs[0][names[0]]
    is_text = isinstance(first, str | bytes)  # its letters are seldom items in their own right
    one_each = not is_text and sample.gives_one_each(names[0])
    for options in [{}, {"output": "alike"}] if one_each else [{}]:
        yield (permute := _make("permute", *names, **options))
        yield attrs.evolve(_make("reverse", *names, **options), implied_by=permute.relation.name)
    if not alone:  # a change of length would put it out of step with the others
        return
    if not isinstance(first, Mapping | set | frozenset):
        yield _make("repeat", *names)
    if sample.gives_numbers or (sample.gives_items and not is_text):
        yield _make("subset", *names)
        yield _make("split", *names)
    if sample.gives_scalar:
        yield from (_make("split", *names, merge=merge) for merge in (max, min))
    if one_each:
        yield _make("batch", *names)
    if (
        len(names) == 1
        and sample.is_numeric(names[0])
        and sample.most(lambda r: _is_flat(r[names[0]]))
    ):
        zero = _make("insert", names[0], [0 if sample.is_integral(names) else 0.0])
        yield attrs.evolve(zero, relation=zero.relation.but(name=f"insert({names[0]}, [0])"))


def _arithmetic(sample: _Sample, names: Sequence[str]) -> Iterator[Candidate]:
    is_count = any(type(sample.runs[0][name]) is int for name in names)
    is_whole = sample.is_integral(names) and not _numbers.has_floats(sample.outputs)
    reach = {"max_power": _INTEGER_POWER} if is_count or is_whole else {}
    for degree in (0, *_DEGREES) if sample.gives_numbers else (0,):
        yield _make("scale", *names, degree=degree, **reach)
    for options in [{}, {"output": "alike"}] if sample.gives_numbers else [{}]:
        yield _make("shift", *names, **options, **reach)
        yield _make("negate", *names, **options)
    if sample.gives_numbers:
        yield _make("additive", *names)


def _make(factory: str, *arguments: Any, **options: Any) -> Candidate:
    def code(value: Any) -> str:
        return name_of(value) if callable(value) else repr(value)

    written = [*map(code, arguments), *(f"{key}={code(value)}" for key, value in options.items())]
    return Candidate(
        getattr(relations, factory)(*arguments, **options),
        f"relations.{factory}({', '.join(written)})",
        factory in _HOLDING_BY_CHANCE or "merge" in options,
    )


def _kind(value: Any) -> Any:
    is_number = not _items.is_collection(value) and _numbers.leaves(value) == [value]
    return "number" if is_number else type(value)


def _is_flat(value: Any) -> bool:
    if _items.is_shaped(value):
        return bool(value.ndim == 1)
    return isinstance(value, list | tuple) and all(_kind(item) == "number" for item in value)


def _is_image(value: Any) -> bool:
    return is_a(value, "PIL.Image", "Image") or (is_array(value) and value.ndim in (2, 3))


def _has_text(value: Any) -> bool:
    is_many = isinstance(value, list | tuple) or is_a(value, "pandas", "Series")
    return any(isinstance(item, str) for item in (value if is_many else [value]))
