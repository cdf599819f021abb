"""Look at a subject, try the relations that fit it, and sort them by how they fared."""

from __future__ import annotations

import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
from hypothesis import Phase, settings

from morph._base.errors import Skip, UsageError
from morph._core.case import Case, Run
from morph._core.policy import Cost
from morph._core.relation import Relation, call
from morph._core.results import Status, Trial, Verdict
from morph._discovery.candidates import Candidate, candidates
from morph._discovery.frequent import Pattern, with_condition
from morph._discovery.hints import with_inferred
from morph._discovery.report import Discovery, Findings
from morph._engine import harness
from morph._engine.callee import Callee
from morph._engine.conditions import Condition
from morph._engine.engine import Engine
from morph._engine.ledger import Job, Ledger
from morph._engine.plan import Plan, make_plan
from morph._engine.runners import Memo, Runner
from morph._engine.search import search
from morph._engine.shrink import shrink
from morph._engine.sources import Each
from morph._process.confinement import Confinement
from morph._values.comparison import Comparison
from morph._values.copying import fingerprint
from morph._values.describe import describe, plural
from morph.relations._order import is_same

_FAILED = (Status.violated, Status.crashed)
_SAMPLE = 50
_SOURCES = 1000  # a fault for one length in a hundred needs about so many
_SECONDS = 30  # without `max_examples`, a slow subject gets fewer sources
_LEAST_SOURCES = 100
_NEAR = 0.2  # the largest share of failures in a near miss
_NEAR_DESPITE_CHANCE = 0.05
_LEAST_TRIALS = 20  # for a relation to count as observed
_LEAST_TRIALS_DESPITE_CHANCE = 50
_MOST_SHRUNK = 8


def discover_here(
    subject: Callable[..., Any], engine: Engine, sources: Mapping[str, Any]
) -> Discovery:
    """Do the work of `discover` in this process, which its caller has confined."""
    tested = Callee(subject)
    if not tested.domain.has_plain_inputs:
        raise UsageError(
            f"discover() is for functions. For {tested.name}, use relations.matches(...) or the "
            "laws of morph.scripts."
        )
    sources = {
        name: Each(list(itertools.islice(source.items, engine.max_examples or _SOURCES)))
        if isinstance(source, Each)
        else source
        for name, source in with_inferred(tested, sources).items()
    }
    # Nothing says what input is valid, so a source that raises is set aside, and counted.
    options = attrs.evolve(engine, invalid=(Exception,), survey=True, shrink_calls=0)
    sample, seed = _sample(tested, sources, options)
    tried = {candidate.relation.name: candidate for candidate in candidates(sample)}
    options = attrs.evolve(options, max_examples=engine.max_examples or _SOURCES, seed=seed)
    guarded = [_guarded(candidate.relation, sample) for candidate in tried.values()]
    # Steering towards large residuals would bias the rates.
    unguided = settings(phases=[Phase.generate, Phase.shrink])
    plan = make_plan(tested, guarded, sources, options, base=unguided)
    watch = _Watch(tried, _chance(sample), None if engine.max_examples else _SECONDS)
    verdicts = dict(search(plan, watch))

    failed = [verdict for verdict in verdicts.values() if verdict.status in _FAILED]
    conditions = {verdict.relation: watch.condition_of(verdict) for verdict in failed}
    near = [verdict for verdict in failed if conditions[verdict.relation] or watch.is_rare(verdict)]
    near.sort(key=watch.rank)
    plan = attrs.evolve(plan, options=attrs.evolve(options, shrink_calls=engine.shrink_calls))
    for verdict in near[:_MOST_SHRUNK]:
        verdicts[verdict.relation] = _shrunk(plan, watch.ledgers[verdict.relation])
    for name, condition in conditions.items():
        verdicts[name] = with_condition(verdicts[name], condition)
    findings = Findings(
        subject=tested,
        engine=engine,
        sources=sources,
        sample=sample,
        tried=tried,
        count=watch.count,
        raised=watch.raised,
        examples_of_raising=watch.examples,
        is_unconfined=Confinement.current is None,
    )
    return _sorted(verdicts, [verdict.relation for verdict in near], findings, seed)


def _sample(subject: Callee, sources: Mapping[str, Any], options: Engine) -> tuple[list[Run], int]:
    """Some runs, to see what kinds of value go in and come out."""
    runs: list[Run] = []

    def keep(job: Job, trial: Trial) -> None:
        runs.append(trial.runs[0])
        job.ledger.closed = sum(run.error is None for run in runs) >= _SAMPLE

    look = Relation("sample", follow=None, expect=lambda _: True)
    most = min(options.max_examples or _SAMPLE, _SAMPLE)
    plan = make_plan(subject, [look], sources, attrs.evolve(options, max_examples=most))
    verdict = search(plan, keep)["sample"]
    returned = [run for run in runs if run.error is None]
    if runs and not returned:
        raise UsageError(
            f"{subject} raised on all of {plural(len(runs), 'source')}, such as "
            f"{describe(runs[-1].inputs, 200)}: {runs[-1].error}. Give sources that it accepts."
        )
    if not returned or all(run.output is None for run in returned):
        cause = verdict.summary.explanation if verdict.summary else "every output was None"
        raise UsageError(f"there is nothing to discover about {subject}: {cause}")
    return returned, plan.seed


def _guarded(relation: Relation, sample: Sequence[Run]) -> Relation:
    """Keeps a lone integer within the size of the sources': `fib(4 * n)` may never end."""
    limits = {
        name: max(abs(run[name]) for run in sample)
        for name in sample[0].inputs
        if all(type(run[name]) is int for run in sample)
    }

    def follow(*sources: Run, **drawn: Any) -> Any:
        result = call(relation, "follow", sources, drawn)
        for case in [result] if isinstance(result, Case) else result:
            for name, limit in limits.items():
                is_new = all(case[name] is not source[name] for source in sources)
                if is_new and isinstance(case[name], int | float) and abs(case[name]) > limit:
                    raise Skip(f"{name} would be larger than in the sources")
        return result

    policies = [*relation.policies, Cost(rounds=1)]
    return relation.but(follow=follow if limits else relation.follow, policies=policies)


def _chance(sample: Sequence[Run]) -> float:
    """How often a relation may hold for no reason: outputs repeat, or are just the input."""
    outputs = Counter(fingerprint(run.output) or id(run) for run in sample)
    pairs = sum(count * (count - 1) for count in outputs.values())
    idle = sum(
        any(
            type(value) is type(run.output) and is_same(value, run.output)
            for value in run.inputs.values()
        )
        for run in sample
    )
    return max(pairs / max(len(sample) * (len(sample) - 1), 1), idle / len(sample))


class _Watch:
    """Follows the search: retires hopeless relations, and notes what the subject raised."""

    def __init__(
        self, tried: Mapping[str, Candidate], chance: float, seconds: float | None
    ) -> None:
        self._tried = tried
        self._chance = min(chance, 0.8)
        self._deadline = time.monotonic() + (seconds or math.inf)
        self.ledgers: dict[str, Ledger] = {}
        self.patterns = {name: Pattern(name) for name in tried}
        self._failures: Counter[str] = Counter()
        self.count = 0
        self.raised: Counter[str] = Counter()
        self.examples: dict[str, Run] = {}

    def __call__(self, job: Job, trial: Trial) -> None:
        name, ledger = trial.relation, job.ledger
        self.ledgers[name] = ledger
        if name == "deterministic()":  # it sees each source once, and is never retired
            self._note(trial.runs[0])
        else:
            self._failures[name] += trial.status not in (Status.held, Status.vacuous)
            if trial.status in (Status.held, Status.violated):
                self.patterns[name].add(trial)
            expected = self._limit(name) * ledger.trials
            # Hypothesis draws like cases in bursts, so the margin is wide.
            if self._failures[name] > expected + 3 * math.sqrt(expected) + 10:
                ledger.closed = not self.patterns[name].wants_more()
        if self.count >= _LEAST_SOURCES and time.monotonic() > self._deadline:
            ledger.closed = True

    def _note(self, source: Run) -> None:
        self.count += 1
        if source.error is not None:
            self.raised[source.error.kind] += 1
            known = self.examples.get(source.error.kind, source)
            self.examples[source.error.kind] = min(
                known, source, key=lambda r: len(describe(r.inputs))
            )

    def _limit(self, name: str) -> float:
        usual = _NEAR_DESPITE_CHANCE if self._tried[name].holds_by_chance else _NEAR
        return usual * (1 - self._chance) ** 2

    def is_rare(self, verdict: Verdict) -> bool:
        return _rate(verdict) <= self._limit(verdict.relation)

    def condition_of(self, verdict: Verdict) -> Condition | None:
        is_violated = verdict.status is Status.violated
        return self.patterns[verdict.relation].condition() if is_violated else None

    def rank(self, verdict: Verdict) -> tuple[bool, float]:
        return self._tried[verdict.relation].holds_by_chance, _rate(verdict)


def _rate(verdict: Verdict) -> float:
    assert verdict.survey is not None
    return float(verdict.survey.rate)


def _shrunk(plan: Plan, ledger: Ledger) -> Verdict:
    with Runner(plan.subject, plan.options, plan.deadline) as runner, harness.test_context():
        shrink(plan, ledger, Memo(runner))
    return ledger.verdict()


def _sorted(
    verdicts: Mapping[str, Verdict], near: Sequence[str], findings: Findings, seed: int
) -> Discovery:
    def is_enough(verdict: Verdict) -> bool:
        if findings.tried[verdict.relation].holds_by_chance:
            return verdict.trials >= _LEAST_TRIALS_DESPITE_CHANCE
        return verdict.trials >= min(_LEAST_TRIALS, findings.count / 4)

    held = [
        name
        for name, verdict in verdicts.items()
        if verdict.status is Status.held and is_enough(verdict)
    ]
    implied = [
        name for name in verdicts if name in held and findings.tried[name].implied_by in held
    ]
    observed = [name for name in held if name not in implied]
    notes = dict.fromkeys(near, "near miss: it nearly always held, so this may be a bug")
    notes |= dict.fromkeys(observed, "observed")
    notes |= {name: f"observed, as {findings.tried[name].implied_by} implies" for name in implied}
    rest = {name: verdict for name, verdict in verdicts.items() if name not in notes}
    notes |= {name: "does not apply" for name, verdict in rest.items() if verdict.status in _FAILED}
    notes |= {name: "undecided" for name, verdict in rest.items() if verdict.status not in _FAILED}
    noted = {
        name: attrs.evolve(
            verdicts[name],
            summary=Comparison(name in held, note)
            if verdicts[name].summary is None
            else verdicts[name].summary,
        )
        for name, note in notes.items()
    }
    return Discovery.of(
        noted,
        subject=findings.subject.name,
        seed=seed,
        near_misses=tuple(near),
        observed=tuple(observed),
        undecided=tuple(name for name, verdict in rest.items() if verdict.status not in _FAILED),
        findings=findings,
    )
