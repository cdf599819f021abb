"""The child's side of `morph diff`. Each of the two sides has one."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from morph._code.recipes import Call, Code, named, public_name
from morph._diff.boundaries import comparisons_in
from morph._diff.exploring import DiffExplorer, DiffState
from morph._diff.interface import Description, Name, description_of, public_names
from morph._diff.playing import Played, Player
from morph._diff.suites import tested_calls
from morph._diff.trials import Trial, unpacked
from morph._probe.guessing import Guesser
from morph._probe.observing import Observer
from morph._probe.recipes import evaluated, is_guess
from morph._probe.search import GRACE, Limits, Search, Slice
from morph._probe.session import Session
from morph._probe.subjects import Subject
from morph._probe.target import CannotImport
from morph._process.channel import Channel
from morph._process.forks import Guard, attempt, in_fork
from morph._values.features import Features, features_of

_MOST_READY = 3  # objects of one class
_MOST_CALLS = 400  # in one slice


class DiffSearch(Search[DiffState]):
    state_class = DiffState
    player: Player
    chosen_names: Collection[str]  # of the target's subjects
    constants: Sequence[object] = ()  # for the next slice

    def offer_ready_objects(self) -> None:
        """Let methods be tried on objects that the package makes itself and offers by name."""
        for module in self.package.modules:
            is_front = module is self.package.modules[0] or hasattr(module, "__path__")
            names = getattr(module, "__all__", vars(module) if is_front else ())
            for name, value in list(vars(module).items()):
                kind = type(value)
                is_offered = name in names and name[0] != "_" and not isinstance(value, type)
                for base in filter(self.package.defines, kind.__mro__ if is_offered else ()):
                    if len(self.pool.results.at(base.__name__)) < _MOST_READY:
                        self.pool.results.put(base.__name__, named(module.__name__, name))

    def uses_of(self, kind: type) -> list[tuple[str, Call]]:
        """Return the known calls of a class's methods. Much used ones thus have many."""
        return [
            (name, call)
            for name, subject in self.package.subjects.items()
            if subject.is_method and subject.owner in kind.__mro__
            for call in self.states[name].given or self.states[name].examples[:2]
            if name in self.chosen_names and not self.states[name].is_stopped
        ]

    def explorer(self, name: str) -> DiffExplorer:
        subject, state, seed = self.package.subjects[name], self.states[name], self.limits.seed
        return DiffExplorer(
            subject,
            self.package,
            self.pool,
            state,
            str(seed),
            self.player,
            self.constants,
            self.uses_of,
        )


class DiffSession(Session):
    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self._player = Player()
        self._package = self.target.module.partition(".")[0]

    def locate(self) -> str | None:
        """Return the folder from which this interpreter would import the package."""
        spec = importlib.util.find_spec(self._package)
        if spec is None:
            return None
        places = [*(spec.submodule_search_locations or ()), spec.origin]
        return os.path.dirname(places[0]) if places[0] else None

    def load(self, packages: list[str], places: list[tuple[str, int, int]]) -> None:
        """Import the target, and learn which lines show that a change is reached.

        Each place is a file, a line and the number of a change.
        """
        _ = self.loaded
        self.target.check_own_copy()
        changes: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for file, line, number in places:
            changes[os.path.join(self.target.folder, file)][line].append(number)
        version = getattr(sys.modules[self._package], "__version__", None)
        incidental = [self.target.folder, os.getcwd()]
        if isinstance(version, str) and version.count(".") > 1:
            incidental.append(version)
        self._player.packages, self._player.changes = packages, dict(changes)
        self._player.incidental = incidental

    def load_for(self, imports: list[str], **loading: Any) -> None:
        """Load, and run the imports that some calls need, so that no call's time goes on them."""
        self.load(**loading)
        for statement in imports:
            with contextlib.suppress(Exception):  # which the call will then meet itself
                exec(statement, {})

    def search(self, limits: dict[str, Any], first: list[str], **loading: Any) -> dict[str, object]:
        """Load, list the subjects and read their examples, beginning with the names `first`."""
        try:
            self.load(**loading)
        except CannotImport as error:
            if Guard.attempt or Guard.refused_by_kernel(error.__context__):
                raise  # which is no difference
            return {"import_error": str(error)}
        package, chosen = self.walk(is_thorough=True)
        self.target.check_own_copy()
        aimed = [subject for subject in chosen if subject.short_name in first]
        self._search = DiffSearch(package, aimed, Limits(**limits), self.report_progress)
        self._search.player = self._player
        self._search.chosen_names = {subject.name for subject in chosen}
        changed = self._player.changes
        self._player.comparisons = {file: comparisons_in(file, changed[file]) for file in changed}
        self._search.read_examples()
        self._search.offer_ready_objects()
        module, name = self.target.module, self.target.name
        names = [(module, name)] if name else list(public_names(package))
        return {
            "subjects": [
                self._entry(subject, subject in chosen) for subject in package.subjects.values()
            ],
            "names": names,
            "left_out": package.left_out,
            "package_version": package.version,
        }

    def _entry(self, subject: Subject, is_chosen: bool) -> dict[str, object]:
        """Return the fields of the parent's `Entry` for a subject."""
        owner = subject.owner
        is_hidden = owner is not None and id(owner) not in self._search.package.by_identity
        bases = subject.thing.__mro__[1:] if subject.is_class else ()
        return {
            "name": subject.name,
            "title": _title(subject),
            "function": getattr(subject.function, "text", subject.function),
            "family": owner.__name__ if owner else subject.short_name,
            "bases": [base.__name__ for base in bases if self._search.package.defines(base)],
            "parameters": [subject.name_of(slot) for slot in range(8)],
            "is_chosen": is_chosen,
            "is_exported": subject.is_exported,
            "is_class": subject.is_class,
            "is_method": subject.is_method,
            "is_hidden": is_hidden,
            "has_examples": bool(self._search.states[subject.name].given) or ">>>" in subject.doc,
        }

    def read_tests(
        self, path: str, seconds: float, distances: dict[str, int]
    ) -> dict[str, list[int]]:
        """Take in the calls that tests make. Return their subjects, with the changes reached."""
        search = self._search
        job = functools.partial(
            tested_calls, search.package, self._player, path, seconds, distances
        )
        [found] = search.forks("reading tests", [(job, seconds + GRACE)])
        for name, tested in (found or {}).items():
            state = search.states[name]
            state.given = tested.calls + state.given
            if state.examples and is_guess(state.examples[0]):
                state.examples = []  # real calls are a better start
            if state.examples:
                state.corners = tested.calls + state.corners
        return {name: tested.reached for name, tested in (found or {}).items()}

    def explore(
        self, slices: list[tuple[str, float, list[object]]], seconds: float
    ) -> dict[str, object]:
        """Give subjects their turns, each with its seconds and constants, and return the calls."""
        search = self._search
        turns: list[dict[str, object]] = []
        search.read_docs([search.package.subjects[name] for name, *_ in slices])
        deadline = time.monotonic() + seconds
        for name, length, constants in slices:
            if turns and time.monotonic() > deadline:  # the other side is waiting
                break
            search.constants = constants
            search.run_slices([Slice(name, _MOST_CALLS, length)])
            state = search.states[name]
            turns.append(
                {
                    "name": name,
                    "records": state.records,
                    "spent": state.spent,
                    "idle": state.idle,
                    "is_stopped": state.is_stopped,
                    "problem": None if state.examples and not state.is_stopped else state.problem,
                }
            )
            state.records = []
        classes = list(search.pool.results.recipes)
        return {"turns": turns, "classes": classes, "remarks": search.remarks}

    def within_hints(self, name: str, recipes: list[str]) -> list[bool]:
        """Return whether each call, of this subject or of another, keeps to the hints."""
        search = self._search
        near = search.package.subjects.get(name) or next(iter(search.package.subjects.values()))
        answers = []
        for call in map(unpacked, recipes):
            if subject := search.package.called_by(call, near):
                answers.append(Guesser(subject, search.package, search.pool).is_within_hints(call))
            else:
                answers.append(True)
        return answers

    def play(self, batches: list[tuple[list[Trial], float, int]]) -> list[list[Played | None]]:
        """Play each batch of trials in a fork of its own, with its seconds a call and its seed."""
        return [self._player.play(*batch) for batch in batches]

    def describe(self, names: list[Name]) -> list[Description | None] | None:
        """Say what each public name stands for on this side."""

        def described(name: Name) -> Description | None:
            observer = Observer(self._player.packages, self._player.incidental)
            description, _ = attempt(lambda: description_of(name, observer), 5)
            return description

        return in_fork(lambda: list(map(described, names)), 60)

    def features(self, recipes: list[str], names: dict[str, str]) -> list[Features] | None:
        """Return what can be said of the arguments of each call, which have these names."""

        def features(recipe: str) -> Features:
            arguments = unpacked(recipe).arguments.items()
            inputs = {names.get(str(slot), str(slot)): evaluated(part) for slot, part in arguments}
            return features_of(inputs)

        def all_features() -> list[Features]:
            return [attempt(functools.partial(features, text), 0.2)[0] or {} for text in recipes]

        return in_fork(all_features, 10)


def _title(subject: Subject) -> str:
    """Return the dotted name by which users know a subject."""
    code = subject.function
    if isinstance(code, Code):
        return code.text if code.setup[0].startswith("import ") else subject.name
    owner = public_name(subject.owner)
    return f"{owner.text}.{subject.short_name}" if owner and "." in owner.text else subject.name


serve = DiffSession.serve
