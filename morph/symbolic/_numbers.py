"""Pass numbers between a subject, which has its own types, and sympy, which has assumptions."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable
from numbers import Integral, Number
from typing import Any

import attrs
import numpy as np

from morph import Comparison, Run, UsageError
from morph.comparators import close
from morph.extend import Skip
from morph.extend.text import describe
from morph.symbolic._ball import EPSILON, Ball

# The error of one careful operation, and of a whole function's output, in epsilons.
PER_OPERATION = 4
PER_OUTPUT = 1024


@attrs.frozen
class Slack:
    """What the user allows on top of rounding, for a subject that only approximates."""

    rel: float | None
    abs: float | None

    def __attrs_post_init__(self) -> None:
        close(rel=self.rel, abs=self.abs)  # refuses the same values, in the same words

    def around(self, output: Any, epsilon: float) -> float:
        """How far one output may be off."""
        return float(max(PER_OUTPUT * epsilon, self.rel or 0) * abs(output) + (self.abs or 0) / 2)


def epsilon_of(runs: Iterable[Run]) -> float:
    """That of the coarsest float type among these inputs and outputs."""
    values = (value for run in runs for value in (run.output, *run.inputs.values()))
    kinds: list[Any] = [
        value.dtype for value in values if isinstance(value, np.generic | np.ndarray)
    ]
    return max([EPSILON, *(float(np.finfo(kind).eps) for kind in kinds if kind.kind in "fc")])


def ball_of(name: str, value: Any) -> Ball:
    """An argument's value."""
    if not isinstance(value, Number):
        raise UsageError(
            f"a symbolic relation needs one number for {name!r}, not {describe(value, 80)}. "
            "Wrap a vectorised subject in a function of numbers."
        )
    try:
        whole = complex(value)  # type: ignore[call-overload]
    except OverflowError:
        whole = complex(math.inf)
    if whole.imag:
        raise Skip("an input was not real")
    number = whole.real
    if not math.isfinite(number):
        raise Skip("an input was NaN or infinite")
    return Ball(number, 0.0 if number == value else math.ulp(number))


def output_of(run: Run) -> Any:
    """A run's output as a float, or as a complex number if it is one."""
    output = run.output
    while isinstance(output, np.ndarray | list | tuple) and np.size(output) == 1:
        output = np.ravel(output).item()
    if output is None:
        raise Skip("an output was None. Does the subject lack a `return`?")
    try:
        number = None if isinstance(output, str) else complex(output)
    except OverflowError:
        return math.inf
    except TypeError:
        number = None
    if number is None:
        raise UsageError(
            f"a symbolic relation needs one number as the output, not {describe(output, 80)}."
        )
    return number if number.imag else number.real


def unless_finite(outputs: Iterable[Any]) -> Comparison | None:
    """The failure to report if only some outputs are finite. If none is, nothing can be said."""
    finite = {cmath.isfinite(output) for output in outputs}
    if True not in finite:
        raise Skip("no output was finite")
    return Comparison(False, "one output is finite and another is not") if False in finite else None


def like(original: Any, ball: Ball) -> tuple[Any, Ball]:
    """A follow-up's argument, in the source's type where that can hold it, and its ball."""
    if isinstance(original, Integral) and not ball.radius and ball.value == int(ball.value):
        return int(ball.value), ball
    if isinstance(original, Integral) and abs(ball.value) >= 2**53:
        raise Skip("an integer was too large for a float to hold")
    if isinstance(original, np.floating):
        with np.errstate(over="ignore"):
            value = type(original)(ball.value)
        if not np.isfinite(value):
            raise Skip("a follow-up input overflowed")
        return value, Ball(float(value), ball.radius + abs(float(value) - ball.value))
    return ball.value, ball


def admits(symbol: Any, value: float) -> bool:
    """Whether a real value meets the symbol's assumptions."""
    import sympy

    assumed = symbol.assumptions0
    if assumed.keys() <= sympy.Symbol("x", real=True).assumptions0.keys():
        return True
    number = sympy.Rational(value)
    return all(getattr(number, f"is_{fact}", truth) == truth for fact, truth in assumed.items())


def require_admitted(symbol: Any, value: float) -> None:
    if not admits(symbol, value):
        raise Skip(f"{symbol} did not meet its assumptions")


def judged(text: str, gap: float, tolerance: float) -> Comparison:
    """`text` says what was compared, and `gap` by how much it missed."""
    residual = gap / tolerance if tolerance else math.inf if gap > 0 else 0.0
    detail = f"off by {gap:.3g}, where {tolerance:.3g} is allowed" if gap > 0 else "as expected"
    return Comparison(gap <= tolerance, f"{text}: {detail}", residual=max(residual, 0.0))
