"""What the catalogue's relations expect, and the checks on their arguments."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import attrs

from morph import Case, Comparison, Run, UsageError, comparators
from morph.extend import Comparator, Skip, as_comparison
from morph.extend.text import describe, name_of
from morph.extend.values import Tolerance, compare
from morph.relations import _numbers
from morph.relations._arguments import selected

Output = Literal["same", "alike"] | Callable[[Any], Any]
# From a trial's runs and drawn parameters to the two values that must match.
Sides = Callable[[Sequence[Run], Mapping[str, Any]], tuple[Any, Any]]

CLOSE = comparators.close()


def outputs(runs: Sequence[Run], _: Mapping[str, Any]) -> tuple[Any, Any]:
    return runs[0].output, runs[-1].output


class WrongShape(Exception):
    """Raised by `sides` for an output that the relation cannot hold of, whatever its numbers."""


@contextmanager
def of_output() -> Iterator[None]:
    """Make a violation of what would skip an input, since a subject may not pick its trials."""
    try:
        yield
    except (Skip, UsageError) as error:
        raise WrongShape(str(error)) from None


@attrs.frozen(kw_only=True)
class Expectation:
    """Compares two values that it takes from a trial, and says what it expected of them."""

    # The arguments that the relation changes. With none named, all of them.
    names: Sequence[str] = ()
    # The columns of those arguments that it changes, if not all.
    columns: Sequence[Any] | None = None
    sides: Sides = outputs
    claim: str | Callable[[Sequence[Run]], str] = "the output should not change"
    # The user's comparator, which has the last word: no rounding is excused under it.
    by: Comparator | None = None
    default: Comparator = CLOSE
    # The runs whose rounding errors may explain a difference.
    rounded: Sequence[int] = (0,)
    # The side, 0 or 1, that is the reference for the other.
    trusted: int = 0
    # Whether the follow-up's input is the source's output, which is to give the input back.
    is_fed_back: bool = False
    # The size of the numbers that the follow-up rounds at, if not that of each input.
    rounds_at: Callable[[Sequence[Run]], float] | None = None
    # Raises `Skip` for a failed trial that the relation's own change explains.
    doubt: Callable[[Sequence[Run]], None] | None = None
    # Likewise, but it may yield cases and is sent their runs.
    inquiry: Callable[[Sequence[Run]], Generator[list[Case], list[Run], None]] | None = None
    # Gives the remarks of a trial that held, from its source.
    remarks: Callable[[Run], Sequence[str]] | None = None

    @property
    def keeps_output(self) -> bool:
        return self.sides is outputs and self.default is CLOSE

    def allows_rounding(self, runs: Sequence[Run]) -> bool:
        return self.by is None

    def arguments(self, run: Run) -> dict[str, Any]:
        return selected(run, self.names, self.columns) or run.inputs

    def __call__(self, *runs: Run, **drawn: Any) -> Comparison:
        try:
            first, second = self.sides(runs, drawn)
        except WrongShape as error:
            return Comparison(False, f"the output has the wrong shape: {error}")
        result = self.compared(runs, first, second)
        if result:
            remarks = self.remarks(runs[0]) if self.remarks else ()
            return attrs.evolve(result, remarks=[*result.remarks, *remarks]) if remarks else result
        claim = self.claim if isinstance(self.claim, str) else self.claim(runs)
        return attrs.evolve(result, explanation=f"{claim}: {result.explanation}")

    def tolerance(self, runs: Sequence[Run], *, is_strict: bool = True) -> Tolerance:
        """Return the default tolerance, which the side under test cannot widen by its types."""
        inputs = self.trusted_inputs(runs)
        size = _numbers.width(inputs) if _numbers.has_floats(inputs) else math.inf
        return Tolerance(trusted=self.trusted, input_bytes=size, is_strict=is_strict)

    def trusted_inputs(self, runs: Sequence[Run]) -> list[dict[str, Any]]:
        """Return the inputs of each run, less those that the subject made itself."""
        return [run.inputs for run in (runs[:1] if self.is_fed_back else runs)]

    def compared(
        self, runs: Sequence[Run], first: Any, second: Any, *, is_strict: bool = True
    ) -> Comparison:
        """Compare the two sides of a trial. `is_strict` is as for a `Tolerance`."""
        result = as_comparison((self.by or self.default)(first, second), "the comparator")
        if result and result.residual and self.by is None and self.default is CLOSE:
            return compare(first, second, self.tolerance(runs, is_strict=is_strict)) and result
        return result


def fitted_by(follow: Any, fit: Callable[[Run, Mapping[str, Any]], Mapping[str, Any]]) -> None:
    """Declare what `follow` makes of drawn parameters, unless it is told to take them `as_given`.

    Reports show what `fit` returns, and those values must give the same follow-up as given.
    """
    follow.fitted_parameters = fit


def argument_names(factory: str, names: Sequence[Any], least: int = 1) -> tuple[str, ...]:
    if len(names) < least or not all(isinstance(name, str) and name for name in names):
        example = ", ".join(f'"{name}"' for name in ("x", "y")[:least])
        raise UsageError(
            f"{factory}() takes names of the subject's arguments, as in {factory}({example}), "
            f"but got {describe(list(names), 80)}."
        )
    if len(set(names)) < len(names):
        raise UsageError(f"{factory}() got one argument's name twice: {describe(list(names))}.")
    return tuple(names)


def call_text(factory: str, names: Sequence[str], **options: Any) -> str:
    """A relation's name: the call that made it, less the options left at their defaults."""
    shown = [
        f"{key}={name_of(value) if callable(value) else value}"
        for key, value in options.items()
        if value is not None and (key, value) not in (("axis", 0), ("output", "same"))
    ]
    return f"{factory}({', '.join([*names, *shown])})"


def expected_output(
    factory: str, output: Output, alike: Sides | None = None, done: str = ""
) -> dict[str, Any]:
    """The `sides` and `claim` that an `output=` option stands for."""
    if callable(output):
        return {
            "sides": lambda runs, _: (output(runs[0].output), runs[-1].output),
            "claim": f"the output should be {name_of(output)} of the source's output",
        }
    if isinstance(output, str) and output == "same":
        return {}
    if isinstance(output, str) and output == "alike" and alike is not None:
        return {"sides": alike, "claim": f"the output should be the source's output, {done}"}
    raise UsageError(
        f'{factory}(output=...) must be "same", {"" if alike is None else _ALIKE}or a function '
        f"from the source's output to the follow-up's, not {describe(output, 80)}."
    )


_ALIKE = '"alike", '
