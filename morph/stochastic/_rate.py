"""Let a relation fail on a stated share of its trials."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, overload

import attrs

from morph import Comparison, Relation, Status, Trial, UsageError
from morph.exhibits import Table
from morph.extend import Policy, Skip
from morph.extend.options import fraction
from morph.extend.text import describe, plural
from morph.stochastic._wrapping import percent, stats, with_policy

Bound = Literal["lower", "upper"] | None

_MOST_SHOWN = 5


@overload
def tolerate(
    relation: Relation, *, rate: float, confidence: float = ..., bound: Bound = ...
) -> Relation: ...
@overload
def tolerate(
    relation: Sequence[Relation], *, rate: float, confidence: float = ..., bound: Bound = ...
) -> list[Relation]: ...
def tolerate(relation: Any, *, rate: float, confidence: float = 0.95, bound: Bound = None) -> Any:
    """The relation, allowed to be violated in at most `rate` of its trials. A crash still fails.

    The verdict's summary gives the observed rate and its exact interval at `confidence`.
    Its `failing` lists the inputs of every source that failed.
    With `bound="lower"` it fails only if the whole interval is above `rate`. With
    `bound="upper"` it passes only if the whole interval is below.
    """
    if bound not in (None, "lower", "upper"):
        raise UsageError(f'tolerate(bound=...) is "lower" or "upper", not {describe(bound, 80)}.')
    rate = fraction("tolerate", "rate", rate, may_be_zero=True)
    allowance = _Allowance(rate, fraction("tolerate", "confidence", confidence), bound)
    return with_policy("tolerate", relation, allowance)


@attrs.frozen
class Rate(Comparison):
    """The summary of a tolerant relation."""

    rate: float = attrs.field(kw_only=True)
    interval: tuple[float, float] = attrs.field(kw_only=True)
    # The inputs of every source on which a trial was violated.
    failing: Sequence[dict[str, Any]] = attrs.field(kw_only=True, default=(), repr=False)


@attrs.frozen
class _Allowance(Policy):
    rate: float
    confidence: float
    bound: Bound

    tolerant = True

    def tally(self) -> _Count:
        stats()
        return _Count(self)


@attrs.define
class _Count:
    allowance: _Allowance
    trials: int = 0
    violations: int = 0
    sources: int = 0
    last_source: Any = None
    failing: list[dict[str, Any]] = attrs.field(factory=list)
    last_failing: Any = None
    reasons: list[str] = attrs.field(factory=list)

    def add(self, trial: Trial) -> None:
        if trial.status in (Status.held, Status.violated):
            self.trials += 1
            self.violations += trial.status is Status.violated
            self.sources += trial.runs[0] is not self.last_source
            self.last_source = trial.runs[0]
        if trial.status is Status.violated and trial.runs[0] is not self.last_failing:
            self.last_failing = trial.runs[0]
            self.failing.append(trial.runs[0].inputs)
            self.reasons.append(
                trial.comparison.explanation if trial.comparison is not None else ""
            )

    def conclude(self) -> Comparison:
        if not self.trials:
            raise Skip("no trial was completed")
        allowed, bound = self.allowance.rate, self.allowance.bound
        rate = self.violations / self.trials
        low, high = self._interval(rate)
        text = (
            f"{self.violations:,} of {plural(self.trials, 'trial')} violated: {percent(rate)} "
            f"({percent(self.allowance.confidence)} confidence interval {percent(low)} to "
            f"{percent(high)}), with {percent(allowed)} tolerated"
        )
        if bound == "upper" and rate <= allowed < high:
            raise Skip(f"{text}. That is too few trials to show a lower rate")
        holds = (low if bound == "lower" else rate) <= allowed
        shown = [
            ", ".join(f"{k}={describe(v, 80)}" for k, v in inputs.items())
            for inputs in self.failing
        ]
        rows = list(map(list, zip(shown, self.reasons, strict=True)))
        tables = [Table(f"{plural(len(rows), 'source')} failed", ["source", "why"], rows)]
        text += "".join(f"\nfailed: {line}" for line in shown[:_MOST_SHOWN])
        if more := shown[_MOST_SHOWN:]:
            text += f"\nand {len(more):,} more, all in verdict.summary.failing"
        parts: dict[str, Any] = {"failing": self.failing, "exhibits": tables if rows else ()}
        return Rate(holds, text, rate=rate, interval=(low, high), **parts)

    def _interval(self, rate: float) -> tuple[float, float]:
        """Clopper and Pearson's. Draws on one source are not independent, so they count once."""
        tail, beta = (1 - self.allowance.confidence) / 2, stats().beta
        bad, good = rate * self.sources, (1 - rate) * self.sources
        low = float(beta.ppf(tail, bad, good + 1)) if bad else 0.0
        return low, float(beta.isf(tail, bad + 1, good)) if good else 1.0
