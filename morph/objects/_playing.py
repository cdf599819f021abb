"""Run a script on a new object, and keep what each call showed."""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import attrs
from hypothesis.errors import UnsatisfiedAssumption

from morph import UsageError, scripts
from morph.extend import Skip
from morph.extend.text import name_of
from morph.extend.values import ATOMS, Raised, attributes, compares_by_identity, snapshot
from morph.objects._arguments import copy_for_call, leaves
from morph.objects._outcomes import ITSELF, NEW, ObjectView, Outcome, outcome
from morph.objects._protocols import Missing, invoke
from morph.objects._starts import Given
from morph.objects._steps import (
    KEEP,
    SWAP,
    AnyStep,
    Call,
    Clone,
    Earlier,
    Gives,
    Script,
    TwinCall,
    abridged,
    calls_only,
)
from morph.scripts import Result

Target = str | Callable[..., Any]

_MOST_GROWTH = 400_000  # by `bulk`. Repeated doubling or squaring would never finish.
_GIVE_AN_ELEMENT = ("pop", "popleft", "popitem", "get", "setdefault", "__getitem__")
_NOT_OUTCOMES = (Skip, UsageError, UnsatisfiedAssumption)


@attrs.frozen(repr=False, eq=False)
class Trace(scripts.Trace):
    """A script as it ran, with every argument settled, and the outcome of each step."""

    player: Player
    script: Script
    outcomes: list[Outcome | None]
    # The class of the starting object, and the names that turned out to be attributes.
    kind: type
    attributes: frozenset[str]

    @property
    def steps(self) -> list[Call]:
        return calls_only(self.script.steps)

    @property
    def state(self) -> dict[str, Any]:
        """What each observer call since the last operation gave."""
        seen: dict[str, Any] = {}
        for step, found in zip(self.script.steps, self.outcomes, strict=True):
            if isinstance(step, Call) and found is not None:
                seen = {**seen, repr(step): found.value} if step.observes else {}
        return seen

    def seen(self) -> list[tuple[int, Call, Outcome]]:
        """The calls whose outcomes are to be compared, each with its place."""
        return [
            (at, step, found)
            for at, (step, found) in enumerate(zip(self.script.steps, self.outcomes, strict=True))
            if isinstance(step, Call) and not step.quiet and found is not None
        ]

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def __deepcopy__(self, memo: Any) -> Trace:
        return self

    def __repr__(self) -> str:
        return f"<{abridged([repr(found) for found in self.outcomes if found is not None])}>"


@attrs.frozen(eq=False)
class Player:
    """All that it takes to run scripts. Unlike a strategy, it can be sent to a worker."""

    name: str
    factory: Callable[..., Any]
    targets: Mapping[str, Target]
    # The observers that take no argument.
    plain_observers: tuple[str, ...]

    @property
    def __name__(self) -> str:
        return self.name

    def __call__(self, script: Script) -> Trace:
        session = _Session(self, script)
        return Trace(
            self,
            script.with_steps(session.steps),
            session.outcomes,
            session.kind,
            frozenset(session.attributes),
        )

    def build(self, script: Script) -> Any:
        """The object that a script leaves."""
        return _Session(self, script).current


class _Session:
    def __init__(self, player: Player, script: Script) -> None:
        self.player = player
        start = [
            argument.fresh() if isinstance(argument, Given) else copy_for_call(argument)
            for argument in script.start
        ]
        self.current = player.factory(*start)
        if self.current is None:
            raise UsageError(f"{name_of(player.factory)} returned None. Return the new object.")
        self.kind = type(self.current)
        self.remembered: list[Any] = []
        self.twin: list[Any] = []
        self.results: deque[Any] = deque(maxlen=64)
        self.recent: deque[Any] = deque(maxlen=12)
        self.passed: dict[int, Any] = {}
        self.attributes: set[str] = set()
        self.steps: list[AnyStep] = []
        self.outcomes: list[Outcome | None] = []
        most = 2 * _bulk(self.current) + _MOST_GROWTH if script.is_draft else 0
        for step in script.steps:
            found = None
            if isinstance(step, Call):
                step, found = self.call(step)
                if most and not step.observes and _bulk(self.current) > most:
                    break
            elif isinstance(step, Clone):
                found = self.clone(step)
            elif isinstance(step, TwinCall):
                for twin in self.twin:
                    found = Outcome(snapshot(self.attempt(twin, step.call)))
            elif step == KEEP:
                self.remembered = [self.current]
            elif step == SWAP and self.remembered:
                self.current, self.remembered = self.remembered[0], [self.current]
            else:  # across a mark, two scripts need not have the same versions
                self.remembered = []
            self.steps.append(step)
            self.outcomes.append(found)
            if isinstance(step, Clone) and found is not None:
                break

    def clone(self, step: Clone) -> Outcome | None:
        try:
            twin = step.function(self.current)
        except _NOT_OUTCOMES:
            raise
        except Exception as error:
            return Outcome(Raised.of(error))
        if twin is None:
            return Outcome(None)
        if step.follows:
            self.current, twin = twin, self.current
        self.twin, self.remembered = [twin], []
        return None

    def call(self, step: Call) -> tuple[Call, Outcome]:
        if Earlier in map(type, step.args):
            step = step.but(args=[self.settled(arg) for arg in step.args])
        owner = self.current
        result = self.attempt(owner, step)
        self.results.append(result)
        if type(result) is Raised or result is None:
            found = Outcome(result, owner=self.kind.__name__)
        else:
            gives = self.gives(step, result)
            if gives != step.gives and (gives != "value" or step.gives is None):
                step = step.but(gives=gives)
            found = self.read(step, gives, result)
        self.recent += step.args
        self.recent.append(found.value)
        return step, found

    def settled(self, arg: Any) -> Any:
        if type(arg) is not Earlier:
            return arg
        seen = list(self.recent)[-1:] if arg.latest else list(self.recent)
        values = [leaf + arg.nudge if type(leaf) is int else leaf for leaf in leaves(seen, 4)]
        values = list(filter(arg.within.admits, values))
        return values[arg.pick % len(values)] if values else arg.otherwise

    def attempt(self, owner: Any, step: Call) -> Any:
        target = self.player.targets.get(step.name, step.name)
        args = [self.argument(arg) for arg in step.args]
        named = {name: self.argument(arg) for name, arg in step.named.items()}
        try:
            if not isinstance(target, str):
                return target(owner, *args, **named)
            call, is_attribute = invoke(owner, target, args, named)
            if is_attribute:
                self.attributes.add(step.name)
            return call()
        except _NOT_OUTCOMES:
            raise
        except Missing as error:
            assert isinstance(error.__cause__, Exception)
            return Raised.of(error.__cause__, is_missing=True)
        except Exception as error:
            return Raised.of(error)

    def argument(self, arg: Any) -> Any:
        if type(arg) is Result:
            return self.results[-arg.back]
        value = copy_for_call(arg)
        if type(value) not in ATOMS and self.kind.__hash__ is None:
            inner = value.values() if type(value) is dict else value
            for part in itertools.chain(
                [value], inner if type(value) in (list, tuple, dict) else ()
            ):
                self.passed[id(part)] = part
        return value

    def gives(self, step: Call, result: Any) -> Gives:
        """Decide whether a result is the object in its next state, as any earlier run did."""
        target = self.player.targets.get(step.name, step.name)
        is_element = isinstance(self.current, list | dict | deque) and target in _GIVE_AN_ELEMENT
        if step.gives == "value" or (step.gives is None and is_element):
            return "value"
        is_own_kind = self.is_own_kind if step.gives is None else self.could_be_own_kind
        if step.gives in (None, "object") and is_own_kind(result):
            is_plain = type(result).__module__ == "builtins" or not self.player.plain_observers
            is_read = step.observes and (is_plain or hasattr(result, "__next__"))
            return "value" if is_read and step.gives is None else "object"
        if not step.observes and type(result) is tuple and len(result) == 2:
            if step.gives in (0, 1):
                return step.gives if is_own_kind(result[step.gives]) else "value"
            places = [is_own_kind(part) and type(part).__module__ != "builtins" for part in result]
            if sum(places) == 1:
                return 0 if places[0] else 1
        return "value"

    def is_own_kind(self, result: Any) -> bool:
        kind = type(result)
        if result is self.current:
            return True
        if kind in ATOMS and kind is not self.kind:
            return False
        if id(result) in self.passed:
            return False  # an element that happens to be of the container's own type
        if isinstance(result, type(self.current) | self.kind):
            return True
        package = kind.__module__.partition(".")[0]
        is_sibling = package == self.kind.__module__.partition(".")[0] != "builtins"
        related = set(kind.__mro__[:-1]) & set(self.kind.__mro__)
        has_names = any(isinstance(target, str) for target in self.player.targets.values())
        return is_sibling and (has_names or bool(related)) and self.has_members(result)

    def could_be_own_kind(self, result: Any) -> bool:
        return self.is_own_kind(result) or (type(result) not in ATOMS and self.has_members(result))

    def has_members(self, result: Any) -> bool:
        stored = attributes(result)
        names = [target for target in self.player.targets.values() if isinstance(target, str)]
        return all(name in stored or hasattr(type(result), name) for name in names)

    def read(self, step: Call, gives: Gives, result: Any) -> Outcome:
        owner, name = self.current, self.kind.__name__
        if gives == "value":
            target = self.player.targets.get(step.name, step.name)
            try:
                return outcome(
                    owner, target if isinstance(target, str) else step.name, result, name
                )
            except Exception as error:  # a view that fails only once it is read
                return Outcome(Raised.of(error), owner=name)
        if step.observes:
            return Outcome(self.observed(result), owner=name)
        if gives == "object":
            self.current = result
            return Outcome(ITSELF if result is owner else NEW, owner=name)
        self.current = result[gives]
        return Outcome(snapshot(result[1 - gives]), owner=name)

    def observed(self, kin: Any) -> ObjectView:
        seen = {}
        for name in self.player.plain_observers:
            result = self.attempt(kin, Call(name))
            if type(result) is Raised:
                seen[name] = Outcome(result)
            elif type(result) in ATOMS or not isinstance(result, type(kin)):
                with contextlib.suppress(Exception):
                    seen[name] = outcome(kin, name, result, self.kind.__name__)
        is_value = type(kin).__hash__ is not None and not compares_by_identity(kin)
        return ObjectView(seen, kin if is_value else None)


def _bulk(value: Any) -> int:
    """Roughly the bytes in an object. Integers weigh more, as long ones are slow."""
    return sum(
        sys.getsizeof(part, 0) * (100 if type(part) is int else 1)
        for part in (value, *attributes(value).values())
    )
