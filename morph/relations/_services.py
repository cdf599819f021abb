"""Relations for services: pages join to the whole, and what was made can be taken back."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from morph import Case, Relation, Run
from morph.extend import Comparator
from morph.extend.options import comparator, function
from morph.extend.text import name_of
from morph.extend.values import items
from morph.relations._calls import as_strategy, first_parameter
from morph.relations._expectation import Expectation, WrongShape, argument_names, call_text

Stages = Generator[Case, Run, None]


def paging(
    start: str, size: str, /, *, numbered: bool = False, by: Comparator | None = None
) -> Relation:
    """Small pages, one after another, have the items of the source's output, in its order.

    `start` names the offset or, with `numbered`, the number of the page. `size` names the limit.
    The source is the first page.
    """
    argument_names("paging", [start, size], least=2)

    def follow(source: Run, length: int) -> Stages:
        wanted, found, number = len(items(source.output)), 0, 0
        # One page more than needed shows items that the source lacks, unless it was full.
        while not number or found < wanted + (wanted != source[size]):
            place = source[start] + number * (1 if numbered else length)
            page = yield source.but(**{start: place, size: length})
            if not 0 < len(items(page.output)) <= length:
                return
            found, number = found + len(items(page.output)), number + 1

    def sides(runs: Sequence[Run], drawn: Mapping[str, Any]) -> tuple[Any, Any]:
        if (count := len(items(runs[-1].output))) > drawn["length"]:
            raise WrongShape(f"a page of size {drawn['length']} has {count} items")
        whole = items(runs[0].output)
        joined = [item for run in runs[1:] for item in items(run.output)]
        return whole, joined[: len(whole)] if len(whole) == runs[0][size] else joined

    claim = "the pages should join to the source's output"
    expect = Expectation(sides=sides, claim=claim, by=comparator("paging", by))
    name = call_text("paging", [start, size], numbered=numbered or None)
    return Relation(name, follow=follow, expect=expect, draw={"length": st.integers(1, 5)})


def undo(
    do: Callable[[Any], Any],
    take_back: Callable[[Any], Any],
    values: Any,
    /,
    *,
    by: Comparator | None = None,
) -> Relation:
    """After `take_back(do(value))`, the same call gives the same output. Use `Engine(reset=)`.

    `values` is a strategy or a list.
    """
    first, second = (first_parameter(function("undo", "a step", one)) for one in (do, take_back))

    def follow(source: Run, value: Any) -> Stages:
        done = yield Case({first: value}, subject=do)
        yield Case({second: done.output}, subject=take_back)
        yield source.but()

    claim = f"{name_of(take_back)} should undo {name_of(do)}"
    return Relation(
        call_text("undo", [name_of(do), name_of(take_back)]),
        follow=follow,
        expect=Expectation(claim=claim, by=comparator("undo", by)),
        draw={"value": as_strategy("undo", values)},
    )
