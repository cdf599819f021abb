"""Relations for services: pages join to the whole, and what was made can be taken back."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from morph import Case, Relation, Run, UsageError
from morph.extend import Comparator, Failure, Policy, Skip
from morph.extend.options import comparator, function
from morph.extend.text import describe, name_of, plural
from morph.extend.values import items
from morph.relations._calls import as_strategy
from morph.relations._expectation import Expectation, WrongShape, argument_names, call_text

_BEYOND = 6


def paging(
    start: str, size: str, /, *, numbered: bool = False, by: Comparator | None = None
) -> Relation:
    """Small pages, one after another, have the same items as pages of the source's size.

    `start` names the offset or, with `numbered`, the number of the page. `size` names the limit.
    The source is the first page, and a page that is refused as `invalid` counts as empty.
    """
    argument_names("paging", [start, size], least=2)

    def pages(source: Run, length: Any, wanted: int) -> Generator[Case, Run, list[Any]]:
        """Read pages of one length until they end, or have so many items."""
        found: list[Any] = []
        for number in itertools.count():
            place = source[start] + (number if numbered else len(found))
            page = _page_items((yield source.but(**{start: place, size: length})))
            found += page
            if not page or len(found) >= wanted:
                break
        return found

    def follow(source: Run, length: int) -> Generator[Case, Run, None]:
        if source.error is not None:
            raise Skip(f"the source was invalid ({source.error.kind})")
        if not isinstance(source[start], int):
            raise UsageError(f"paging() needs a number as {start}, not {describe(source[start])}.")
        if numbered and source[start] > 1:
            raise Skip("the source was not the first page")
        # A few items past the source show what it lacks, and a start that is ignored.
        wanted = len(_page_items(source)) + _BEYOND
        for one in (source[size], length + (length == source[size])):
            yield from pages(source, one, wanted)

    def sides(runs: Sequence[Run], _: Mapping[str, Any]) -> tuple[Any, Any]:
        length, wanted = runs[-1][size], len(_page_items(runs[0])) + _BEYOND
        large = [_page_items(run) for run in runs[1:] if run[size] != length]
        small = [_page_items(run) for run in runs[1:] if run[size] == length]
        for page, following in zip(small, [*small[1:], []], strict=True):
            if len(page) > length or (len(page) < length and following):
                raise WrongShape(f"a page of size {length} has {plural(len(page), 'item')}")
        first, second = ([item for page in one for item in page] for one in (large, small))
        return first[:wanted], second[:wanted]

    claim = "small pages should join to what large ones do"
    return Relation(
        call_text("paging", [start, size], numbered=numbered or None),
        follow=follow,
        expect=Expectation(sides=sides, claim=claim, by=comparator("paging", by)),
        draw={"length": st.integers(1, 5)},
        policies=[_RefusalEnds()],
    )


class _RefusalEnds(Policy):
    def judges_error(self, error: Failure, is_invalid: bool) -> bool:
        return is_invalid


def _page_items(run: Run) -> list[Any]:
    if run.error is not None:
        return []
    if isinstance(run.output, Mapping | str | None):
        raise UsageError(
            f"paging() needs the items of a page, but the subject returned "
            f"{describe(run.output, 80)}. Return just the list."
        )
    return items(run.output)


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
    function("undo", "its first argument", do)
    function("undo", "its second argument", take_back)

    # One call, so that `take_back` gets the very object that `do` returned.
    def do_and_take_back(value: Any) -> Any:
        done = do(value)
        return awaiting(done) if inspect.isawaitable(done) else take_back(done)

    async def awaiting(done: Any) -> Any:
        taken = take_back(await done)
        return await taken if inspect.isawaitable(taken) else taken

    do_and_take_back.__name__ = f"{name_of(do)}, then {name_of(take_back)}"

    def follow(source: Run, value: Any) -> Generator[Case, Run, None]:
        yield Case({"value": value}, subject=do_and_take_back)
        yield source.but()

    claim = f"{name_of(take_back)} should undo {name_of(do)}"
    return Relation(
        call_text("undo", [name_of(do), name_of(take_back)]),
        follow=follow,
        expect=Expectation(claim=claim, by=comparator("undo", by)),
        draw={"value": as_strategy("undo", values)},
    )
