"""Relations for services: filters divide the whole, and what was made can be taken back."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from numbers import Number
from typing import Any

import attrs

from morph import Case, Comparison, Relation, Run, UsageError
from morph.comparators import unordered
from morph.extend import Comparator, Skip, as_comparison
from morph.extend.options import comparator, function, refusal
from morph.extend.text import describe, name_of
from morph.extend.values import items
from morph.relations._calls import as_strategy
from morph.relations._expectation import CLOSE, Expectation, argument_names, call_text

View = Callable[[Any], Any]


def listed_items(factory: str, output: object, view: View | None) -> list[Any]:
    """Return the items of a service's answer, which `view` takes out of an envelope."""
    found: Any = output if view is None else view(output)
    if isinstance(found, Mapping | str | None):
        source = "the subject" if view is None else "the view"
        raise UsageError(
            f"{factory}() needs a list of items, but {source} returned {describe(found, 80)}. "
            "Pick the list out, as in view=lambda page: page['items']."
        )
    if hasattr(found, "notna"):  # pandas writes a null as NaN or as None, by its column's dtype
        found = found.astype(object).where(found.notna(), None)
    return items(found)


def partition(
    argument: str,
    values: Sequence[Any] | Callable[[Any], Sequence[Any]],
    /,
    *,
    whole: object = None,
    view: View | None = None,
    by: Comparator | None = None,
) -> Relation:
    """The results for these values of a filter share no item, and make up the result for `whole`.

    `values` is a list, or a function from the source's value of the argument to one. `view` gives
    a result's items. Results that are numbers, such as counts, must add up.
    """
    argument_names("partition", [argument])
    if not callable(values) and (isinstance(values, str) or len(_as_list(values)) < 2):
        raise refusal("partition", "values", "a list of two or more values, or a function", values)
    if view is not None:
        function("partition", "view=", view)
    by = comparator("partition", by)

    def follow(source: Run) -> list[Case]:
        parts = values(source[argument]) if callable(values) else values
        return [source.but(**{argument: value}) for value in (whole, *parts)]

    def expect(_: Run, *runs: Run) -> Comparison:
        seen = [run.output if view is None else view(run.output) for run in runs]
        if {isinstance(result, Number) for result in seen if result is not None} == {True}:
            total, *shares = (result or 0 for result in seen)  # SQL's sum of no rows is NULL
            if not total and not any(shares):
                raise Skip("there was nothing to divide")
            result = as_comparison((by or CLOSE)(total, sum(shares)), "the comparator")
            claim = "the whole should be the sum of the parts"
        else:
            everything, *parts = (listed_items("partition", run.output, view) for run in runs)
            joined = [item for part in parts for item in part]
            if not everything and not joined:
                raise Skip("there was no item to divide")
            result = unordered(by or CLOSE)(everything, joined)
            claim = "each item of the whole should be in just one part"
        return result or attrs.evolve(result, explanation=f"{claim}: {result.explanation}")

    return Relation(call_text("partition", [argument]), follow=follow, expect=expect)


def _as_list(values: object) -> Sequence[Any]:
    return list(values) if isinstance(values, Collection) else []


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
