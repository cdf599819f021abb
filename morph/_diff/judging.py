"""Turn what a comparison has seen into findings."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from morph._code.recipes import text_of
from morph._diff.changes import Change
from morph._diff.claims import Claim
from morph._diff.confirming import Witnesses
from morph._diff.evidence import Candidate
from morph._diff.kinds import Aside, Kind
from morph._diff.names import NameClaim, broken_module, change_defining, name_claims
from morph._diff.pair import NEW, OLD, Pair
from morph._diff.search import Comparison
from morph._diff.shrinking import Shrinker
from morph._diff.sources import Place
from morph._report.findings import Finding, listed
from morph._values.describe import plural, shortened

_MOST_CAUSES = 40
_LEAST_CAUSES = 12  # that are examined, however late it is
_TRIES_PER_CAUSE = 3
_MOST_CONDITIONS = 10
_SECONDS_FOR_CONDITIONS = 2.5
_SECONDS_TO_SHRINK = 4.0
_LEAST_SECONDS_TO_SHRINK = 0.3
_REPEAT_PENALTY = 0.04  # for each better finding of the same subject or function
_SAYS_ITS_CAUSE = re.compile("attribute|positional argument|takes no arguments")

# A shrunk candidate, and the candidates of other subjects that have the same cause.
Examined = tuple[Candidate, list[Candidate]]


class Judge:
    """Examines the differences of a comparison. `place_of` says where a reader finds a change."""

    def __init__(
        self,
        pair: Pair,
        comparison: Comparison,
        changes: Sequence[Change],
        place_of: Callable[[Change], Place],
        seed: int,
    ) -> None:
        self._pair, self._comparison, self._evidence = pair, comparison, comparison.evidence
        self._changes, self._place_of = changes, place_of
        self._shrinker = Shrinker(pair, comparison, seed)
        self.remarks: list[str] = []
        self.differing: set[str] = set()  # the titles of subjects that are not the same
        self.problem: str | None = None  # what it could not examine

    def findings(self, deadline: float) -> list[Finding]:
        """Return the findings whose code passes on the old side and fails on the new."""
        named = self._name_claims()
        examined = self._examined(deadline)
        if not named and not examined:
            return []
        witnesses = Witnesses(self._pair, [candidate for candidate, _ in examined])
        findings = [
            self._finding(claim.subject, claim.claim, claim.weight, claim.change, claim.cause)
            for claim in named
        ]
        causes_by_sign: dict[tuple[str, str], str] = {}
        repeats: Counter[object] = Counter()
        claims = self._claims(witnesses, examined)
        conditions_deadline = time.monotonic() + _SECONDS_FOR_CONDITIONS
        for at, (claim, (candidate, rivals)) in enumerate(claims):
            also = tuple(sorted({rival.entry.title for rival in rivals}))
            blamed, cause = self._evidence.blame(candidate), self._evidence.cause_of(candidate)
            cause = f"{cause} {candidate.trigger}".strip()
            sign = candidate.entry.title, _sign_of(candidate, claim)
            cause = causes_by_sign.setdefault(sign, cause)
            places = {self._scope_of(candidate), candidate.entry.title}
            weight = candidate.promise - _REPEAT_PENALTY * max(repeats[place] for place in places)
            repeats.update(places)
            finding = self._finding(candidate.entry.title, claim, weight, blamed, cause)
            has_time = at < _MOST_CONDITIONS and time.monotonic() < conditions_deadline
            condition = self._shrinker.condition(candidate) if has_time else None
            findings.append(replace(finding, condition=condition, also=also))
        confirmed = witnesses.confirmed([finding.code for finding in findings])
        kept = [finding for finding, holds in zip(findings, confirmed, strict=True) if holds]
        causes = {finding.cause for finding in kept}
        for finding in findings:
            if finding.cause not in causes:
                self._evidence.asides[Aside.UNCONFIRMED][finding.subject] = finding.relation
        self.differing |= {name for finding in kept for name in (finding.subject, *finding.also)}
        return kept

    def _claims(
        self, witnesses: Witnesses, examined: list[Examined]
    ) -> list[tuple[Claim, Examined]]:
        """Return the claims that last. If a difference is noise, try each other subject's."""
        claims = []
        while examined:
            answers = witnesses.claims([candidate for candidate, _ in examined])
            waiting = []
            for claim, (candidate, rivals) in zip(answers, examined, strict=True):
                if isinstance(claim, Claim):
                    claims.append((claim, (candidate, rivals)))
                else:
                    self._set_aside(claim, candidate)
                    waiting += _by_subject(rivals)
            examined = [
                (shrunk, [])
                for own in waiting
                for shrunk, _ in self._examined_cause(own, _LEAST_SECONDS_TO_SHRINK)
            ]
        return claims

    def _finding(
        self, subject: str, claim: Claim, weight: float, blamed: int | None, cause: str
    ) -> Finding:
        change = None if blamed is None else self._changes[blamed]
        return Finding(
            subject=subject,
            relation=claim.relation,
            sentence=f"{subject} {claim.sentence}",
            code=claim.code,
            suspects=(self._place_of(change),) if change and change.line else (),
            confidence=round(max(weight, 0.01), 3),
            cause=cause,
        )

    def _name_claims(self) -> list[NameClaim]:
        """Compare the public names, and note those that are new."""
        names = self._comparison.names(OLD)
        added = [name for name in self._comparison.names(NEW) if name not in names]
        requests = {OLD: {"names": names + added}, NEW: {"names": names}}
        described = self._pair.ask("describe", requests)
        if described[OLD] is None or described[NEW] is None:
            self.remarks.append("The public names were not compared, since reading one died.")
            self.problem = "the public names were not compared"
            return []
        for name, old in zip(added, described[OLD][len(names) :], strict=True):
            if old is None:
                self._evidence.asides[Aside.NEW_NAME][".".join(filter(None, name))] = ""
        claims: list[NameClaim] = []
        gone: list[str] = []
        compared: set[tuple[int, int]] = set()
        for name, old, new in zip(names, described[OLD], described[NEW], strict=False):
            if old is None or ".".join(name).startswith(tuple(gone)):
                continue
            if new is None:
                gone.append(".".join(filter(None, name)) + ".")
                if problem := self._comparison.listings[NEW]["left_out"].get(name[0]):
                    claims.append(broken_module(name[0], problem))
                    continue
            elif "value" in old and (number := change_defining(name, self._changes)) is not None:
                self._evidence.reached.add(number)
            elif "identity" in old and "identity" in new:
                if (old["identity"], new["identity"]) in compared:
                    continue
                compared.add((old["identity"], new["identity"]))
            claims += name_claims(name, old, new, self._changes)
        return claims

    def _examined(self, deadline: float) -> list[Examined]:
        """Return a shrunk candidate for each cause."""
        causes = _varied_first(list(self._evidence.by_cause().values()), self._scope_of)
        examined: list[Examined] = []
        for done, candidates in enumerate(causes):
            left = deadline - time.monotonic()
            if len(examined) >= (_MOST_CAUSES if left > 0 else _LEAST_CAUSES):
                titles = {found.entry.title for rest in causes[done:] for found in rest}
                self.differing |= titles
                count = plural(len(causes) - done, "more difference")
                self.remarks.append(f"Left unexamined: {count}, in {listed(sorted(titles))}")
                self.problem = "some differences were left unexamined"
                break
            share = left / min(len(causes) - done, max(_LEAST_CAUSES - done, 6))
            seconds = min(max(share, _LEAST_SECONDS_TO_SHRINK), _SECONDS_TO_SHRINK)
            examined += self._examined_cause(candidates, seconds)
        return examined

    def _examined_cause(self, candidates: Sequence[Candidate], seconds: float) -> list[Examined]:
        """Return the best candidate of a cause that shows again, and those of other keywords."""
        best_of_subjects = [own[0] for own in _by_subject(candidates)]
        varied = sorted(candidates, key=lambda found: found not in best_of_subjects)
        tries = max(_TRIES_PER_CAUSE, len(best_of_subjects))  # so that noise hides no subject
        if (shrunk := self._first_shown_again(varied[:tries], seconds)) is None:
            return []
        rivals = [found for found in candidates if found.entry.title != shrunk.entry.title]
        others = self._other_triggers(shrunk, candidates)
        return [(shrunk, rivals), *((found, []) for found in others)]

    def _first_shown_again(
        self, candidates: Sequence[Candidate], seconds: float
    ) -> Candidate | None:
        """Return the best of a cause's candidates that differs again, and not by rounding."""
        for candidate in candidates:
            if candidate.kind is Kind.SMALL and self._shrinker.is_rounding(candidate):
                self._set_aside(Aside.ROUNDING, candidate)
            elif shrunk := self._shrinker.examined(candidate, time.monotonic() + seconds):
                return shrunk
            elif not self._shrinker.can_be_played(candidate):
                self._set_aside(Aside.UNCONFIRMED, candidate)
            elif candidate.kind is not Kind.HANG:
                self._set_aside(Aside.NOISE, candidate)
        return None

    def _other_triggers(self, first: Candidate, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return candidates that fail at the same change as the first, but need other keywords."""
        found = {first.trigger: first}
        rivals = {rival.trigger: rival for rival in reversed(candidates) if rival.trigger}
        ranked = sorted(rivals.values(), key=lambda rival: (" " in rival.trigger, -rival.promise))
        for rival in ranked[:_TRIES_PER_CAUSE] if first.trigger else ():
            if rival.trigger in found:
                continue
            if shrunk := self._first_shown_again([rival], _LEAST_SECONDS_TO_SHRINK):
                found.setdefault(shrunk.trigger, shrunk)
        return list(found.values())[1:]

    def _set_aside(self, aside: Aside, candidate: Candidate) -> None:
        example = shortened(text_of(candidate.call), 100)
        self._evidence.asides[aside].setdefault(candidate.entry.title, example)

    def _scope_of(self, candidate: Candidate) -> object:
        blamed = self._evidence.blame(candidate)
        return candidate.entry.title if blamed is None else self._changes[blamed].statement.scope


def _by_subject(candidates: Sequence[Candidate]) -> list[list[Candidate]]:
    """Return the candidates of each subject, in the order given."""
    subjects: dict[str, list[Candidate]] = {}
    for candidate in candidates:
        subjects.setdefault(candidate.entry.title, []).append(candidate)
    return list(subjects.values())


def _sign_of(candidate: Candidate, claim: Claim) -> str:
    """Return what one subject's findings share if they have one cause, whatever the counts say."""
    if candidate.kind is Kind.TYPE:
        return claim.sentence
    raised = (candidate.deviation.difference.second or {}).get("raised")
    if candidate.kind is Kind.CRASH and raised and _SAYS_ITS_CAUSE.search(raised["message"]):
        return re.sub(r"^'\w+' object", candidate.trigger, raised["message"])
    return text_of(candidate.call)


def _varied_first(
    causes: list[list[Candidate]], scope_of: Callable[[Candidate], object]
) -> list[list[Candidate]]:
    """Order causes by their promise, so that those of one function do not crowd out the others."""
    seen: Counter[object] = Counter()
    ranks = []
    for candidates in causes:
        scope = scope_of(candidates[0])
        ranks.append(_REPEAT_PENALTY * seen[scope] - candidates[0].promise)
        seen[scope] += 1
    return [causes[at] for at in sorted(range(len(causes)), key=ranks.__getitem__)]
