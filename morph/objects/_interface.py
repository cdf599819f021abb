"""A class as a subject: a function from a script to what its calls show."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import comparators
from morph._case import Case, Run
from morph._comparison import Comparator, Comparison
from morph._errors import Skip, UsageError
from morph._values.describe import describe, name_of
from morph.objects._arguments import Domain
from morph.objects._inference import Guessed, infer, required, strategies_for
from morph.objects._judging import Difference, Judge, Referee
from morph.objects._levels import Pair
from morph.objects._outcomes import Raised
from morph.objects._playing import Player, Target, Trace
from morph.objects._recording import spelled, written_steps
from morph.objects._scripts import Member, Vocabulary, scripts, simpler
from morph.objects._source import label
from morph.objects._starts import Given, given_objects, itself
from morph.objects._state import same_state
from morph.objects._steps import Script, quietly

Members = Mapping[Any, Sequence[st.SearchStrategy[Any]]] | Sequence[Target]

_MOST_STEPS = 20_000


class Interface:
    """A class, described by its operations and observers. It is a subject for `morph.check`.

    start: a function that makes a new object, or a strategy of starting objects.
    operations, observers: map the name of a method or an attribute, or a function of the
        object, to a strategy for each argument. A list will do if none takes any. With no
        `observers`, what is not given is inferred from public methods and type hints.
    by: the comparator for results, or a dict of them by name. By default, `morph.close()`.
    max_steps: the most operations in a script.
    """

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
        self._remark = ""
        if observers is None:
            inferred = infer(_sample(factory, domains))
            observers = inferred.observers
            if operations is None:
                operations = inferred.operations
                if inferred.left_out:
                    names = ", ".join(inferred.left_out)
                    self._remark = f"Left out for want of usable type hints: {names}."
        targets: dict[str, Target] = {}
        changing = _members(operations or {}, "operations", targets)
        watching = _members(observers, "observers", targets)
        name = name_of(start) if not domains else type(_sample(factory, domains)).__name__
        name = label(start) if name == "<lambda>" else name
        self._set_up(name, factory, targets, Vocabulary(domains, changing, watching, max_steps), by)

    @classmethod
    def _of(cls, *parts: Any) -> Interface:
        interface = cls.__new__(cls)
        interface._remark = ""
        interface._set_up(*parts)
        return interface

    def _set_up(
        self,
        name: str,
        factory: Callable[..., Any],
        targets: Mapping[str, Target],
        vocabulary: Vocabulary,
        by: Any,
    ) -> None:
        if type(vocabulary.max_steps) is not int or not 0 < vocabulary.max_steps <= _MOST_STEPS:
            raise UsageError(
                f"max_steps must be a whole number from 1 to {_MOST_STEPS:,}, "
                f"not {describe(vocabulary.max_steps)}."
            )
        if not vocabulary.observers:
            raise UsageError(
                f"the interface of {name} has no observer, so it could see no difference. "
                f'Name some, as in observers={{"get": [keys]}}. {self._remark}'.strip()
            )
        table = by if isinstance(by, Mapping) else dict.fromkeys(targets if by else (), by)
        for unknown in table.keys() - targets.keys():
            raise UsageError(f"`by` names {unknown!r}, but {name} has only {list(targets)}.")
        close = comparators.close()
        plain = tuple(one.name for one in vocabulary.observers if not one.domains)
        self.__name__ = name
        self._vocabulary = vocabulary
        self._player = Player(name, factory, targets, plain)
        self._judge = Judge(
            {k: comparators._checked(v, "Interface", close) for k, v in table.items()}, targets
        )

    def __call__(self, script: Script) -> Trace:
        if not isinstance(script, Script):
            raise UsageError(
                f"an Interface runs scripts, not {describe(script, 80)}. Leave the source to the "
                "interface, or make one with interface.script(lambda it: it.push(1))."
            )
        return self._player(script)

    def script(self, sequence: Callable[[Any], Any], /, *start: Any) -> Script:
        """The calls that `sequence` makes on a new object, as in `lambda doc: doc.cut().paste()`.

        `start` is the starting object, or the constructor's arguments, if those are drawn.
        A `|` between calls marks where a clone or a law's calls go.
        """
        if len(start) != len(self._vocabulary.start):
            raise UsageError(
                f"a script of {self.__name__} takes {len(self._vocabulary.start)} starting "
                f"value(s) after its sequence, but got {len(start)}."
            )
        is_drawn = self._player.factory is itself
        observers = {member.name for member in self._vocabulary.observers}
        observers -= {member.name for member in self._vocabulary.operations}
        steps = written_steps(sequence, observers)
        return Script(tuple(map(Given, start)) if is_drawn else start, steps, is_written=True)

    def identical(self, first: Any, second: Any) -> Comparison:
        """Whether two objects or scripts store the same, private attributes included."""
        pair = self._pair(first, second)
        return same_state(*map(pair.player.build, pair.scripts))

    def attribute_equivalent(self, first: Any, second: Any) -> Comparison:
        """Whether each observer, called once, shows the same on two objects or scripts."""
        pair = self._pair(first, second)
        return self._verdict(pair, pair.by_attributes())

    def observationally_equivalent(self, first: Any, second: Any) -> Comparison:
        """Whether no sequence of calls within the bounds tells two objects or scripts apart."""
        pair = self._pair(first, second)
        return self._verdict(pair, pair.by_observation())

    def _pair(self, *sides: Any) -> Pair:
        player = self._player
        # Only the objects that two scripts leave are compared, not what their calls gave.
        sides = tuple(s.with_steps(quietly(s.steps)) if isinstance(s, Script) else s for s in sides)
        for script in (side for side in sides if isinstance(side, Script)):
            _refuse_misuse(player(script))
        if not all(isinstance(side, Script) for side in sides):
            built = [player.build(side) if isinstance(side, Script) else side for side in sides]
            sides = tuple(Script([Given(one)], ()) for one in built)
            player = attrs.evolve(player, factory=itself)
        return Pair(player, self._vocabulary, self._judge, *sides)

    def _verdict(self, pair: Pair, found: Difference | None) -> Comparison:
        referee = Referee(self._judge)
        try:
            referee.require_steady(*(trace for trace, _ in (found.views if found else ())))
        except Skip:
            assert referee.unsteady is not None
            return Comparison(False, referee.unsteady[1])
        for call in pair.calls(self._vocabulary.observers, 1) if found is None else ():
            script = pair.scripts[0]
            _refuse_misuse(pair.player(script.with_steps([*script.steps, call])))
        return pair.verdict(found)

    def _morph_sources_(self) -> dict[str, st.SearchStrategy[Script]]:
        return {"script": scripts(self._vocabulary)}

    def _morph_simpler_(self, run: Run) -> Iterator[Case]:
        ran = run.output.script if run.error is None else None
        return (run.but(script=one) for one in simpler(run["script"], ran, self._vocabulary))

    def _morph_spelled_(self, script: Script, write: Callable[[Any], str]) -> str:
        return spelled(script, write)

    def __getstate__(self) -> dict[str, Any]:
        # A worker only runs scripts, and some strategies cannot be pickled.
        return {"__name__": self.__name__, "_player": self._player}

    def __repr__(self) -> str:
        operations, observers = (
            [member.name for member in members]
            for members in (self._vocabulary.operations, self._vocabulary.observers)
        )
        return f"Interface({self.__name__}, {operations=}, {observers=})"


def _refuse_misuse(trace: Trace) -> None:
    for step, found in zip(trace.script.steps, trace.outcomes, strict=True):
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
        strategies = strategies_for(start, parameters, owner)
    except LookupError as error:
        raise UsageError(
            f"{name_of(start)} needs the argument {error}, which has no usable type hint. "
            f"Write Interface(lambda: {name_of(start)}(...)) or Interface(st.builds(...))."
        ) from None
    return Guessed(start), tuple(Domain(one, name_of(start)) for one in strategies)


def _sample(factory: Callable[..., Any], domains: Sequence[Domain]) -> Any:
    for turn in range(40):
        try:
            args = [one.samples[turn % len(one.samples)] for one in domains if one.samples]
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
    pairs = given.items() if isinstance(given, Mapping) else ((one, []) for one in given)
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
        domains = tuple(Domain(one, repr(name)) for one in strategies)
        members.append(Member(name, domains, observes=role == "observers"))
    return tuple(members)


def _function_name(function: Callable[..., Any]) -> str:
    return f"[{label(function)}]" if name_of(function) == "<lambda>" else name_of(function)
