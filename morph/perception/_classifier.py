"""A classifier as a pseudo-oracle, ahead of metamorphic relations (Chan and Tse, IV.B)."""

from __future__ import annotations

import json
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from morph import Case, Comparison, Relation, Run, Status, Trial, UsageError
from morph.exhibits import Table
from morph.extend import Asking, Check, Policy, Skip, call
from morph.extend.options import fraction
from morph.extend.system import check_output, write_file
from morph.extend.text import describe, name_of
from morph.extend.values import copied
from morph.perception._feature import is_finite
from morph.perception._files import MEGABYTE, FilePath, label, read_file
from morph.perception._forest import Tree, grow

Subject = Callable[..., Any]
Errors = Callable[[Run], Mapping[str, float]]
Row = NDArray[np.float64]

_FORMAT, _VERSION = "morph classifier", 1
_LEAST_SAMPLES = 5
_IMITATIONS = 8
# Ratios past this are all alike: hopeless.
_WORST = 1e3


@attrs.frozen(repr=False, eq=False)
class Classifier:
    """Tells outputs like a reference implementation's from those like its faulty variants'.

    It sees each of an output's `errors` as a multiple of the reference's on the same input,
    so that what it learns carries over to other inputs and other algorithms.
    """

    reference: Subject
    errors: Errors
    names: tuple[str, ...]
    _trees: Sequence[Tree]

    @classmethod
    def train(
        cls,
        reference: Subject,
        *,
        faulty: Iterable[Subject],
        inputs: Iterable[Mapping[str, Any]],
        errors: Errors,
        slack: float = 3.0,
        seed: int = 0,
    ) -> Classifier:
        """Run the reference and each faulty variant on every input, and learn from them.

        inputs: the keyword arguments of each call.
        errors: maps a run to named measures of how far off its output is, each at least 0.
        slack: how many times the reference's errors a correct program may have.
        """
        if not is_finite(slack) or not 1 <= slack < _WORST:
            raise UsageError(f"slack must be from 1 to below {_WORST:g}, not {describe(slack)}.")
        variants = list(faulty) if isinstance(faulty, Iterable) else []
        if not variants or not all(map(callable, (reference, errors, *variants))):
            raise UsageError("train() takes functions: a reference, errors= and a list faulty=.")
        names: tuple[str, ...] = ()
        rows = []
        for case in inputs:
            if not isinstance(case, Mapping):
                raise UsageError(f"each of inputs= is a dict of arguments: {describe(case, 80)}.")
            usual = errors(_run(reference, case))
            names = names or _names(usual)
            for variant in variants:
                try:
                    run = _run(variant, case)
                except Exception:  # a crash needs no classifier
                    continue
                rows.append(_ratios(names, usual, errors(run)))
        # A fault that left an output as good as a correct one would teach false alarms.
        bad = np.array([row for row in rows if row.max() > slack])
        if len(bad) < _LEAST_SAMPLES:
            raise UsageError(
                f"only {len(bad)} of {len(rows)} faulty outputs had an error above {slack:g} times "
                f"the reference's, and {_LEAST_SAMPLES} are needed. Give more inputs or variants, "
                "or errors= that show the faults."
            )
        return cls(reference, errors, names, _learn(np.log(bad), np.log(slack), seed))

    @classmethod
    def load(cls, path: FilePath, reference: Subject, *, errors: Errors) -> Classifier:
        """Read what `save` wrote. The file holds no code, so give the same functions again."""
        name = label(path)
        try:
            stored = json.loads(read_file(path, 64 * MEGABYTE))
            if stored["format"] != _FORMAT:
                raise ValueError("it has another format")
            if stored["version"] != _VERSION:
                version = describe(stored["version"], 20)
                raise UsageError(f"{name}: version {version} needs a newer morph.")
            names, trees = tuple(stored["errors"]), [Tree(**tree) for tree in stored["trees"]]
            if not trees or not all(tree.is_sound(len(names)) for tree in trees):
                raise ValueError("a tree is broken")
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise UsageError(f"{name}: is damaged or not a saved classifier: {cause}.") from None
        return cls(reference, errors, names, trees)

    def save(self, path: FilePath) -> None:
        check_output(path, "saved classifier", rb'\{\s*"format":\s*"%b"' % _FORMAT.encode())
        stored = {"format": _FORMAT, "version": _VERSION, "errors": self.names}
        trees = [attrs.asdict(tree) for tree in self._trees]
        write_file(path, json.dumps({**stored, "trees": trees}, separators=(",", ":")).encode())

    def judge(self, output: Any, /, **inputs: Any) -> Comparison:
        """Whether this is an acceptable output for these arguments."""
        return self._compare(Run(Case(inputs), output), _run(self.reference, inputs))

    def then(
        self, *relations: Relation | list[Relation], false_alarms: float = 0.05
    ) -> list[Relation]:
        """The classifier as a relation, and `relations` limited to the outputs that it accepts.

        The classifier's stage fails if it rejects more than the share `false_alarms`.
        Each verdict's summary says what share its stage caught.
        """
        fraction("then", "false_alarms", false_alarms, may_be_zero=True)
        first = Relation(
            "classifier",
            follow=lambda source: Case(source.inputs, subject=self.reference),
            expect=lambda source, reference: self._compare(source, reference),
            policies=[_Stage("outputs", false_alarms)],
        )
        flat = [
            relation
            for given in relations
            for relation in (given if isinstance(given, list) else [given])
        ]
        return [first, *map(self._behind, flat)]

    def __repr__(self) -> str:
        return f"Classifier({name_of(self.reference)}, errors={list(self.names)})"

    def _behind(self, relation: Relation) -> Relation:
        if not isinstance(relation, Relation):
            raise UsageError(f"then() takes relations, not {describe(relation, 80)}.")
        return relation.but(policies=[*relation.policies, _OnAccepted(self)])

    def _compare(self, run: Run, reference: Run) -> Comparison:
        usual, found = self.errors(reference), self.errors(run)
        ratios = _ratios(self.names, usual, found)
        row = np.log(ratios).tolist()
        vote = sum(tree.vote(row) for tree in self._trees) / len(self._trees)
        worst = int(ratios.argmax())
        if vote <= 0.5:
            return Comparison(True, residual=2 * vote)
        rows = [[name, f"{usual[name]:.4g}", f"{found[name]:.4g}"] for name in self.names]
        name, normal, actual = rows[worst]
        return Comparison(
            False,
            f"the output looks faulty: its {name} is {actual}, and the reference's {normal}",
            residual=2 * vote,
            exhibits=[Table("errors", ["error", "reference", "output"], rows, marked=[(worst, 2)])],
        )


@attrs.frozen
class _OnAccepted(Policy):
    """Limits a relation to the outputs that a classifier accepts."""

    classifier: Classifier

    def bind(self, relation: Relation, check: Check) -> Relation:
        classifier = self.classifier

        def accepted(*sources: Run, **drawn: Any) -> Asking[Any]:
            references = yield [
                Case(source.inputs, subject=classifier.reference) for source in sources
            ]
            if not all(map(classifier._compare, sources, references)):
                raise Skip("the classifier had rejected the output")
            answer = relation.when is None or call(relation, "when", sources, drawn)
            return (yield from answer) if isinstance(answer, Generator) else answer

        policies = list(relation.policies)
        if not any(policy.tally() for policy in policies):
            policies.append(_Stage("trials on outputs that the classifier accepted", 0))
        return relation.but(when=accepted, policies=policies)


@attrs.frozen
class _Stage(Policy):
    """Runs every trial, so that the summary can say what share of them this stage caught."""

    what: str
    allowed: float

    tolerant = True

    def tally(self) -> _Share:
        return _Share(self.what, self.allowed)


@attrs.define
class _Share:
    """Counts what one stage catches."""

    what: str
    allowed: float
    caught: int = 0
    seen: int = 0

    def add(self, trial: Trial) -> None:
        self.seen += 1
        self.caught += trial.status is Status.violated

    def conclude(self) -> Comparison:
        text = f"rejected {self.caught} of {self.seen} {self.what} ({self.caught / self.seen:.0%})"
        text += f"; up to {self.allowed:.0%} may be false alarms" if self.allowed else ""
        return Comparison(self.caught <= self.allowed * self.seen, text)


def _learn(bad: Row, slack: float, seed: int) -> list[Tree]:
    """The reference's own ratios are all 1, so other correct programs are imitated."""
    random = np.random.default_rng(seed)
    count = max(_IMITATIONS * len(bad), 100 * bad.shape[1], 500)
    good = random.uniform(-slack, slack, (count, bad.shape[1])).clip(0)
    # Each error that betrayed a fault does so alone too, or only known mixtures would be caught.
    alone = random.permutation(good)
    for column, seen in enumerate(bad.T):
        share = alone[column :: bad.shape[1]]
        # Nor may an error that no training fault raised grow without limit.
        telling = [*seen[seen > slack], min(slack + np.log(4), np.log(_WORST))]
        share[:, column] = random.choice(telling, len(share))
    rows = np.vstack([good, bad, alone])
    return grow(rows, np.arange(len(rows)) >= count, seed)


def _run(subject: Subject, inputs: Mapping[str, Any]) -> Run:
    return Run(Case(inputs), subject(**{name: copied(value) for name, value in inputs.items()}))


def _names(errors: Any) -> tuple[str, ...]:
    if not isinstance(errors, Mapping) or not errors or {*map(type, errors)} != {str}:
        raise UsageError(f"errors= must return numbers by name, not {describe(errors, 80)}.")
    return tuple(errors)


def _ratios(names: Sequence[str], usual: Mapping[str, float], found: Mapping[str, float]) -> Row:
    """From 1, for an output that is as good as the reference's or better, to `_WORST`."""
    for errors in (usual, found):
        if set(_names(errors)) != set(names):
            raise UsageError(f"errors= gave {list(errors)}, but training saw {list(names)}.")
    below, above = (np.array([errors[name] for name in names], float) for errors in (usual, found))
    if not np.isfinite(below).all() or (below < 0).any() or (above < 0).any():
        raise UsageError(
            f"errors must be at least 0, and finite for the reference: {describe(usual)} "
            f"for the reference, and {describe(found)}."
        )
    with np.errstate(all="ignore"):
        ratios = np.where(above <= below, 1, above / below)
    return np.asarray(np.nan_to_num(ratios, nan=_WORST).clip(1, _WORST))
