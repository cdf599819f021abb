"""Count the trials of one relation that were not judged, and say which of them matter."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

import attrs

from morph._core.results import Trial
from morph._values.comparison import Comparison
from morph._values.describe import describe_inputs, plural

_MOST_REASONS = 20
_MOST_SHOWN = 3
_ROUTINE_SHARE = 0.1


@attrs.frozen
class NoFollowUp(Comparison):
    """The comparison of a trial whose source gave the relation nothing to change."""


@attrs.frozen
class SetAside(Comparison):
    """The comparison of a trial that failed, and that a policy then set aside."""

    failed: Trial = attrs.field(kw_only=True, repr=False)


class Skips:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        # Reasons that only say that a source did not suit the relation.
        self._routine: set[str] = set()
        # By reason: the residual and the text of the largest failure that was set aside.
        self._largest: dict[str, tuple[float, str]] = {}

    def add(self, comparison: Comparison) -> None:
        reason = comparison.explanation
        if reason not in self.counts and len(self.counts) >= _MOST_REASONS:
            reason = "other reasons"
        self.counts[reason] += 1
        if isinstance(comparison, NoFollowUp):
            self._routine.add(reason)
        if isinstance(comparison, SetAside):
            size = _size(comparison.failed)
            if reason not in self._largest or size > self._largest[reason][0]:
                self._largest[reason] = size, _failure_text(comparison.failed)

    def commonest(self) -> str:
        return _listed(self.counts)

    def _set_aside(self) -> int:
        return sum(self.counts[reason] for reason in self._largest)

    def vacuity(self, checked: int) -> str | None:
        """Return why the trials that were checked say too little, if most were set aside."""
        if self._set_aside() <= checked:
            return None
        return (
            f"{self._set_aside():,} of {plural(self._set_aside() + checked, 'trial')} failed and "
            "were set aside. Give tamer sources, or a comparator of your own as by=."
        )

    def remarks(self, checked: int) -> Iterator[str]:
        # The verdict's skips count them all, and a few are part of any pass on floats.
        if self._set_aside() > checked * _ROUTINE_SHARE:
            for reason, (_, text) in self._largest.items():
                count = plural(self.counts[reason], "failed trial")
                yield f"Set aside {count}, because {reason}. The largest: {text}"
        skipped = Counter({why: n for why, n in self.counts.items() if why not in self._largest})
        # A few source cases that a relation cannot change are part of any ordinary pass.
        if checked and (skipped.keys() - self._routine or skipped.total() > checked):
            drawn = plural(self.counts.total() + checked, "trial")
            yield f"Skipped {skipped.total():,} of {drawn}: {_listed(skipped)}."


def _listed(counts: Counter[str]) -> str:
    return "; ".join(f"{why} ({count:,})" for why, count in counts.most_common(_MOST_SHOWN))


def _size(failed: Trial) -> float:
    residual = failed.comparison.residual if failed.comparison is not None else None
    return math.inf if residual is None else residual


def _failure_text(failed: Trial) -> str:
    inputs = describe_inputs(failed.runs[0].inputs, 80)
    found = failed.comparison.explanation if failed.comparison is not None else str(failed.error)
    first_line = found.strip().partition("\n")[0]
    return f"for {inputs}, {first_line[:300].rstrip('.')}."
