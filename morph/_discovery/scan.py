"""Search a package in a probe, and keep the findings that another process confirms."""

from __future__ import annotations

import os
import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from morph._probe.environments import project_python
from morph._probe.host import Probe, check_can_search, folders_of
from morph._probe.search import Limits
from morph._probe.settings import Settings
from morph._probe.target import Target
from morph._process.confinement import UNCONFINED
from morph._process.resources import cpu_count
from morph._report.findings import LIKELY, Finding, Scan, listed, merged
from morph._report.progress import Progress

ENOUGH = 2500  # calls without a new branch, after which a subject is left alone
_SERVER = "morph._discovery.scanning.session:serve"
_CATALOGUE_SECONDS = 600
_PER_REPEAT = 0.1
_A_WEEK = 604_800


def scan(
    target: Target,
    seconds: float,
    seed: int | None = None,
    tests: str | None = None,
    *,
    unconfined: bool = False,
) -> Scan:
    """Search a target for about so many seconds, and return what is likely a bug."""
    check_can_search(tests)
    tests = target.tests_to_run(tests, unconfined=unconfined)
    settings = Settings.nearest()
    if seed is None:
        seed = random.randrange(10**6)
    limits = Limits(seconds, seed, min(cpu_count(), 8), tests)
    with Progress(target.module, None) as bar:
        bar.count_down(time.monotonic() + seconds)
        with Probe(
            _SERVER,
            target,
            python=project_python(target),
            unconfined=unconfined,
            readable=folders_of(tests),
            on_progress=lambda _: bar.advance(),
        ) as probe:
            probe.request("search", limits=asdict(limits), enough=ENOUGH)
            result = probe.answer(seconds)
        found = [Finding(**finding) for finding in result["findings"]]
        confirmed = _confirmed(found, target, limits.workers, unconfined)
    if unconfined:
        result["remarks"].append(UNCONFINED)
    if dropped := {finding.key for finding in found} - {finding.key for finding in confirmed}:
        result["remarks"].append(f"Not confirmed in a new process: {listed(sorted(dropped))}")
    kept, dismissed = settings.parted(confirmed)
    ranked = merged(kept)
    if result["tried"] and all(finding.confidence < LIKELY for finding in ranked):
        result["remarks"].append(result["effort"])
    return Scan(
        target=str(target),
        package_version=result["package_version"],
        seed=seed,
        findings=_varied([finding for finding in ranked if finding.confidence >= LIKELY]),
        doubts=[finding for finding in ranked if finding.confidence < LIKELY],
        dismissed=[finding.key for finding in merged(dismissed)],
        tried=result["tried"],
        not_tried=result["not_tried"],
        remarks=result["remarks"],
        is_finished=result["is_finished"],
    )


def _varied(findings: list[Finding]) -> list[Finding]:
    """Move down the later findings of each law, which often stand or fall with its first."""
    earlier: Counter[str] = Counter()
    ranks: list[tuple[float, int]] = []
    for finding in findings:
        law = finding.relation.partition("(")[0]
        ranks.append((_PER_REPEAT * earlier[law] - finding.confidence, len(ranks)))
        earlier[law] += 1
    return [findings[place] for _, place in sorted(ranks)]


def _confirmed(
    findings: list[Finding], target: Target, workers: int, unconfined: bool
) -> list[Finding]:
    """Return the findings whose code fails at its last line in a new process."""
    if not findings:
        return []
    # Another hash seed, so that nothing passes for a bug that is only the order of a set.
    with Probe(
        _SERVER, target, python=project_python(target), hash_seed=1, unconfined=unconfined
    ) as probe:
        probe.request("endings", programs=[finding.code for finding in findings], workers=workers)
        endings = probe.answer()
    return [
        finding
        for finding, ending in zip(findings, endings, strict=True)
        if ending == f"failed at {len(finding.code.splitlines())}"
    ]


def catalogue(
    target: Target, engine: dict[str, Any], sources: Sequence[str] = (), *, unconfined: bool
) -> dict[str, Any]:
    """Run `discover` in a probe. Return its "lines" and "test", or the "problem" with them.

    engine: the keywords of an `Engine`.
    sources: each as it follows `--source`.
    """
    server = "morph._discovery.cataloguing:serve"
    seconds = _CATALOGUE_SECONDS
    if engine.get("max_examples"):  # the user has said how long it is to take
        seconds = _A_WEEK
    with Probe(server, target, unconfined=unconfined, can_wind_up=False) as probe:
        probe.request(
            "catalogue", folder=os.getcwd(), seconds=seconds, engine=engine, sources=sources
        )
        answer: dict[str, Any] = probe.answer(seconds)
    return answer
