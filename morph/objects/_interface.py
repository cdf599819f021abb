"""A class as a subject: a function from a script to what its calls show."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import Case, Comparison, Engine, Relation, Run, UsageError, scripts
from morph.extend import Asking, Comparator, Skip, options, run_cases
from morph.extend.text import describe, label, name_of
from morph.extend.values import Raised, replica, same_state
from morph.objects._arguments import Domain
from morph.objects._inference import Guessed, infer, required, strategies_for
from morph.objects._judging import Difference, Model, OutcomeComparer
from morph.objects._levels import Pair
from morph.objects._matching import matching
from morph.objects._playing import Player, Target, Trace
from morph.objects._scripts import Member, Vocabulary, generated, simpler
from morph.objects._spelling import from_public, steps_code
from morph.objects._splicing import Splicer
from morph.objects._starts import Given, given_objects, itself
from morph.objects._steps import Call, Script, quietly

Members = Mapping[Any, Sequence[st.SearchStrategy[Any]]] | Sequence[Target]

_MOST_STEPS = 20_000


class Interface(scripts.Scripted):
    """A class, described by its operations and observers. It is a subject for `morph.check`.

    start: a function that makes a new object, or a strategy of starting objects.
    operations, observers: map the name of a method or an attribute, or a function of the
        object, to a strategy for each argument. A list will do if none takes any. With no
        `observers`, what is not given is inferred from public methods and type hints.
    by: the comparator for results, or a dict of them by name. By default, `morph.close()`.
    max_steps: the most operations in a script.
    """

    has_plain_inputs = False

    def __init__(
        self,
        start: Callable[..., Any] | st.SearchStrategy[Any],
        operations: Members | None = None,
        observers: Members | None = None,
        *,
        by: Comparator | Mapping[str, Comparator] | None = None,
        max_steps: int = 300,
    ) -> None:
        factory, domains = _starting(start)
        remark = ""
        if observers is None:
            inferred = infer(_sample(factory, domains))
            observers = inferred.observers
            if operations is None:
                operations = inferred.operations
                if inferred.left_out:
                    names = ", ".join(inferred.left_out)
                    remark = f"Left out for want of usable type hints: {names}."
        targets: dict[str, Target] = {}
        changing = _members(operations or {}, "operations", targets)
        watching = _members(observers, "observers", targets)
        name = name_of(start) if not domains else type(_sample(factory, domains)).__name__
        name = label(start) if name == "<lambda>" else name
        vocabulary = Vocabulary(domains, changing, watching, max_steps)
        self._set_up(name, factory, targets, vocabulary, by, remark)

    @classmethod
    def _of(cls, *parts: Any) -> Interface:
        interface = cls.__new__(cls)
        interface._set_up(*parts)
        return interface

    def _set_up(
        self,
        name: str,
        factory: Callable[..., Any],
        targets: Mapping[str, Target],
        vocabulary: Vocabulary,
        by: Any,
        remark: str = "",
    ) -> None:
        options.whole_number("Interface", "max_steps", vocabulary.max_steps, 1, _MOST_STEPS)
        if not vocabulary.observers:
            raise UsageError(
                f"the interface of {name} has no observer, so it could see no difference. "
                f'Name some, as in observers={{"get": [keys]}}. {remark}'.strip()
            )
        table = by if isinstance(by, Mapping) else dict.fromkeys(targets if by else (), by)
        for unknown in table.keys() - targets.keys():
            raise UsageError(f"`by` names {unknown!r}, but {name} has only {list(targets)}.")
        plain = tuple(observer.name for observer in vocabulary.observers if not observer.domains)
        table = {key: options.comparator("Interface", given) for key, given in table.items()}
        self.__name__ = name
        self._player = Player(name, factory, targets, plain)
        comparer = OutcomeComparer(
            {key: comparator for key, comparator in table.items() if comparator}, targets
        )
        self._model = Model(self._player, vocabulary, comparer, remark)

    def __call__(self, script: Script) -> Trace:
        return self._player(script if isinstance(script, Script) else self.script(script))

    def script(self, sequence: Any, /, *start: Any) -> Script:
        """The calls that `sequence` makes on a new object, as in `lambda doc: doc.cut().paste()`.

        `start` is the starting object, or the constructor's arguments, if those are drawn.
        A `|` between calls marks where a clone or a law's calls go.
        """
        vocabulary = self._model.vocabulary
        if len(start) != len(vocabulary.start):
            raise UsageError(
                f"a script of {self.__name__} takes {len(vocabulary.start)} starting "
                f"value(s) after its sequence, but got {len(start)}."
            )
        is_drawn = self._player.factory is itself
        observers = {member.name for member in vocabulary.observers}
        observers -= {member.name for member in vocabulary.operations}
        steps = [from_public(step, observers) for step in scripts.steps_of(sequence)]
        return Script(tuple(map(Given, start)) if is_drawn else start, steps, is_written=True)

    def identical(self, first: Any, second: Any) -> Comparison:
        """Whether two objects or scripts store the same, private attributes included."""
        pair = self._pair(first, second)
        run_cases(_refuse_misuse(pair), self)
        return same_state(*map(Player.build, pair.players, pair.scripts))

    def attribute_equivalent(
        self, first: Any, second: Any, *, engine: Engine | None = None
    ) -> Comparison:
        """Whether each observer, called once, shows the same on two objects or scripts."""
        return run_cases(self._search(self._pair(first, second), Pair.by_attributes), self, engine)

    def observationally_equivalent(
        self, first: Any, second: Any, *, engine: Engine | None = None
    ) -> Comparison:
        """Whether no sequence of calls within the bounds tells two objects or scripts apart.

        An `engine` brings its options, such as a time-out.
        """
        return run_cases(self._search(self._pair(first, second), Pair.by_observation), self, engine)

    def _pair(self, *sides: Any) -> Pair:
        for_objects = attrs.evolve(self._player, factory=itself)
        players = [self._player if isinstance(side, Script) else for_objects for side in sides]
        # Only the objects that two scripts leave are compared, not what their calls gave.
        quiet = [
            side.with_steps(quietly(side.steps))
            if isinstance(side, Script)
            else Script([Given(side)], ())
            for side in sides
        ]
        return Pair(players, quiet, self._model.vocabulary, self._model.comparer)

    def _search(
        self, pair: Pair, search: Callable[[Pair], Asking[Difference | None]]
    ) -> Asking[Comparison]:
        yield from _refuse_misuse(pair)
        found = yield from search(pair)
        if found is None:
            for call in pair.calls(self._model.vocabulary.observers, 1):
                yield from _refuse_misuse(pair, call)
            return pair.verdict(None)
        traces = self._model.trace_check()
        with contextlib.suppress(Skip):
            yield from traces.require_steady(*pair.differing)
        return Comparison(False, traces.unsteady[1]) if traces.unsteady else pair.verdict(found)

    def sources(self) -> dict[str, st.SearchStrategy[Script]]:
        return {"script": generated(self._model.vocabulary)}

    def prepare(self, inputs: dict[str, Any]) -> dict[str, Any]:
        script = inputs["script"]
        return inputs if isinstance(script, Script) else {"script": self.script(script)}

    def simpler(self, run: Run) -> Iterator[Case]:
        ran = run.output.script if run.error is None else None
        return (
            run.but(script=script) for script in simpler(run["script"], ran, self._model.vocabulary)
        )

    def spell(self, value: Any, write: Callable[[Any], str], name: str) -> str:
        start = (
            write(replica(argument.value) if isinstance(argument, Given) else argument)
            for argument in value.start
        )
        sequence = steps_code(value.steps, write)
        return f"{name}.script({', '.join([sequence, *start])})"

    def matches(
        self, other: Any, by: Comparator | None, view: Callable[[Any], Any] | None
    ) -> Relation:
        factory = other._player.factory if isinstance(other, Interface) else other
        return matching(self._model, Relation("matches", follow=list), factory, by, view)

    def complete(self, law: scripts.Law, relation: Relation) -> Relation:
        return Splicer(self._model, law).equivalence(relation)

    def __getstate__(self) -> dict[str, Any]:
        # A worker only runs scripts, and some strategies cannot be pickled.
        return {"__name__": self.__name__, "_player": self._player}

    def __repr__(self) -> str:
        operations, observers = (
            [member.name for member in members]
            for members in (self._model.vocabulary.operations, self._model.vocabulary.observers)
        )
        return f"Interface({self.__name__}, {operations=}, {observers=})"


def _refuse_misuse(pair: Pair, *calls: Call) -> Asking[None]:
    """Raise `UsageError` if a step of either script, or one of `calls`, misses the object."""
    for run in (yield [pair.case(0, calls), pair.case(1, ())]):
        for step, found in zip(run.output.script.steps, run.output.outcomes, strict=True):
            if found is not None and isinstance(found.value, Raised) and found.value.is_misuse:
                raise UsageError(f"{step!r} cannot be called: {found.value.message}.")


def _starting(start: Any) -> tuple[Callable[..., Any], tuple[Domain, ...]]:
    """The factory, and the domains of its arguments."""
    if isinstance(start, st.SearchStrategy):
        return itself, (Domain(given_objects(Domain(start, "Interface").strategy), "Interface"),)
    if not callable(start):
        raise UsageError(
            f"Interface() starts from a function that makes a new object, or from a strategy, "
            f"but got {describe(start, 80)}. Write Interface(lambda: ...)."
        )
    if not (parameters := required(start)):
        return start, ()
    try:
        owner = start if isinstance(start, type) else None
        by_place = [
            parameter.replace(kind=parameter.POSITIONAL_OR_KEYWORD) for parameter in parameters
        ]
        strategies = strategies_for(start, by_place, owner)
    except LookupError as error:
        raise UsageError(
            f"{name_of(start)} needs the argument {error}, which has no usable type hint. "
            f"Write Interface(lambda: {name_of(start)}(...)) or Interface(st.builds(...))."
        ) from None
    keywords = tuple(
        parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY
    )
    domains = tuple(Domain(strategy, name_of(start)) for strategy in strategies)
    return Guessed(start, keywords), domains


def _sample(factory: Callable[..., Any], domains: Sequence[Domain]) -> Any:
    for turn in range(40):
        try:
            args = [
                domain.samples[turn % len(domain.samples)] for domain in domains if domain.samples
            ]
            if len(args) == len(domains):
                return Player("", factory, {}, ()).build(Script(args, ()))
        except Skip:
            continue
    raise UsageError(
        "no starting object could be made: the strategy gave none, or the constructor refused "
        "every guess. Write Interface(lambda: ...) or Interface(st.builds(...))."
    )


def _members(given: Any, role: str, targets: dict[str, Target]) -> tuple[Member, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise UsageError(
            f"{role}={describe(given, 80)} must map each name to a list of strategies, "
            'as in {"push": [st.integers()], "pop": []}.'
        )
    members = []
    pairs: Iterable[tuple[Any, Any]]
    pairs = given.items() if isinstance(given, Mapping) else ((name, []) for name in given)
    for target, strategies in pairs:
        if not isinstance(target, str) and not callable(target):
            raise UsageError(f"{role} has {describe(target, 80)}. Give a name or a function.")
        name = target if isinstance(target, str) else _function_name(target)
        while targets.setdefault(name, target) != target:
            name += "'"
        if not isinstance(strategies, list | tuple):
            raise UsageError(
                f"{role}[{name!r}] is {describe(strategies, 80)}. Give a list with one strategy "
                "per argument, or [] for none."
            )
        domains = tuple(Domain(strategy, repr(name)) for strategy in strategies)
        members.append(Member(name, domains, observes=role == "observers"))
    return tuple(members)


def _function_name(function: Callable[..., Any]) -> str:
    return f"[{label(function)}]" if name_of(function) == "<lambda>" else name_of(function)
