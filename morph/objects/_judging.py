"""Compare two traces, tell nondeterminism from a fault, and state the bounds of a pass."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from morph import Comparison, Relation, Run, Trial, UsageError, comparators
from morph.extend import HOLDS, Asking, Comparator, Cost, Policy, Skip, extra
from morph.extend.options import function
from morph.extend.text import plural
from morph.extend.values import ATOMS, UNAWAITED, Items, Raised, Unread, unread_in
from morph.objects._outcomes import Move, Outcome, alike, is_arbitrary, same_items
from morph.objects._pasting import paste
from morph.objects._playing import Player, Target, Trace
from morph.objects._scripts import Vocabulary
from morph.objects._steps import Call, calls_only

# The one call that is compared under `view=`.
VIEW = Call("[view]", observes=True, gives="value")

_REPEATS = 5
_PLAIN = frozenset({int, bool, float, str, type(None), list, tuple, dict, set, Items})
_CLOSE = comparators.close()


@attrs.frozen
class Difference:
    """The first call whose outcomes differ, with its place in each trace."""

    call: Call
    views: tuple[tuple[Trace, int], tuple[Trace, int]]
    outcomes: tuple[Outcome, Outcome]

    def explained(self, first: str, second: str, advice: str = "") -> Comparison:
        left, right = self.outcomes
        text = f"{self.call!r} {in_words(left)} {first}, but {in_words(right)} {second}."
        if all(isinstance(side.value, list) for side in (left, right)):
            text += " Only the order differs." if same_items(left.value, right.value) else ""
        if "..." in text and type(left.value) is type(right.value) in (list, Items, tuple, dict):
            with contextlib.suppress(TypeError):  # the values are cut short, so say where
                text += f" In detail: {_CLOSE(left.value, right.value).explanation}."
        return Comparison(False, f"{text} {advice}".strip(), exhibits=[paste(*self.views)])


def in_words(found: Outcome) -> str:
    return repr(found) if isinstance(found.value, Raised) else f"gives {found!r}"


@attrs.frozen
class OutcomeComparer:
    """Compares outcomes, each by the comparator for its name."""

    by: Mapping[str, Comparator]
    targets: Mapping[str, Target]
    default: Comparator | None = None
    # For results that the user gave no comparator for.
    close: Comparator = _CLOSE

    def alike(self, call: Call, first: Outcome, second: Outcome) -> bool:
        by = self.by.get(call.name, self.default)
        if by is None and _are_equal(first.value, second.value):
            return True
        target = self.targets.get(call.name, call.name)
        name = target if isinstance(target, str) else call.name
        return alike(name, first, second, by or self.close)

    def difference(self, first: Trace, second: Trace) -> Difference | None:
        """Traces are lined up at their ends, as one may have a history that the other lacks."""
        left, right = first.seen(), second.seen()
        count = min(len(left), len(right))
        pairs = zip(left[len(left) - count :], right[len(right) - count :], strict=True)
        for (at, call, mine), (other_at, _, theirs) in pairs:
            if not self.alike(call, mine, theirs):
                if call.name in ("pop", "popitem") and is_arbitrary(mine, theirs):
                    return None  # each gave up an item of its choice, so they part ways here
                return Difference(call, ((first, at), (second, other_at)), (mine, theirs))
        return None


def _are_equal(left: Any, right: Any) -> bool:
    """A short cut: nearly all outcomes are equal, and a comparator walks them slowly."""
    try:
        return type(left) is type(right) and type(left) in _PLAIN and bool(left == right)
    except Exception:  # there is an array inside
        return False


def _blank(call: Call, value: Any) -> str:
    """Return what a call did, if that says nothing of the object."""
    if type(value) is Unread:
        return f"gave {value.what}"
    if type(value) is Raised and call.name == VIEW.name:
        return f"raised {value.kind}: {value.message}"
    return f"gave {value!r}" if value is None or type(value) is Move else ""


class TraceCheck(Policy):
    """Compares the traces of one relation in one check, and tallies how far it got."""

    def __init__(self, comparer: OutcomeComparer, remark: str = "") -> None:
        self.comparer = comparer
        self.remark = remark
        self.passed = "no difference"
        # The length of the shortest script that differed from itself, and what it showed.
        self.unsteady: tuple[int, str] | None = None
        # An example of the compared results, for as long as none could have shown a fault.
        self.blank: str | None = None
        self._has_substance = False

    def compare(
        self, first: Run, second: Run, explain: Callable[[Difference], Comparison]
    ) -> Asking[Comparison]:
        """Return whether two runs showed the same, or else the explained difference."""
        difference = self.comparer.difference(first.output, second.output)
        if difference is None:
            self._note_substance(first.output)
            return HOLDS
        yield from self.require_steady(first, second)
        return explain(difference)

    def _note_substance(self, trace: Trace) -> None:
        for _, call, found in () if self._has_substance else trace.seen():
            if not (blank := _blank(call, found.value)):
                self._has_substance, self.blank = True, None
                return
            if call.observes or self.blank is None:
                self.blank = f"{call!r} {blank}"

    def require_steady(self, *runs: Run, repeats: int = _REPEATS) -> Asking[None]:
        """Raise `Skip` unless each script shows the same when it runs again."""
        runs *= repeats if self.unsteady is None else 1
        repeated = yield [extra(run.but(script=run.output.script)) for run in runs]
        for run, again in zip(runs, repeated, strict=True):
            trace = run.output
            if (found := self.comparer.difference(trace, again.output)) is not None:
                steps = trace.script.steps[: found.views[0][1] + 1]
                left, right = found.outcomes
                text = (
                    f"{trace.player.name} is nondeterministic: in two runs of the script "
                    f"{trace.script.with_steps(calls_only(steps))!r}, the last call "
                    f"{in_words(left)} and then {in_words(right)}. Fix its clock or seed in the "
                    f"factory, see whether instances share state, or leave {found.call.name} out."
                )
                self.unsteady = min(self.unsteady or (len(steps), text), (len(steps), text))
                break
        if self.unsteady is not None:
            raise Skip("the class is nondeterministic")

    def completed(self, relation: Relation, *, rounds: int = 1, **parts: Any) -> Relation:
        """Return the relation with these parts, and with this check to tally its trials."""
        cost = Cost(rounds=rounds, weight=3, copies=False)
        return relation.but(policies=[*relation.policies, self, cost], **parts)

    def tally(self) -> _Bounds:
        return _Bounds(self)


class _Bounds:
    """Says how far the search went, and notices a search that reached nothing."""

    def __init__(self, traces: TraceCheck) -> None:
        self.traces = traces
        self.scripts = self.longest = 0
        self.has_failed = False
        self.calls: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()
        # By name and arguments, since a law may miscall a method that the scripts call well.
        self.misuses: dict[tuple[Any, ...], str | None] = {}
        self.has_written = self.has_start = False
        self.messages: dict[str, str] = {}
        self.observers: set[str] = set()
        self.unread: dict[str, Unread] = {}
        # By name, the fewest items that were read of an iterator that did not end.
        self.cut: dict[str, int] = {}
        # The first outcome of each call, until some call shows another.
        self.unvaried: dict[str, Outcome] | None = {}

    def add(self, trial: Trial) -> None:
        self.scripts += 1
        self.has_failed |= not trial.holds
        if self.has_failed:
            return
        self.has_written |= getattr(trial.runs[0].inputs.get("script"), "is_written", False)
        is_viewed = trial.runs[-1].error is None and VIEW in trial.runs[-1].output.script.steps[-1:]
        for trace in (run.output for run in trial.runs if run.error is None):
            self.has_start |= bool(trace.script.start)
            operations = 0
            for step, found in zip(trace.script.steps, trace.outcomes, strict=True):
                if isinstance(step, Call):
                    operations += not step.observes and not step.quiet
                    self.note(step, found.value)
                    if not is_viewed or step.name == VIEW.name:
                        self.note_variety(step, found)
            self.longest = max(self.longest, operations)

    def note(self, step: Call, value: Any) -> None:
        self.calls[step.name] += 1
        if step.observes:
            self.observers.add(step.name)
        is_compared = not step.quiet and type(value) not in ATOMS
        if (is_compared or (type(value) is Unread and value == UNAWAITED)) and (
            unread := unread_in(value)
        ):
            self.unread[step.name] = unread
        if type(value) is Items and value.is_cut and not step.quiet:
            self.cut[step.name] = min(len(value), self.cut.get(step.name, len(value)))
        shape = (step.name, len(step.args), *step.named)
        if type(value) is Raised:
            self.errors[step.name] += 1
            self.messages[step.name] = f"{value.kind}: {value.message}"
        if type(value) is Raised and value.is_misuse:
            self.misuses.setdefault(shape, self.messages[step.name])
        else:
            self.misuses[shape] = None

    def note_variety(self, step: Call, found: Outcome) -> None:
        if self.unvaried is not None and not step.quiet:
            first = self.unvaried.setdefault(step.name, found)
            if not self.traces.comparer.alike(step, first, found):
                self.unvaried = None

    def conclude(self) -> Comparison | None:
        if self.has_failed:
            return None
        for (name, *_), message in self.misuses.items():
            if message is not None:
                raise UsageError(
                    f"every call of {name!r} failed before it reached the object ({message}). "
                    "Check its name, and give one strategy per argument, or in a law one value."
                )
        if self.traces.unsteady is not None:
            raise Skip(self.traces.unsteady[1])
        failing = [name for name, count in self.calls.items() if self.errors[name] == count]
        # With no drawn start, operations that all raise leave only a new object to look at.
        operations = set() if self.has_start else self.calls.keys() - self.observers
        for role, names in ("observer", self.observers), ("operation", operations):
            if names and names.issubset(failing) and not self.has_written:
                name = min(names)
                raise Skip(f"every {role} always raised, as {name} did with {self.messages[name]}")
        for name, unread in self.unread.items():
            if unread == UNAWAITED:
                raise Skip(f"{name} is async, so it never ran. Check it with events.asyncio().")
        if self.traces.blank is not None:
            raise Skip(f"no result that was compared shows the object: {self.traces.blank}")
        text = (
            f"{self.traces.passed} within these bounds: {plural(self.scripts, 'script')} of up to "
            f"{plural(self.longest, 'operation')}, {plural(self.calls.total(), 'call')} in all."
        )
        remarks = [f"Every call of {name} raised {self.messages[name]}" for name in failing]
        for name, unread in self.unread.items():
            remarks.append(f"{name} gave {unread.what}, so its contents were not compared.")
        for name, count in self.cut.items():
            remarks.append(f"{name} did not end, so only its first {count:,} items were compared.")
        if self.unvaried is not None and not self.has_written:
            # An operation with no argument, such as `pop`, may rightly fail on an empty object.
            for name in (name for name, count, *_ in self.misuses if count and name in failing):
                if name not in self.observers:
                    raise Skip(f"the object never changed, and {name} raised {self.messages[name]}")
            remarks.append("No operation ever changed what the object shows.")
        return Comparison(True, f"{text} {self.traces.remark}".strip(), remarks=remarks)


@attrs.frozen
class Model:
    """All that a relation needs of an interface."""

    player: Player
    vocabulary: Vocabulary
    comparer: OutcomeComparer
    # What the interface leaves out.
    remark: str = ""

    def trace_check(self, by: Comparator | None = None) -> TraceCheck:
        """Return a new check of traces. `by` compares every result, if it is given."""
        comparer = self.comparer if by is None else attrs.evolve(self.comparer, by={}, default=by)
        return TraceCheck(comparer, self.remark)

    def with_view(self, view: Any) -> Model:
        """Return the model in which the step `VIEW` calls this function of the object."""
        if view is None:
            return self
        targets = {**self.player.targets, VIEW.name: function("a law", "view=", view)}
        return attrs.evolve(self, player=attrs.evolve(self.player, targets=targets))
