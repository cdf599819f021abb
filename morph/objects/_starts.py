"""Starting objects that come from a strategy."""

from __future__ import annotations

import contextlib
import pickle
from collections.abc import Callable
from typing import Any

from hypothesis import strategies as st

from morph import UsageError
from morph.extend.sources import recording, values_from
from morph.extend.text import describe
from morph.extend.values import attributes, packed, replica, same_state


class Given:
    """An object to start from. It is never touched: each run gets one of its own."""

    def __init__(self, value: Any, redraw: Callable[[], list[Any] | None] | None = None) -> None:
        self.value = value
        self._redraw = redraw

    def fresh(self) -> Any:
        # Building it again is more faithful than any copy, but `st.just` builds nothing.
        again = self._redraw() if self._redraw else None
        if again and again[0] is not self.value and not self._shares_with(again[0]):
            return again[0]
        self._redraw = None
        return replica(self.value)

    def _shares_with(self, other: Any) -> bool:
        theirs = attributes(other)
        return any(
            type(part).__hash__ is None and part is theirs.get(name)
            for name, part in attributes(self.value).items()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        self.fresh()  # finds out whether it can be built again
        with contextlib.suppress(Exception):  # some strategies cannot be pickled
            if self._redraw is not None and pickle.loads(packed(self._redraw)):
                return Given, (replica(self.value), self._redraw)
        survived = same_state(self.value, pickle.loads(packed(replica(self.value))))
        if not survived:
            raise UsageError(
                f"pickle changes the starting object {self!r} ({survived.explanation}), so it "
                "cannot be sent to a worker. Check it without workers or a timeout."
            )
        return Given, (replica(self.value),)

    def __repr__(self) -> str:
        return describe(replica(self.value), 200)


def itself(start: Any) -> Any:
    """The factory of an interface whose starting objects are drawn."""
    return start


def given_objects(strategy: st.SearchStrategy[Any]) -> st.SearchStrategy[Given]:
    def build(values: list[Any], choices: tuple[Any, ...]) -> Given:
        return Given(values[0], lambda: values_from([strategy], choices))

    return recording([strategy], build)
