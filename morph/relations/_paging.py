"""Pages of two sizes, read to the end, hold the same items."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import Case, Relation, Run, UsageError
from morph.extend import Comparator, Failure, Policy, Skip
from morph.extend.options import comparator, function
from morph.extend.text import describe, plural
from morph.extend.values import fingerprint
from morph.relations._expectation import (
    CLOSE,
    Expectation,
    WrongShape,
    argument_names,
    call_text,
    fitted_by,
)
from morph.relations._services import View, listed_items

_MOST_PAGES = 2000  # in one reading
_PAGES_TO_DOUBLE = 16  # after so many small pages' worth of items, their size doubles
_SINGLES = 1024  # the same for pages of one item, which alone end at every item


def paging(
    start: str,
    size: str,
    /,
    *,
    numbered: bool = False,
    view: View | None = None,
    cursor: View | None = None,
    by: Comparator | None = None,
) -> Relation:
    """Read to the end, small pages hold the same items as pages of the source's size.

    `start` names the offset, the number of the page (with `numbered`) or the cursor, and `size`
    the limit. `view` gives a page's items, and `cursor` where the next one starts, or `None`.
    A page that is refused as `invalid` is the end.
    """
    argument_names("paging", [start, size], least=2)
    for role, given in {"view=": view, "cursor=": cursor}.items():
        if given is not None:
            function("paging", role, given)
    if numbered and cursor is not None:
        raise UsageError("paging() takes numbered=True or cursor=, but not both.")
    scheme = _Scheme(start, size, numbered, view, cursor)

    def follow(source: Run, length: int, as_given: bool = False) -> Generator[Case, Run, None]:
        scheme.check(source)
        if as_given and (type(length) is not int or length < 1 or length == source[size]):
            raise Skip(f"length must be an int above 0, other than the source's {size}")
        large, small = scheme.readings(source, length)
        small.add((yield small.next_case()))  # even if the source's page has a problem already
        agreed = 0
        while not (large.is_over and small.is_over) and not (large.problem or small.problem):
            unfinished = [reading for reading in (small, large) if not reading.is_over]
            behind = min(unfinished, key=lambda reading: len(reading.items))
            behind.add((yield behind.next_case()))
            # A service that ignores its start never ends, so stop at the first difference.
            shared = min(len(large.items), len(small.items))
            if by is None and not CLOSE(large.items[agreed:shared], small.items[agreed:shared]):
                return
            agreed = shared

    def sides(runs: Sequence[Run], drawn: Mapping[str, Any]) -> tuple[list[Any], list[Any]]:
        large, small = scheme.readings(runs[0], drawn["length"])
        for run in runs[1:]:
            reading = large if run[size] == runs[0][size] else small
            reading.add(run)
        if problem := large.problem or small.problem:
            raise WrongShape(problem)
        if not large.items and not small.items:
            raise Skip("there was no item to page through")
        if large.is_over and small.is_over:
            return large.items, small.items
        shared = min(len(large.items), len(small.items))
        return large.items[:shared], small.items[:shared]

    def fit(source: Run, drawn: Mapping[str, Any]) -> dict[str, int]:
        return {"length": scheme.small_length(source, drawn["length"])}

    fitted_by(follow, fit)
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


@attrs.frozen
class _Scheme:
    """How a subject is asked for a page, and how its answer is read."""

    start: str
    size: str
    is_numbered: bool
    view: View | None
    cursor: Callable[[Any], Any] | None

    def check(self, source: Run) -> None:
        """Raise unless the source is a page to start from."""
        if source.error is not None:
            raise Skip(f"the source was invalid ({source.error.kind})")
        if self.cursor is None and not isinstance(source[self.start], int):
            raise UsageError(
                f"paging() needs a number as {self.start}, not {describe(source[self.start])}. "
                "For a cursor, give cursor=lambda page: page['next']."
            )
        if self.is_numbered and source[self.start] > 1:
            raise Skip("the source was not the first page")

    def small_length(self, source: Run, drawn: int) -> int:
        return drawn + 1 if drawn == source[self.size] else drawn

    def readings(self, source: Run, length: int) -> tuple[_Reading, _Reading]:
        """Return a reading at the source's size, which has its first page, and a new small one."""
        large = _Reading(self, source, source[self.size])
        large.add(source)
        length = self.small_length(source, length)
        grows_after = _SINGLES if length == 1 else _PAGES_TO_DOUBLE
        return large, _Reading(
            self, source, length, grows_below=len(large.items), grows_after=grows_after
        )


@attrs.define
class _Reading:
    """One walk through the pages, from the source's start to the end."""

    scheme: _Scheme
    source: Run
    length: Any
    # A small page grows so that a long list takes few calls, but stays below this size.
    grows_below: int | None = None
    grows_after: int = _PAGES_TO_DOUBLE
    items: list[Any] = attrs.field(factory=list)
    is_over: bool = False
    problem: str | None = None
    _cursor: object = None
    _seen_cursors: set[bytes | None] = attrs.field(factory=set)
    _pages: int = 0
    # The length of a small page that was not full, after which no item may come.
    _short_page: int | None = None

    def next_case(self) -> Case:
        place = self.source[self.scheme.start]
        if self._cursor is not None:
            place = self._cursor
        elif self.scheme.is_numbered:
            place += self._pages
        elif self.scheme.cursor is None:
            place += len(self.items)
        return self.source.but(**{self.scheme.start: place, self.scheme.size: self.length})

    def add(self, run: Run) -> None:
        """Take in the next page."""
        if run.error is not None:
            self.is_over = True
            return
        page = listed_items("paging", run.output, self.scheme.view)
        self._check_length(len(page))
        self.items += page
        self._pages += 1
        if self.scheme.cursor is None:
            self.is_over = not page
        else:
            self._follow(self.scheme.cursor(run.output))
        if self._pages >= _MOST_PAGES and not self.is_over:
            self.problem = f"the pages did not end after {_MOST_PAGES:,} of them"
        may_grow = self.grows_below is not None and 2 * self.length < self.grows_below
        if may_grow and len(self.items) == self.grows_after * self.length:
            self.length *= 2
            self._pages //= 2

    def _check_length(self, count: int) -> None:
        if isinstance(self.length, int) and 0 < self.length < count:
            self.problem = f"a page of size {self.length} has {plural(count, 'item')}"
        if count and self._short_page is not None:
            self.problem = f"a page of size {self.length} has {plural(self._short_page, 'item')}"
        # A service may cap a large size, and one with cursors may give a short page at any time.
        if self.grows_below is not None and self.scheme.cursor is None and count < self.length:
            self._short_page = count

    def _follow(self, cursor: object) -> None:
        self.is_over = cursor is None
        if (mark := fingerprint(cursor)) and mark in self._seen_cursors:
            self.problem = f"the cursor {describe(cursor, 80)} came again, so the pages never end"
        self._cursor = cursor
        self._seen_cursors.add(mark)
