"""Make calls of a subject: first ones from guesses, and then variations of those that work."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

from morph._code.recipes import Call, Slot
from morph._probe.domain import is_internal, items_of
from morph._probe.guessing import Guesser, members
from morph._probe.recipes import CallVariations, kind_of, numbers_in, walk
from morph._probe.state import State
from morph._values.constants import constants_of
from morph._values.varying_text import AWKWARD

# The largest whole number and the most parts in a call. Each slow call moves a subject down.
_LIMITS = ((10**40, 600), (5000, 300), (50, 80), (9, 30))
_USUAL_GROWTH = 25


class Calls:
    def __init__(self, guesser: Guesser, state: State, random: Random) -> None:
        self.subject, self.state, self.random = guesser.subject, state, random
        constants = constants_of(self.subject.thing)
        self.variations = CallVariations(state.examples, constants)
        self._bold_variations = CallVariations(state.examples, constants, keeps_shape=False)
        self._guesser = guesser
        self.values = functools.cache(self._values_for)

    def _values_for(self, slot: Slot) -> tuple[list[Any], bool]:
        if slot == 0 and self.subject.is_method and (owner := self.subject.owner) is not None:
            return members(owner) or self._guesser.pool.objects(owner.__name__), False
        return self._guesser.values(self.subject.parameters[slot])

    def required_values(self) -> dict[Slot, tuple[list[Any], bool]]:
        """Return the values for each slot that a call must fill, and whether they are guesses."""
        options = {}
        for slot, parameter in self.subject.parameters.items():
            if parameter.default is parameter.empty:
                values, is_blind = self.values(slot)
                if values or parameter.kind is not parameter.VAR_POSITIONAL:
                    options[slot] = values, is_blind
        return options

    def guess(self, options: dict[Slot, tuple[list[Any], bool]], number: int) -> Call:
        """Return the call of this number from the values that each slot may take."""
        arguments = {}
        for at, (slot, (values, is_blind)) in enumerate(options.items()):
            if number % 2 == 0 or len(options) == 1:  # arguments are often alike
                place = number // min(len(options), 2) + (0 if is_blind else at)
            else:
                place = self.random.randrange(
                    self.random.choice((min(16, len(values)), len(values)))
                )
            arguments[slot] = values[place % len(values)]
            if (parameter := self.subject.parameters[slot]).kind is parameter.VAR_POSITIONAL:
                count = self.random.choice((0, 1, 1, 2, 2))
                del arguments[slot]
                arguments |= {
                    int(slot) + n: values[(place + n * (not is_blind)) % len(values)]
                    for n in range(count)
                }
        is_blind = any(is_blind for _, is_blind in options.values())
        return Call(
            self.subject.function, arguments, guessed=frozenset(arguments if is_blind else ())
        )

    def corners(self, call: Call) -> Iterator[Call]:
        """Yield a call with each argument in turn at its edges, each option, and awkward text."""
        for slot, term in call.arguments.items():
            if type(term) in (int, float):
                yield from (call.but(slot, type(term)(edge)) for edge in (0, 1))
            elif type(term) in (list, tuple, str, bytes):
                yield from (call.but(slot, term[:size]) for size in (0, 1))
        if call is not self.state.examples[0]:
            return
        for slot in self._options(call):
            if slot not in call.arguments:
                values, is_blind = self.values(slot)
                yield from (call.with_option(slot, value, is_blind) for value in values[:2])
        texts = [slot for slot, term in call.arguments.items() if type(term) is str]
        for slot in texts[:1]:
            text = call.arguments[slot]
            yield from (call.but(slot, edged) for edged in (f" {text}", f"{text}\n"))
            yield from (call.but(slot, text[:1] + mark + text[1:]) for mark in AWKWARD)

    def varied(self, parent: Call) -> Call:
        """Return a call with a few changes, and within the subject's limits."""
        largest, most = _LIMITS[min(self.state.level, len(_LIMITS) - 1)]
        if self.random.random() < 0.8:  # small calls are quicker, and show most faults
            most = min(most, len(list(walk(parent))) + _USUAL_GROWTH)
        for _ in range(10):
            call = parent
            for _ in range(self.random.choice((1, 1, 1, 2, 2, 3, 5))):
                call = self._changed(call)
            parts = list(walk(call))
            if len(parts) <= most and all(abs(n) <= largest for n in parts if type(n) is int):
                return call
        return parent

    def partner(self, call: Call) -> Call:
        """Return a second call for a law on two objects: the same, a near one or any."""
        near: Call = self._changed(call)
        other = self.random.choice(
            [call, near, near, near, self.random.choice(self.state.corpus or [call])]
        )
        return replace(other, is_step=call.is_step)

    def _options(self, call: Call) -> list[Slot]:
        """Return the optional slots that can be filled or emptied without moving another."""
        count = sum(isinstance(slot, int) for slot in call.arguments)
        return [
            slot
            for slot, one in self.subject.parameters.items()
            if one.default is not one.empty
            and not is_internal(self.subject, one.name)
            and (isinstance(slot, str) or slot in (count - 1, count))
        ]

    def _changed(self, call: Call) -> Call:
        """Return the call with one change."""
        luck, is_method = self.random.random(), self.subject.is_method
        if luck < (0.2 if call.arguments else 1) and (options := self._options(call)):
            return self._toggled(call, self.random.choice(options))
        if luck < 0.35 and is_method:
            return call.but(0, self._other_object(call))
        if luck < 0.45 and is_method and len(call.arguments) > 1:
            return self.colliding(call)
        with contextlib.suppress(ArithmeticError, TypeError):  # as for a Decimal times a float
            if luck < 0.45 and (related := self._related(call)) is not None:
                return related
        slots = [slot for slot in call.arguments if slot in self.subject.parameters]
        if luck > 0.93 and slots:
            values, is_blind = self.values(slot := self.random.choice(slots))
            if values and not is_blind:
                return call.but(slot, self.random.choice(values))
        variations = self.variations if self.random.random() < 0.7 else self._bold_variations
        changed: Call = variations.vary(call, self.random)
        return changed

    def _toggled(self, call: Call, slot: Slot) -> Call:
        """Return the call without an optional argument, or with another value for it."""
        if slot in call.arguments and self.random.random() < 0.5:
            return call.without(slot)
        known = [one.arguments[slot] for one in self.state.examples if slot in one.arguments]
        if known and self.random.random() < 0.7:
            return call.but(slot, self.random.choice(known))
        values, is_blind = self.values(slot)
        return call.with_option(slot, self.random.choice(values), is_blind) if values else call

    def _other_object(self, call: Call) -> Any:
        """Return another object for a method, perhaps one that this method has changed before."""
        if self.state.is_mutator and self.random.random() < 0.67:
            earlier = self.random.choice([call, self.random.choice(self.state.corpus or [call])])
            return replace(earlier, is_step=True)
        return self.random.choice(self.values(0)[0] or [call.arguments[0]])

    def colliding(self, call: Call) -> Call:
        """Return a method's call with an argument that its object has met before."""
        slot = self.random.choice([slot for slot in call.arguments if slot != 0] or [0])
        met = [
            one for one in walk(call.arguments[0]) if kind_of(one) == kind_of(call.arguments[slot])
        ]
        return call.but(slot, self.random.choice(met)) if met and slot != 0 else call

    def _related(self, call: Call) -> Call | None:
        """Make one argument equal or proportional to another, overlap it, or resize both."""
        given, random = call.arguments, self.random
        pairs = [
            (a, b)
            for a, b in itertools.permutations(given, 2)
            # An argument whose type is only a guess must not spread to one whose type is known.
            if kind_of(given[a]) == kind_of(given[b]) and (a in call.guessed) <= (b in call.guessed)
        ]
        if not pairs:
            return None
        first, second = random.choice(pairs)
        one, other = items_of(given[first]), items_of(given[second])
        if not one or not other:
            return call.but(second, given[first])
        options = [(one, one), (one, one[len(one) // 2 :] + other[: len(other) // 2 + 1])]
        if len(numbers_in(one)) == len(one):
            factor = random.choice((3, 7, 10, *((0.1, 1.1) if float in map(type, one) else ())))
            options += [(one, [item * factor for item in one])] * 3
            spread = [round(random.uniform(0.1, 3), 1) for _ in one]
            options += [(spread, [item * factor for item in spread])] * 2 * (type(one[0]) is float)
        if len(one) == len(other):
            places = random.choices(range(len(one)), k=random.randint(1, len(one) + 3))
            options += [([one[at] for at in places], [other[at] for at in places])] * 2
        for slot, items in zip((first, second), random.choice(options), strict=True):
            old = given[slot]
            call = call.but(slot, old.but(0, items) if type(old) is Call else type(old)(items))
        return call
