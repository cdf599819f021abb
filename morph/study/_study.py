"""Run every test that can reach a fault on that faulty version."""

from __future__ import annotations

import os
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from morph._base.errors import UsageError, require
from morph._core.case import Case
from morph._engine.callee import Callee
from morph._engine.calling import Stopped
from morph._engine.engine import Engine
from morph._engine.options import Options
from morph._engine.runners import Runner
from morph._process.confinement import UNCONFINED, Confinement
from morph._report.progress import Progress
from morph._values.describe import describe, name_of, plural
from morph._values.kinds import is_a
from morph.study._digest import digest
from morph.study._relations import relations_and_tests
from morph.study._result import Result
from morph.study._running import Oracles, Reference, Version, VersionedSubject, crash_cell
from morph.study._seeding import SourceFile, filename_of, shuffled
from morph.study._store import STOPPED, Cell, Store

_MOST_HANGS = 3  # after these, a version's other tests count as hangs without being run
_LEAST_TIMEOUT = 2.0
_REFERENCE_TIMEOUT = 600.0


@attrs.frozen
class _Faulty:
    version: Version
    diff: str
    # One of these lines must run for the fault to matter. `None` if that is unknown.
    lines: range | None = None

    def is_reached_by(self, test: Reference) -> bool:
        return self.lines is None or not test.lines.isdisjoint(self.lines)


@attrs.frozen
class Study:
    """Measures how many faults each relation or GUI oracle catches, and at what cost.

    code: where to seed faults: a module, a class, a function, or a list of those from one file.
    faults: how many to seed, or faulty subjects of your own by name.
    engine: gives the seed, the number of tests, the workers or executor, and the time-out.
    store: a file that keeps results as they come. Running the study again resumes it.
    skip_unreached: do not run a test on a version whose changed line it never reaches.
    unconfined: let seeded faults change your files, start programs and reach the network.
    """

    code: Any = None
    faults: int | Mapping[str, Callable[..., Any]] = attrs.field(default=100, kw_only=True)
    engine: Engine = attrs.field(default=Engine(), kw_only=True)
    store: str | os.PathLike[str] | None = attrs.field(default=None, kw_only=True)
    skip_unreached: bool = attrs.field(default=True, kw_only=True)
    unconfined: bool = attrs.field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if isinstance(self.faults, Mapping):
            is_valid = (
                self.faults and self.code is None and all(map(callable, self.faults.values()))
            )
        else:
            is_valid = type(self.faults) is int and self.faults > 0 and self.code
        if not is_valid:
            raise UsageError(
                f"Study({describe(self.code, 60)}, faults={describe(self.faults, 60)}) has no "
                "faults. Write Study(module, faults=100), or Study(faults={name: faulty_subject})."
            )
        if not isinstance(self.engine, Engine):
            raise UsageError(f"engine must be a morph.Engine, not {describe(self.engine, 60)}.")

    def run(self, subject: Callable[..., Any], /, *oracles: Any, **sources: Any) -> Result:
        """Takes what `morph.check` takes. For a GUI, `gui.Oracle`s can stand for the relations."""
        require("scipy", extra="study")
        store = Store(self.store)
        options = attrs.evolve(self.engine, seed=self.engine.seed or 0, survey=False)
        targets = self.code if isinstance(self.code, list | tuple) else [self.code]
        file = None if self.code is None else _one_file(targets)
        judged, tests = _oracles_and_tests(subject, oracles, sources, options)
        place = None if file is None else (file.filename, file.module, len(file.lines))
        versioned = VersionedSubject(subject, judged, place)
        references = self._references(versioned, tests)
        notes = [UNCONFINED] if self.unconfined else []
        if dropped := len(tests) - len(references):
            notes.append(
                f"Left out: {plural(dropped, 'test')} that failed or varied with no fault."
            )
        if file is None:
            faulty = self._supplied()
        else:
            faulty = self._seeded(file, targets, references, int(digest(options.seed), 16), notes)

        context = digest(subject, judged.oracles, options.invalid, file and file.text)
        test_ids = [digest(context, test) for test in references]
        plan = {
            "subject": name_of(subject),
            "oracles": judged.names,
            "has_positions": judged.has_positions,
            "notes": notes,
            "levels": _mean_levels(list(references.values())),
            "tests": [
                {"id": id_, "length": reference.length, "cost": reference.cost}
                for id_, reference in zip(test_ids, references.values(), strict=True)
            ],
            "faults": [self._entry(fault, list(references.values())) for fault in faulty],
        }
        store.begin(plan)
        self._fill(store, versioned, faulty, list(references.values()))
        return Result(store)

    def _runner(self, versioned: VersionedSubject, timeout: float) -> Runner:
        engine = self.engine
        options = Options(
            workers=engine.workers,
            executor=engine.executor,
            timeout=timeout,
            uncopied=("version", "test"),
        )
        confinement = None
        # The user chose the faults that they supplied, and an application confines its own runs.
        is_app = is_a(versioned.subject, "morph.gui", "App")
        if self.code is not None and not self.unconfined and not is_app:
            confinement = Confinement(folder=os.getcwd(), hides_secrets=False)
        return Runner(Callee(versioned), options, confinement=confinement)

    def _references(
        self, versioned: VersionedSubject, tests: Sequence[Any]
    ) -> dict[str, Reference]:
        """By digest, the tests that pass on the correct subject, with the lines they reach."""
        references = {}
        failure = None
        progress = Progress("running the correct version", len(tests))
        with self._runner(versioned, _REFERENCE_TIMEOUT) as runner, progress:
            for places in _chunks(range(len(tests)), runner.lanes):
                runs = runner.run([Case({"version": None, "test": tests[at]}) for at in places])
                for at, run in zip(places, runs, strict=True):
                    if isinstance(run.error, Stopped):
                        raise UsageError(
                            f"without any fault, {name_of(versioned.subject)} tried to "
                            f"{run.error.message}, and a study stops that. If no seeded fault "
                            "can do harm here, give Study(unconfined=True)."
                        )
                    failure = run.error or failure
                    if run.output is not None:
                        references[digest(at, tests[at])] = run.output
                progress.advance(len(places))
        # What makes so many tests vary would pass for a detected fault in the others.
        if len(references) <= len(tests) * 0.75:
            cause = f" The last one raised {failure}" if failure else ""
            raise UsageError(
                f"only {len(references):,} of {plural(len(tests), 'test')} pass reliably without "
                f"a fault. Does the subject keep state between runs, in a file perhaps?{cause}"
            )
        return references

    def _supplied(self) -> list[_Faulty]:
        assert isinstance(self.faults, Mapping)
        return [
            _Faulty(Version(str(name), subject=subject), "")
            for name, subject in self.faults.items()
        ]

    def _seeded(
        self,
        file: SourceFile,
        targets: Sequence[Any],
        references: Mapping[str, Reference],
        seed: int,
        notes: list[str],
    ) -> list[_Faulty]:
        reached = frozenset[int]().union(*(reference.lines for reference in references.values()))
        sites = [site for target in targets for site in file.sites(target)]
        usable = [site for site in sites if not reached.isdisjoint(site.lines)]
        faulty: dict[str, _Faulty] = {}
        for site in shuffled(usable, seed):
            text = file.changed(site)
            diff = file.diff(site, text)
            if diff not in faulty and (patch := file.patch(text)):
                name = f"{Path(file.filename).name}:{site.node.lineno} ({digest(diff)[:6]})"
                faulty[diff] = _Faulty(Version(name, patch), diff, site.lines)
            if len(faulty) == self.faults:
                break
        if not faulty:
            raise UsageError(
                f"the tests reach no line of {describe(self.code, 80)} where a fault could go. "
                "Faults are seeded into the bodies of functions that the subject calls."
            )
        if len(usable) < len(sites):
            notes.append(
                f"Faults were seeded only where the tests reach: {len(usable):,} of "
                f"{len(sites):,} possible ones."
            )
        return sorted(faulty.values(), key=lambda fault: fault.lines.start if fault.lines else 0)

    def _entry(self, faulty: _Faulty, tests: list[Reference]) -> dict[str, Any]:
        return {
            "id": digest(faulty.diff, faulty.version.name, faulty.version.subject),
            "name": faulty.version.name,
            "diff": faulty.diff,
            "tests": [
                at
                for at, test in enumerate(tests)
                if not self.skip_unreached or faulty.is_reached_by(test)
            ],
        }

    def _fill(
        self,
        store: Store,
        versioned: VersionedSubject,
        faulty: list[_Faulty],
        tests: list[Reference],
    ) -> None:
        plan: Any = store.plan
        ids = [test["id"] for test in plan["tests"]]
        width = len(plan["oracles"])
        timeout = self.engine.timeout or max(_LEAST_TIMEOUT, 10 * max(t.seconds for t in tests))
        progress = Progress("running faulty versions", sum(len(f["tests"]) for f in plan["faults"]))
        with self._runner(versioned, timeout) as runner, progress:
            for fault, entry in zip(faulty, plan["faults"], strict=True):
                known = store.rows.get(entry["id"], {})
                hangs = 0
                for places in _chunks(entry["tests"], runner.lanes):
                    is_hopeless = {at for at in places if fault.is_reached_by(tests[at])}
                    to_run = [
                        at
                        for at in places
                        if ids[at] not in known and (hangs < _MOST_HANGS or at not in is_hopeless)
                    ]
                    cases = [
                        Case({"version": fault.version, "test": tests[at].test}) for at in to_run
                    ]
                    runs = dict(zip(to_run, runner.run(cases), strict=True))
                    rows: dict[str, list[Cell]] = {}
                    for at in places:  # in order, so that the chunks leave no mark on the table
                        if ids[at] in known:
                            row = known[ids[at]]
                        elif hangs >= _MOST_HANGS and at in is_hopeless:
                            row = rows[ids[at]] = ["hang"] * width
                        elif isinstance(error := runs[at].error, Stopped):
                            row = rows[ids[at]] = [STOPPED + error.message] * width
                        elif error is not None:
                            row = rows[ids[at]] = [crash_cell(error.kind)] * width
                        else:
                            row = rows[ids[at]] = runs[at].output
                        hangs += "hang" in row
                    if rows:
                        store.add(entry["id"], rows)
                    progress.advance(len(places))


def _one_file(targets: Sequence[Any]) -> SourceFile:
    file = SourceFile(targets[0])
    for target in targets[1:]:
        if filename_of(target) != file.filename:
            raise UsageError(
                f"a study seeds faults into one file, but {name_of(target)} is not in "
                f"{file.filename}. Run a study for each file."
            )
    return file


def _oracles_and_tests(
    subject: Any, oracles: Sequence[Any], sources: Mapping[str, Any], options: Options
) -> tuple[Oracles, Sequence[Any]]:
    flat = [
        oracle
        for item in oracles
        for oracle in (item if isinstance(item, list | tuple) else [item])
    ]
    if any(isinstance(oracle, Mapping) or is_a(oracle, "morph.gui", "Oracle") for oracle in flat):
        from morph.study._gui import oracles_and_tests

        return oracles_and_tests(subject, flat, sources, options)
    return relations_and_tests(subject, flat, sources, options)


def _chunks(places: Sequence[int], lanes: int) -> Iterator[Sequence[int]]:
    """Small at first, so that a version that always hangs is given up early."""
    start, size = 0, lanes
    while start < len(places):
        yield places[start : start + size]
        start, size = start + size, min(2 * size, 16 * lanes)


def _mean_levels(references: list[Reference]) -> dict[str, list[float]]:
    return {
        name: [
            statistics.fmean(reference.levels[name][at] for reference in references)
            for at in range(3)
        ]
        for name in references[0].levels
    }
