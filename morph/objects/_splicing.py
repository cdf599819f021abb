"""Check a law on a class: put its steps into generated histories."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import Case, Comparison, Relation, Run, Trial, UsageError
from morph.extend import HOLDS, Asking, Policy, Skip, extra
from morph.extend.values import Raised
from morph.objects._arguments import Domain
from morph.objects._judging import VIEW, Model
from morph.objects._levels import Pair
from morph.objects._pasting import paste
from morph.objects._playing import Player, Trace
from morph.objects._steps import (
    MARK,
    AnyStep,
    Call,
    Earlier,
    Script,
    TwinCall,
    as_call,
    calls_only,
    quietly,
)
from morph.scripts import Law, Step

_MOST_CONDITIONS = 6  # each one replays the history
Drawn = Mapping[str, Any]


class Splicer:
    """Makes and compares the two scripts of a law."""

    def __init__(self, model: Model, law: Law) -> None:
        self.model, self.law = model.with_view(law.view), law
        self.traces = model.trace_check(law.by)
        self.precondition = _Precondition(model.player, Law(law.kind, (), when=law.when))

    def equivalence(self, relation: Relation) -> Relation:
        """Return the relation under which no later call tells the two ways apart."""

        def expect(source: Run, first: Run, second: Run, /) -> Asking[Comparison]:
            after = [f"after {label}" for label in self.law.labels]
            return self.traces.compare(first, second, lambda found: found.explained(*after))

        follow = self.at_every_mark if self.law.view is None else self.at_last_mark
        watched = relation.but(policies=[*relation.policies, _OwnErrors(self.law)])
        return self.completed(watched, follow, expect)

    def distinction(self, relation: Relation) -> Relation:
        """Return the relation under which some later calls tell the two ways apart."""

        def expect(source: Run, /, *runs: Run) -> Asking[Comparison]:
            ends = [run.output for run in runs]
            players, scripts = [self.model.player] * 2, [trace.script for trace in ends]
            pair = Pair(players, scripts, self.model.vocabulary, self.traces.comparer)
            if (yield from pair.by_observation()) is not None:
                yield from self.traces.require_steady(*pair.differing, repeats=1)
                return HOLDS
            code = paste(*((trace, len(trace.outcomes) - 1) for trace in ends))
            text = f"nothing tells {' from '.join(self.law.labels)}. Tried: {pair.searched}."
            return Comparison(False, text, exhibits=[code])

        self.traces.passed = "every pair was told apart"
        return self.completed(relation, self.at_last_mark, expect)

    def completed(self, relation: Relation, follow: Any, expect: Any) -> Relation:
        draw = {key: self.step_of(name) for key, name in self.law.operations.items()}
        for key, source_of in (relation.draw or {}).items():
            is_strategy = isinstance(source_of, st.SearchStrategy)
            draw[key] = self.reusing(Domain(source_of, relation.name)) if is_strategy else source_of
        return self.traces.completed(relation, rounds=5, follow=follow, expect=expect, draw=draw)

    def step_of(self, name: str) -> Callable[[Case], st.SearchStrategy[Any]]:
        """Return a draw of one call of an operation or an observer."""
        vocabulary = self.model.vocabulary
        members = {
            member.name: member for member in (*vocabulary.observers, *vocabulary.operations)
        }
        if name not in members:
            raise UsageError(
                f"a law names {name!r}, but {self.model.player.name} has only {list(members)}."
            )
        arguments = [self.reusing(domain) for domain in members[name].domains]
        return lambda source: st.builds(
            Step, st.just(name), st.tuples(*(argument(source) for argument in arguments))
        )

    def reusing(self, domain: Domain) -> Callable[[Case], st.SearchStrategy[Any]]:
        """Return a draw that often takes a value from the history, and so hits a key in use."""

        def strategy(source: Case) -> st.SearchStrategy[Any]:
            script = source["script"]
            history = calls_only(script.steps[: max(script.marks(), default=0)])
            met = [
                arg
                for call in history
                for arg, own in zip(call.args, self.model.vocabulary.domains_of(call), strict=False)
                if type(arg) is not Earlier and not call.observes
                if own.key == domain.key or domain.admits(arg)
            ]
            return domain.strategy | st.sampled_from(met[-40:]) if met else domain.strategy

        return strategy

    def ways(self, drawn: Drawn) -> list[list[Call]]:
        ways = self.law.ways(self.law.parts(drawn))
        return [[as_call(step, quiet=True) for step in way] for way in ways]

    def applies(self, source: Run, steps: Sequence[AnyStep], drawn: Drawn) -> Asking[bool]:
        if self.law.when is None:
            return True
        inputs = {"script": source.output.script.with_steps(steps), "drawn": drawn}
        (run,) = yield [extra(Case(inputs, subject=self.precondition))]
        if isinstance(run.output, _Thrown):
            raise run.output.error
        return bool(run.output)

    def at_every_mark(self, source: Run, /, **drawn: Any) -> Asking[list[Case]]:
        script, ways = source.output.script, self.ways(drawn)
        history, marks = _history(source), len(script.marks())
        stride = -(-marks // _MOST_CONDITIONS) if self.law.when else 1
        scripts: tuple[list[AnyStep], list[AnyStep]] = [], []
        uses = 0
        for step in history:
            marks -= step == MARK
            is_due = step == MARK and marks % stride == 0
            is_used = is_due and (yield from self.applies(source, scripts[0], drawn))
            uses += is_used
            for steps, calls in zip(scripts, ways, strict=True):
                steps += [step, *calls] if is_used else [step]
        if not uses:
            raise Skip("`when` was false")
        if not calls_only(history[history.index(MARK) :]):
            raise Skip("the script has no call after its |")
        return [source.but(script=script.with_steps(steps)) for steps in scripts]

    def at_last_mark(self, source: Run, /, **drawn: Any) -> Asking[list[Case]]:
        script, ways, steps = source.output.script, self.ways(drawn), _history(source)
        marks = [at for at, step in enumerate(steps) if step == MARK]
        for at in reversed(marks[-_MOST_CONDITIONS:]):
            if (yield from self.applies(source, steps[:at], drawn)):
                before = quietly(steps[:at])
                if self.law.view is None:
                    return [source.but(script=script.with_steps([*before, *way])) for way in ways]
                viewed = [script.with_steps([*before, MARK, *way, VIEW]) for way in ways]
                return [Case({"script": variant}, subject=self.model.player) for variant in viewed]
        raise Skip("`when` was false")


@attrs.frozen
class _OwnErrors(Policy):
    """Remarks on exceptions from a law's own calls, whose results are compared with nothing."""

    law: Law

    def tally(self) -> _ErrorTally:
        return _ErrorTally(self.law)


class _ErrorTally:
    def __init__(self, law: Law) -> None:
        self._law = law
        # By name: what a call raised, or `None` once such a call has worked.
        self._always: dict[str, Raised | None] = {}
        self._one_sided: str | None = None

    def add(self, trial: Trial) -> None:
        if not trial.holds:
            return
        ways = [self._errors(run.output) for run in trial.runs[-2:]]
        for errors, others, label in zip(ways, ways[::-1], self._law.labels, strict=True):
            if errors and not others:
                self._one_sided = f"{label} raised {errors[0].kind} where the other way did not"

    def _errors(self, trace: Trace) -> list[Raised]:
        """Return what the law's calls raised. Under a view, the history is quiet as well."""
        start = 0 if self._law.view is None else trace.script.marks()[-1]
        errors = []
        for step, found in zip(trace.script.steps[start:], trace.outcomes[start:], strict=True):
            if isinstance(step, Call) and step.quiet and found is not None:
                if type(found.value) is Raised:
                    errors.append(found.value)
                    self._always.setdefault(step.name, found.value)
                else:
                    self._always[step.name] = None
        return errors

    def conclude(self) -> Comparison:
        remarks = [
            f"In the law's own steps, {name} always raised {error.kind}: {error.message}"
            for name, error in self._always.items()
            if error is not None
        ]
        if self._one_sided and not remarks:
            remarks.append(f"{self._one_sided}. Only what follows a law's steps is compared.")
        return Comparison(True, remarks=remarks)


def _history(source: Run) -> list[AnyStep]:
    """Return the source's steps. What each call gives is open again, as the states will differ."""
    source.output.script.require_marks()
    steps = [step for step in source.output.script.steps if not isinstance(step, TwinCall)]
    return [step.but(gives=None) if isinstance(step, Call) else step for step in steps]


@attrs.frozen
class _Thrown:
    """What `when` raised, which is a fault of the law and not a crash of the class."""

    error: Exception

    def __deepcopy__(self, memo: Any) -> _Thrown:
        return self


@attrs.frozen
class _Precondition:
    """Asks a law's `when` about an object of its own, as looking may change one."""

    player: Player
    law: Law

    @property
    def __name__(self) -> str:
        return f"`when` on {self.player.name}"

    def __call__(self, script: Script, drawn: Drawn) -> bool | _Thrown:
        current = self.player.build(script)
        try:
            return self.law.applies(current, drawn)
        except Exception as error:
            return _Thrown(error)
