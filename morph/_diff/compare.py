"""Compare a target with its old side, from finding the two to the report."""

from __future__ import annotations

import os
import random
import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from morph._base.errors import UsageError
from morph._diff.changes import Change, Changes
from morph._diff.judging import Judge
from morph._diff.kinds import Aside
from morph._diff.names import broken_module
from morph._diff.pair import NEW, OLD, Pair
from morph._diff.report import Diff, Line
from morph._diff.schedule import Entry
from morph._diff.search import Comparison
from morph._diff.sides import Side, new_side, old_side
from morph._diff.sources import Place
from morph._probe.environments import project_python
from morph._probe.host import check_can_search
from morph._probe.interruption import Interruption
from morph._probe.search import Limits
from morph._probe.settings import Settings
from morph._probe.target import CannotImport, Target
from morph._process.confinement import UNCONFINED
from morph._report.findings import Finding, listed, merged
from morph._report.progress import Progress

_SEARCH_SHARE = 0.7  # of the time; the rest goes to shrinking and confirming
_SHRINK_SHARE = 0.9
_TESTS_SHARE = 0.2
_FIRST_LOOK_SHARE = 0.1
_LONGEST_FIRST_LOOK = 6.0  # seconds


@dataclass(frozen=True)
class Request:
    """What the user has asked of `morph diff`."""

    target: Target
    against: str | None = None
    python: str | None = None  # for the old side
    tests: str | None = None
    seconds: float = 60
    seed: int | None = None
    unconfined: bool = False


def compare(request: Request) -> Diff:
    """Search for calls on which a target and its old side differ."""
    check_can_search(request.tests)
    settings = Settings.nearest()
    seed = random.randrange(10**6) if request.seed is None else request.seed
    label = request.target.module
    with tempfile.TemporaryDirectory(prefix="morph-") as scratch, Progress(label, None) as bar:
        new = new_side(request.target, project_python(request.target))
        old = old_side(new, request.against, _interpreter(request.python), Path(scratch))
        began = time.monotonic()
        changes = Changes(old, new)
        empty = Diff(
            target=str(request.target),
            against=old.label,
            seed=seed,
            findings=[],
            dismissed=[],
            tried=[],
            not_tried={},
            remarks=[],
        )
        if changes.are_identical and old.python == new.python:
            return replace(empty, is_identical=True)
        bar.count_down(began + request.seconds)
        tests = request.tests
        if tests or not new.is_installed:
            tests = new.target.tests_to_run(tests, unconfined=request.unconfined)
        # These seconds bound only the reading of examples, which takes a quarter of them.
        limits = Limits(min(request.seconds, 10), seed, 1)
        with Pair(
            {OLD: old, NEW: new}, changes, tests, request.unconfined, lambda _: bar.advance()
        ) as pair:
            comparison = Comparison(pair, changes, limits)
            try:
                comparison.start()
            except CannotImport as error:
                return replace(empty, findings=[_broken(label, str(error))])
            _search(comparison, began, request.seconds, has_tests=tests is not None)
            judge = Judge(pair, comparison, changes.statements, lambda at: _place(at, new), seed)
            is_interrupted = Interruption.signal_number is not None
            found = judge.findings(0 if is_interrupted else began + _SHRINK_SHARE * request.seconds)
    remarks = [*comparison.remarks, *judge.remarks]
    if is_interrupted:
        remarks.append("The search was interrupted. These are its findings so far.")
    if request.unconfined:
        remarks.append(UNCONFINED)
    kept, dismissed = settings.parted(found)
    report = replace(
        empty,
        findings=merged(kept),
        dismissed=[finding.key for finding in merged(dismissed)],
        remarks=list(dict.fromkeys(remarks)),
    )
    return _with_what_was_tried(report, comparison, changes, new, judge)


def _broken(module: str, problem: str) -> Finding:
    """Return the finding that a module, which the old side has just imported, raises now."""
    claim = broken_module(module, problem).claim
    return Finding(
        subject=module,
        relation=claim.relation,
        sentence=f"{module} {claim.sentence}",
        code=claim.code,
        confidence=1,
        cause="",
    )


def _search(comparison: Comparison, began: float, seconds: float, has_tests: bool) -> None:
    """Search, and run the tests only if a first look leaves a change with no difference."""
    if has_tests:
        comparison.run(began + min(_FIRST_LOOK_SHARE * seconds, _LONGEST_FIRST_LOOK))
        if Interruption.signal_number is None and not comparison.is_settled:
            comparison.read_tests(_TESTS_SHARE * seconds)
    comparison.run(began + _SEARCH_SHARE * seconds)


def _interpreter(python: str | None) -> str | None:
    """Return the full path of the interpreter that the user named."""
    if python is None:
        return None
    if (program := shutil.which(python)) is None:
        raise UsageError(f"there is no Python interpreter at {python}.")
    return os.path.abspath(program)


def _place(change: Change, new: Side) -> Place:
    """Return a change's file, from the working folder if it lies there, and its line."""
    file, folder = new.folder / change.file, Path.cwd().resolve()
    is_near = file.is_relative_to(folder) and not new.is_installed
    return str(file.relative_to(folder)) if is_near else change.file, change.line


def _with_what_was_tried(
    report: Diff, comparison: Comparison, changes: Changes, new: Side, judge: Judge
) -> Diff:
    """Add to a report what the search covered and what it did not, so that no pass is silent."""
    evidence, differing = comparison.evidence, judge.differing
    entries = [
        entry for side in (OLD, NEW) for entry in comparison.schedules[side].entries.values()
    ]
    entries = [entry for entry in entries if entry.is_chosen]
    called = {
        entry.title for entry in entries if entry.problem is None and evidence.calls[entry.title]
    }
    not_tried = dict(comparison.listings[OLD]["left_out"] | comparison.listings[NEW]["left_out"])
    unconcerned: set[str] = set()
    for entry in entries:
        if entry.title not in called | differing and (entry.slices or not entry.is_hidden):
            is_far = all(entry.distance_to(change) is None for change in changes.statements)
            if comparison.is_aimed and is_far and not entry.reached:
                unconcerned.add(entry.title)
            else:
                not_tried[entry.title] = entry.problem or "only one side could make its input"
    not_tried |= comparison.stopped
    tried = sorted(called - comparison.stopped.keys())
    owed = {
        number: change
        for number, change in enumerate(changes.statements)
        if change.can_be_compared and _concerns(change, new.target, entries)
    }
    places = {_place(owed[number], new) for number in owed.keys() - evidence.reached}
    remarks = list(report.remarks)
    if changes.other_files:
        remarks.append(f"Changed, and not read as Python source: {listed(changes.other_files)}")
    if comparison.cut:
        remarks.append(
            f"Some results were too large to read whole: {listed(sorted(comparison.cut))}"
        )
    in_doubt = {*differing, *evidence.asides[Aside.NOISE], *evidence.asides[Aside.UNCONFIRMED]}
    problem = judge.problem
    if owed and evidence.reached.isdisjoint(owed):
        problem = "no call reached a changed line"
    elif not tried and not comparison.is_aimed:
        problem = "no subject could be called on both sides"
    elif unconfirmed := sorted(evidence.asides[Aside.UNCONFIRMED]):
        problem = f"a difference in {listed(unconfirmed)} could not be confirmed"
    elif stopped := sorted(comparison.newly_stopped):
        problem = f"the guard stopped only the new side of {listed(stopped)}"
    return replace(
        report,
        package_version=comparison.listings[NEW]["package_version"],
        tried=tried,
        same=[title for title in tried if title not in in_doubt],
        not_tried=not_tried,
        unconcerned=sorted(unconcerned - not_tried.keys()),
        calls=evidence.calls.total(),
        unreached=[Line(file=file, line=line) for file, line in sorted(places)],
        asides={
            aside.value: [
                f"{title}: {call}" if call else title for title, call in sorted(found.items())
            ]
            for aside, found in evidence.asides.items()
            if found
        },
        remarks=remarks,
        problem=problem,
    )


def _concerns(change: Change, target: Target, chosen: list[Entry]) -> bool:
    """Return whether a change lies in the target, or may be reached from it."""
    module = change.file.removesuffix(".py").replace("/", ".")
    if target.name is None and f"{module}.".startswith(f"{target.module}."):
        return True
    return any(entry.distance_to(change) is not None for entry in chosen)
