"""Make calls of a subject: first ones from guesses, and then variations of those that work."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from morph._code.recipes import Call, Recipe, Slot
from morph._probe.domain import is_internal, items_of
from morph._probe.guessing import Guesser
from morph._probe.hinted import members
from morph._probe.recipes import CallVariations, kind_of, numbers_in, walk
from morph._probe.state import State
from morph._values.constants import constants_of
from morph._values.varying_text import AWKWARD

# The largest whole number and the most parts in a call. Each slow call moves a subject down.
_LIMITS = ((10**40, 600), (5000, 300), (50, 80), (9, 30))
_USUAL_GROWTH = 25
_SUBSCRIPTS = ("__getitem__", "__setitem__", "__delitem__")

Values = tuple[list[Recipe], bool]  # for one slot, and whether their type is only a guess


class Calls:
    """Makes and changes the calls of one subject.

    `constants` are numbers and texts worth trying, beside those in the subject's own code.
    """

    def __init__(
        self, guesser: Guesser, state: State, random: Random, constants: Sequence[object] = ()
    ) -> None:
        self.subject, self.state, self.random = guesser.subject, state, random
        constants = [*constants, *constants_of(self.subject.thing)]
        self.variations = CallVariations(state.examples, constants)
        self._bold_variations = CallVariations(state.examples, constants, keeps_shape=False)
        self._guesser = guesser
        self.values = functools.cache(self._values_for)

    def _values_for(self, slot: Slot) -> Values:
        if slot == 0 and self.subject.is_method and (owner := self.subject.owner) is not None:
            return members(owner) or self._guesser.pool.objects(owner.__name__), False
        if slot in self.state.files:
            return self.state.files[slot].paths, False
        return self._guesser.values(self.subject.parameters[slot])

    def required_values(self) -> dict[Slot, Values]:
        """Return the values for each slot that a call must fill."""
        options = {}
        for slot, parameter in self.subject.parameters.items():
            if parameter.default is parameter.empty:
                values, is_blind = self.values(slot)
                is_object = slot == 0 and self.subject.is_method  # even as a wrapper's `*args`
                if values or is_object or parameter.kind is not parameter.VAR_POSITIONAL:
                    options[slot] = values, is_blind
        return options

    def guess(self, options: dict[Slot, Values], number: int) -> Call:
        """Return the call of this number from the values that each slot may take."""
        arguments: dict[Slot, Recipe] = {}
        for at, (slot, (values, is_blind)) in enumerate(options.items()):
            step = 0 if is_blind else 1  # arguments of unknown type are often alike
            if number % 2 == 0 or len(options) == 1:
                place = number // min(len(options), 2) + step * at
            else:
                among = self.random.choice((min(16, len(values)), len(values)))
                place = self.random.randrange(among)
            parameter = self.subject.parameters[slot]
            if slot == 0 and self.subject.is_method:  # even if it is a wrapper's `*args`
                arguments[slot] = values[place % len(values)]
            elif parameter.kind is parameter.VAR_POSITIONAL:
                for extra in range(self.random.choice((0, 1, 1, 2, 2))):
                    arguments[int(slot) + extra] = values[(place + step * extra) % len(values)]
            else:
                arguments[slot] = values[place % len(values)]
        is_any_blind = any(is_blind for _, is_blind in options.values())
        guessed = frozenset(arguments if is_any_blind else ())
        return Call(self.subject.function, arguments, guessed=guessed)

    def corners(self, call: Call) -> Iterator[Call]:
        """Yield a call with each argument in turn at its edges, each option, and awkward text."""
        for slot, recipe in call.arguments.items():
            if type(recipe) in (int, float):
                yield from (call.but(slot, type(recipe)(edge)) for edge in (0, 1))
            elif type(recipe) in (list, tuple, str, bytes):
                yield from (call.but(slot, recipe[:size]) for size in (0, 1))
        if call is not self.state.examples[0]:
            return
        for slot in self.optional_slots(call):
            if slot not in call.arguments:
                values, is_blind = self.values(slot)
                yield from (call.with_option(slot, value, is_blind) for value in values[:2])
        texts = [slot for slot, recipe in call.arguments.items() if type(recipe) is str]
        for slot in texts[:1]:
            text = call.arguments[slot]
            yield from (call.but(slot, edged) for edged in (f" {text}", f"{text}\n"))
            yield from (call.but(slot, text[:1] + mark + text[1:]) for mark in AWKWARD)

    def varied(self, parent: Call) -> Call:
        """Return a call with a few changes, and within the subject's limits."""
        most_parts = None
        if self.random.random() < 0.8:  # small calls are quicker, and show most faults
            most_parts = len(walk(parent)) + _USUAL_GROWTH
        for _ in range(10):
            call = parent
            for _ in range(self.random.choice((1, 1, 1, 2, 2, 3, 5))):
                call = self._changed(call)
            if self.is_within_limits(call, most_parts):
                return call
        return parent

    def is_within_limits(self, call: Call, most_parts: int | None = None) -> bool:
        """Return whether a call is small enough for a subject that is as slow as this one."""
        largest, most = _LIMITS[min(self.state.level, len(_LIMITS) - 1)]
        parts = walk(call)
        if len(parts) > min(most, most_parts or most):
            return False
        return all(abs(part) <= largest for part in parts if type(part) is int)

    def partner(self, call: Call) -> Call:
        """Return a second call for a law on two objects: the same, a near one or any."""
        near = self._changed(call)
        unrelated = self.random.choice(self.state.corpus or [call])
        other = self.random.choice([call, near, near, near, unrelated])
        return replace(other, is_step=call.is_step)

    def optional_slots(self, call: Call) -> list[Slot]:
        """Return the optional slots that can be filled or emptied without moving another."""
        if self.subject.short_name in _SUBSCRIPTS:  # whose syntax has no room for an option
            return []
        count = sum(isinstance(slot, int) for slot in call.arguments)
        return [
            slot
            for slot, parameter in self.subject.parameters.items()
            if parameter.default is not parameter.empty
            and not is_internal(self.subject, parameter.name)
            and (isinstance(slot, str) or slot in (count - 1, count))
        ]

    def _changed(self, call: Call) -> Call:
        """Return the call with one change."""
        luck, is_method = self.random.random(), self.subject.is_method
        if (luck < 0.2 or not call.arguments) and (options := self.optional_slots(call)):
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
        examples = self.state.examples
        known = [example.arguments[slot] for example in examples if slot in example.arguments]
        if known and self.random.random() < 0.7:
            return call.but(slot, self.random.choice(known))
        values, is_blind = self.values(slot)
        return call.with_option(slot, self.random.choice(values), is_blind) if values else call

    def _other_object(self, call: Call) -> Recipe:
        """Return another object for a method, perhaps one that this method has changed before."""
        if self.state.is_mutator and self.random.random() < 0.67:
            earlier = self.random.choice([call, self.random.choice(self.state.corpus or [call])])
            return replace(earlier, is_step=True)
        return self.random.choice(self.values(0)[0] or [call.arguments[0]])

    def colliding(self, call: Call) -> Call:
        """Return a method's call with an argument that its object has met before."""
        slots = [slot for slot in call.arguments if slot != 0]
        if not slots:
            return call
        slot = self.random.choice(slots)
        kind = kind_of(call.arguments[slot])
        met = [part for part in walk(call.arguments[0]) if kind_of(part) == kind]
        if not met:
            return call
        part = self.random.choice(met)
        if type(part) is str and self.random.random() < 0.3:  # it may be an alphabet or a prefix
            part = part[: self.random.randint(1, 3)]
        return call.but(slot, part)

    def _related(self, call: Call) -> Call | None:
        """Make one argument equal or proportional to another, overlap it, or resize both."""
        given = call.arguments
        pairs = []
        for source, target in itertools.permutations(given, 2):
            # An argument whose type is only a guess must not spread to one whose type is known.
            spreads_a_guess = source in call.guessed and target not in call.guessed
            if kind_of(given[source]) == kind_of(given[target]) and not spreads_a_guess:
                pairs.append((source, target))
        if not pairs:
            return None
        source, target = self.random.choice(pairs)
        first, second = items_of(given[source]), items_of(given[target])
        if not first or not second:
            return call.but(target, given[source])
        related = self.random.choice(self._related_items(first, second))
        for slot, items in zip((source, target), related, strict=True):
            old = given[slot]
            call = call.but(slot, old.but(0, items) if type(old) is Call else type(old)(items))
        return call

    def _related_items(
        self, first: list[Recipe], second: list[Recipe]
    ) -> list[tuple[list[Recipe], list[Recipe]]]:
        """Return pairs of lists to stand for two lists. A likelier pair is there several times."""
        overlapping = first[len(first) // 2 :] + second[: len(second) // 2 + 1]
        options = [(first, first), (first, overlapping)]
        if len(numbers_in(first)) == len(first):
            factors = (3, 7, 10, 0.1, 1.1) if float in map(type, first) else (3, 7, 10)
            factor = self.random.choice(factors)
            options += [(first, [item * factor for item in first])] * 3
            if type(first[0]) is float:
                spread = [round(self.random.uniform(0.1, 3), 1) for _ in first]
                options += [(spread, [item * factor for item in spread])] * 2
        if len(first) == len(second):
            count = self.random.randint(1, len(first) + 3)
            places = self.random.choices(range(len(first)), k=count)
            options += [([first[at] for at in places], [second[at] for at in places])] * 2
        return options
