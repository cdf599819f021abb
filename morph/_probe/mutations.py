"""Bolder changes to a call than its variations make, aimed by some constants."""

from __future__ import annotations

import contextlib
import datetime as dt
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from morph._code.recipes import Call, Code, Recipe, Slot
from morph._probe.calls import Calls
from morph._probe.guessing import Guesser
from morph._probe.paths import Path, parts_of, put, with_part
from morph._probe.recipes import walk
from morph._probe.stock import ANYTHING, FUNCTIONS
from morph._values.patterns import matching_text
from morph._values.varying_text import tokens_of

_SEPARATORS = ("", "", " ", " ", " ", "a", "a ", " a ", "1", ".", ", ", "/", ":", "; ", "\n")
_OPEN_HINT = re.compile(r"^$|\b(Any|object|Hashable|_?[A-Z]{1,2}\d?)\b")
_DECIMAL = re.compile(r"-?\d{1,15}\.\d{1,15}")  # as a `Decimal` is written
_BUILT_IN = list(map(Code, ("len", "max", "int", "map", "dict", "str.upper")))
_MOST_ITEMS = 300
_SIZED = (list, dict, set, frozenset, tuple)


class Mutations:
    """Changes calls of one subject. `constants` are the numbers and texts to aim at."""

    def __init__(self, calls: Calls, guesser: Guesser, constants: Sequence[object]) -> None:
        self._calls, self._guesser = calls, guesser
        self._subject, self._random = calls.subject, calls.random
        self._numbers = [value for value in constants if isinstance(value, int | float)]
        self._texts = [value for value in constants if isinstance(value, str)]
        self._numbers += [float(text) for text in self._texts if _DECIMAL.fullmatch(text)]
        self._quoted = guesser.quoted()

    def aimed(self, call: Call) -> Iterator[Call]:
        """Yield a call with each constant in turn in each of its first places of that type."""
        places = list(parts_of(call))
        numbers = [(path, part) for path, part in places if type(part) in (int, float)][-4:]
        texts = [(path, part) for path, part in places if type(part) is str][-3:]
        for number in self._numbers[:8]:
            for path, part in numbers:
                with contextlib.suppress(OverflowError, ValueError):
                    for step in (0, 1, -1):
                        yield put(call, path, type(part)(number + step))
        for text in self._texts[:12]:
            yield from (put(call, path, text) for path, _ in texts)
        for word in filter(str.isalpha, self._texts[:6]):
            for path, old in texts[-2:]:
                yield from (put(call, path, text) for text in _with_word(old, word))

    def reshaped(self, call: Call) -> Iterator[Call]:
        """Yield a call with each part in turn in each neighbouring type, letter case and size."""
        for slot, whole in call.arguments.items():
            for path, old in self._open_parts(slot, whole):
                for new in _neighbours(old) + self._in_own_containers(old, path):
                    with contextlib.suppress(TypeError):  # it cannot be hashed
                        yield _retyped(call, slot, path, new)
        for path, old in parts_of(call):
            if type(old) is str:
                cases = {old.upper(), old.lower()} - {old}
                yield from (put(call, path, text) for text in sorted(cases))
            elif type(old) in _SIZED:
                with contextlib.suppress(TypeError):
                    yield from (put(call, path, self._of_size(old, size)) for size in (14, 40))

    def mutated(self, call: Call) -> Call:
        """Return the call with one change, or as it is if none applies."""
        ways: list[Callable[[Call], Call | None]] = [
            *[self._with_number, self._with_text, self._with_text] * 2,
            *[self._resized, self._with_other_type, self._with_other_type, self._with_own_part],
            *[self._with_keyword, self._with_keyword, self._crossed, self._with_other_count],
        ]
        ways += [self._with_zone, self._with_zone, self._with_tie, self._with_function]
        if self._subject.is_method:
            ways += [self._with_history, self._with_history, self._with_history, self._repeated]
        for _ in range(8):
            # A set refuses an item that cannot be hashed, and a float a huge number.
            with contextlib.suppress(TypeError, ValueError, OverflowError, IndexError):
                if (changed := self._random.choice(ways)(call)) is not None:
                    return changed
        return call

    def _pick(self, call: Call, *kinds: type) -> tuple[Path, Recipe]:
        """Return a part of one of these types with its path, or raise `IndexError`."""
        return self._random.choice([found for found in parts_of(call) if type(found[1]) in kinds])

    def _with_number(self, call: Call) -> Call:
        path, old = self._pick(call, int, float, Decimal)
        choose = self._random.choice
        number = choose(self._numbers or [old])
        if type(old) is not int:
            near = float(number) + choose((0, 0, 0.5, -0.5, 1e-3, -1e-3))
            return put(call, path, type(old)(repr(near)))
        factor = choose((1, 1, 1, -1, 2, 10, choose(self._numbers or [3]), number))
        return put(call, path, int(number * factor) + choose((0, 0, 1, -1)))

    def _with_tie(self, call: Call) -> Call:
        """Give a number a last digit of 5, where the ways of rounding part."""
        path, old = self._pick(call, float, Decimal)
        halves = Decimal(5 * self._random.randrange(-49, 400, 2))
        return put(call, path, type(old)(halves.scaleb(-self._random.choice((1, 2, 3, 3, 5)))))

    def _piece(self) -> str:
        """Return a constant text, a match of it if it is a pattern, or one of its words."""
        text = self._random.choice(self._texts or self._quoted)
        match = matching_text(text, self._random)
        if match is not None and self._random.random() < 0.85:
            return match
        if len(text) > 20 or self._random.random() < 0.1:
            return self._random.choice(tokens_of(text))
        return self._random.choice((text, text, text, text, text.lower(), text.upper()))

    def _with_text(self, call: Call) -> Call:
        path, old = self._pick(call, str, bytes)
        choose = self._random.choice
        tokens = tokens_of(old if type(old) is str else old.decode("latin-1"))
        phrase = self._piece()
        for _ in range(choose((0, 0, 0, 1, 1, 2, 3))):
            phrase += choose(_SEPARATORS) + self._piece()
        if self._random.random() < 0.5:
            phrase = choose(_SEPARATORS) + phrase + choose(_SEPARATORS)
        start = choose((0, len(tokens), self._random.randint(0, len(tokens))))
        end = choose((start, start, start + 1, len(tokens)))
        text = "".join([*tokens[:start], phrase, *tokens[end:]])
        return put(call, path, text if type(old) is str else text.encode("latin-1", "replace"))

    def _with_function(self, call: Call) -> Call | None:
        """Put another function in the place of one. A built-in one may have no signature."""
        path, old = self._pick(call, Code)
        if not old.text.startswith("lambda") and not old.text.isidentifier():
            return None
        return put(call, path, self._random.choice([*FUNCTIONS, *_BUILT_IN, *_BUILT_IN]))

    def _with_zone(self, call: Call) -> Call:
        """Give a time another offset from UTC, or none."""
        path, old = self._pick(call, dt.datetime, dt.time)
        minutes = self._random.choice((None, 0, 60, -480, 330, -210, 765))
        zone = None if minutes is None else dt.timezone(dt.timedelta(minutes=minutes))
        return put(call, path, old.replace(tzinfo=zone))

    def _resized(self, call: Call) -> Call:
        """Give a container or a text a length that the code names, or one at which it may grow."""
        path, old = self._pick(call, *_SIZED, str)
        named = [size for size in self._numbers if type(size) is int and 1 < size < _MOST_ITEMS]
        size = self._random.choice([*named, *named, 4, 8, 16, 32, self._random.randint(5, 70)])
        size += self._random.choice((0, 1, 1, -1))
        return put(call, path, self._of_size(old, size))

    def _of_size(self, like: Recipe, size: int) -> Recipe:
        if type(like) is str:
            return ((like or "a") * size)[:size]
        keys = self._distinct(next(iter(like), 0), size)
        if type(like) is dict:
            values = list(like.values()) or [1]
            return {key: self._random.choice(values) for key in keys}
        return type(like)(keys)

    def _distinct(self, like: Recipe, count: int) -> list[Recipe]:
        """Return so many items like this one, which differ where its type allows."""
        numbers = self._random.sample(range(3 * count), count)
        if self._random.random() < 0.3:
            numbers = list(range(count))
        if type(like) in (int, float):
            return list(map(type(like), numbers))
        if type(like) is str:
            return [f"{like}{number}" for number in numbers]
        if type(like) is dict and like:
            key = next(iter(like))
            return [{other: like[key]} for other in self._distinct(key, count)]
        if type(like) is tuple and like:
            return [(first, *like[1:]) for first in self._distinct(like[0], count)]
        return [like] * count

    def _with_other_type(self, call: Call) -> Call:
        """Turn a part of an argument whose type is open into a value of a neighbouring type."""
        slot = self._random.choice([slot for slot in call.arguments if self._is_open(slot)])
        path, old = self._random.choice(self._open_parts(slot, call.arguments[slot]))
        options = _neighbours(old) + self._in_own_containers(old, path)[:2]
        if type(old) is int and slot == 1 and self._subject.short_name.endswith("item__"):
            ends = self._random.choices((old, None, 1, -1, 2), k=self._random.choice((2, 2, 3)))
            options += [Call(Code("slice"), dict(enumerate(ends)))] * 6
        return _retyped(call, slot, path, self._random.choice(options))

    def _open_parts(self, slot: Slot, whole: Recipe) -> list[tuple[Path, Recipe]]:
        """Return an argument and all in it, unless a declared type binds them."""
        return [((), whole), *parts_of(whole, into_calls=False)] if self._is_open(slot) else []

    def _in_own_containers(self, old: Recipe, path: Path) -> list[Recipe]:
        """Return a whole argument's items in a few of the package's own containers."""
        if type(old) not in (list, dict) or path:
            return []
        classes = [kind for kind in self._guesser.package.subjects.values() if kind.is_class]
        sized = [kind for kind in classes if hasattr(kind.thing, "__iter__")]
        chosen = self._random.sample(sized, min(len(sized), 4))
        return [Call(kind.function, {0: old}) for kind in chosen]

    def _is_open(self, slot: Slot) -> bool:
        """Return whether no declared type binds the argument in a slot."""
        if slot == 0 and self._subject.is_method:
            return False
        parameter = self._subject.parameter_at(slot)
        return parameter is None or bool(_OPEN_HINT.search(self._guesser.declared(parameter)))

    def _with_own_part(self, call: Call) -> Call:
        """Repeat one part of a call in another place, as a key that a path or a query names."""
        path, old = self._pick(call, str, int, float)
        _, other = self._pick(call, *((str, int) if type(old) is str else (type(old),)))
        if type(old) is str and old and self._random.random() < 0.6:
            tokens = tokens_of(old)
            tokens[self._random.randrange(len(tokens))] = str(other)
            return put(call, path, "".join(tokens))
        return put(call, path, type(old)(other))

    @cached_property
    def _keywords(self) -> list[str]:
        """The names that `**kwargs` may take: those that the docstring or the code has."""
        parameters = self._subject.signature.parameters
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
            return []
        documented = re.findall(r":(?:param|keyword) (\w+):|\b(\w+)=", self._subject.doc)
        names = ["".join(groups) for groups in documented] + self._quoted + self._texts
        return [name for name in names if name.isidentifier() and name not in parameters] or ["a"]

    def _with_keyword(self, call: Call) -> Call:
        """Set an optional argument, or one that `**kwargs` takes."""
        known = [slot for example in self._calls.state.examples for slot in example.arguments]
        names = [slot for slot in known if isinstance(slot, str)] + self._keywords
        slot = self._random.choice([*names, *self._calls.optional_slots(call)])
        if slot in self._subject.parameters:
            values, is_blind = self._calls.values(slot)
            if values and not is_blind:
                return call.but(slot, self._random.choice(values))
        if not self._is_open(slot):
            return call
        namesakes = self._guesser.pool.arguments.at(str(slot))
        if namesakes and self._random.random() < 0.7:
            return call.but(slot, self._random.choice(namesakes))
        values = [*ANYTHING[:12], True, None, *self._quoted, *self._texts[:8]]
        return call.with_option(slot, self._random.choice(values), is_guess=True)

    def _with_history(self, call: Call) -> Call:
        """Have a method's object go through some steps that other objects of its class have."""
        objects, _ = self._calls.values(0)
        steps = [part for part in walk(objects) if type(part) is Call and part.is_step]
        target = call.arguments[0]
        for _ in range(self._random.choice((1, 2, 2, 3, 5))):
            step = self._random.choice(steps).but(0, Code("None"))
            if len(step.arguments) > 1 and self._random.random() < 0.5:
                step = self._calls.variations.vary(step, self._random)
            target = step.but(0, target)
        return call.but(0, target)

    def _repeated(self, call: Call) -> Call:
        """Make a method's call after many like it, so that its object has to grow or evict."""
        slot = self._random.choice([slot for slot in call.arguments if slot != 0][:1])
        target = call.arguments[0]
        *earlier, last = self._distinct(call.arguments[slot], self._random.randint(4, 36))
        for value in earlier:
            # A method that changes nothing may return the next version of its object.
            target = replace(
                call.but(0, target).but(slot, value), is_step=self._calls.state.is_mutator
            )
        return call.but(0, target).but(slot, last)

    def _crossed(self, call: Call) -> Call:
        """Take one argument from another call that was worth keeping."""
        state = self._calls.state
        other = self._random.choice(state.examples + state.corpus)
        slots = [slot for slot in other.arguments if slot in call.arguments or type(slot) is str]
        slot = self._random.choice(slots)
        return call.with_option(slot, other.arguments[slot], slot in other.guessed)

    def _with_other_count(self, call: Call) -> Call | None:
        """Give `*args` one more argument, or one fewer."""
        last = sum(isinstance(slot, int) for slot in call.arguments) - 1
        parameter = self._subject.parameter_at(last) if last >= self._subject.is_method else None
        if parameter is None or parameter.kind is not parameter.VAR_POSITIONAL:
            return None
        if self._random.random() < 0.4:
            return call.without(last)
        return call.with_option(last + 1, call.arguments[last], last in call.guessed)


def _with_word(text: str, word: str) -> Iterator[str]:
    """Yield a text with a word at its end, and in the place of each of its first words."""
    yield text + word
    tokens = tokens_of(text)
    for at in [at for at, token in enumerate(tokens) if token.isalpha()][:3]:
        yield "".join([*tokens[:at], word, *tokens[at + 1 :]])


def _retyped(call: Call, slot: Slot, path: Path, new: Recipe) -> Call:
    """Return a call with a part of one argument in another type."""
    # Data of one shape may well hold other numbers, texts and containers.
    is_guess = not path or new is None or type(new) in (bytes, Call)
    return call.with_option(slot, with_part(call.arguments[slot], path, new), is_guess)


def _neighbours(recipe: Recipe) -> list[Recipe]:
    """Return values that say much the same as a recipe does, in another type."""
    kind = type(recipe)
    if kind is int:
        return [float(recipe), recipe + 0.5, str(recipe), None]
    if kind is float:
        return [int(recipe), str(recipe), None]
    if kind is str:
        return [int(recipe) if recipe.isdecimal() else len(recipe), recipe.encode(), None]
    if kind is dict:
        return [list(recipe.items()), list(recipe.values())]
    if kind in (list, tuple):
        other = tuple(recipe) if kind is list else list(recipe)
        return [other, dict(enumerate(recipe)), Call(Code("iter"), {0: recipe})]
    return [None]
