"""The child's side of `morph discover`."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from morph._discovery.scanning.search import LawSearch
from morph._probe.guessing import read_sources
from morph._probe.search import Limits
from morph._probe.session import Session
from morph._report.findings import listed


class DiscoverySession(Session):
    def search(self, limits: dict[str, Any], enough: int) -> dict[str, object]:
        """Put the target's subjects to the laws, and return the findings and what was tried.

        A subject is left alone after `enough` calls that reach nothing new.
        """
        package, chosen = self.walk()
        read_sources(package)  # before the clock starts, since a big package takes seconds
        search = LawSearch(package, chosen, Limits(**limits), self.report_progress)
        self.report_progress("reading examples")
        search.read_examples()
        search.explore(enough)
        findings = search.histories() + search.judge()
        tried, not_tried = [], {}
        for subject in chosen:
            if search.is_tried(subject):
                tried.append(subject.name)
            else:
                not_tried[subject.name] = search.states[subject.name].problem
        if lost := [name for name in tried if search.states[name].was_lost]:
            search.remarks.append(f"Tried only in part, since a call hung or died: {listed(lost)}")
        return {
            "findings": [asdict(finding) for finding in findings],
            "package_version": package.version,
            "is_finished": not search.unexamined
            and all(search.states[subject.name].slices for subject in chosen),
            "tried": tried,
            "effort": search.effort(),
            "not_tried": not_tried | package.left_out,
            "remarks": list(dict.fromkeys(search.remarks)),
        }


serve = DiscoverySession.serve
