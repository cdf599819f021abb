"""What nearly every function owes, and what one may turn out to obey."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from morph._discovery.scanning.checks import Law, evaluated, origin_of
from morph._discovery.scanning.domain import items_of, prose
from morph._discovery.scanning.guessing import Guesser
from morph._discovery.scanning.running import are_alike, attempt, in_fork, plain
from morph._discovery.scanning.subjects import Package, Subject
from morph._discovery.scanning.terms import CONTAINERS, Call, Code, Slot, numbers_in, text_of, walk

# The words in the name of a writer, and in that of its reader.
_INVERSE_WORDS = [
    pair.split(":")
    for pair in "dump:load encode:decode to:from pack:unpack quote:unquote escape:unescape "  # noqa: SIM905
    "serialize:deserialize serialize:parse compress:decompress encrypt:decrypt format:parse "
    "unparse:parse stringify:parse compose:parse build:parse marshal:unmarshal".split()
]
_SETTLES = re.compile(r"with_|normali[sz]|canonical|saniti[sz]e|slug|clean|dedup|simplif")
_PEELS = re.compile(r"^un|decode|escape|quote|prefix|suffix|parent|strip_|remove|replace|split")
_BY_POSITION = re.compile(
    r"\b(first|last|stable|order|index|indices|position|left|right|consecutive)"
)
_MIXED_TYPES = re.compile(
    "NoneType|operand|concatenate|not supported between|bytes-like|argument\\(s\\)|keyword"
)
_SLIPS = (IndexError, AttributeError, TypeError, KeyError, ZeroDivisionError, RecursionError)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_numbers(value: Any) -> bool:
    return type(value) is list and bool(value) and all(map(_is_number, value))


def _is_part(result: Any, given: Any) -> bool:
    """Return whether a result is its input with something taken out, as after cleaning up."""
    if type(result) not in (str, list) or len(result) >= len(given):
        return False
    return all(item in given for item in result)


class FunctionLaws:
    """Chooses the laws that a call can put to the test."""

    def __init__(
        self, guesser: Guesser, readers: Sequence[Subject], examples: Sequence[Call]
    ) -> None:
        self._examples = examples
        self._subject = subject = guesser.subject
        self._readers = readers
        self._doc = prose(subject)
        self._hints = {one.name: guesser.hint(one) for one in subject.parameters.values()}

    def of(self, call: Call, result: Any, is_ordinary: bool) -> Iterator[Law]:
        output = plain(result)
        yield from self._round_trips(call, output, is_ordinary)
        if self._subject.is_method and output is None:
            yield from self._independent_copies()
        if not is_ordinary or output is None:
            return
        for slot, term in call.arguments.items():
            yield from self._of_argument(slot, term)
        if not self._subject.is_class:
            yield from self._no_nan(call, output)
            yield from self._idempotent(call, result)
        yield from self._symmetries(call, output)

    def _independent_copies(self) -> Iterator[Law]:
        owner = self._subject.owner
        assert owner is not None
        look = "list(map(repr, a))" if hasattr(owner, "__len__") else "repr(a)"
        ways = {"copy": "a.copy()", "__copy__": "copy.copy(a)", "__deepcopy__": "copy.deepcopy(a)"}
        for name in filter(functools.partial(hasattr, owner), ways):
            yield Law(
                "shared_copy",
                f"Changing `{ways[name]}` changes `a` too.",
                f"a = <A>\nb = {ways[name]}\nexpected = {look}\n<call:b>\nactual = {look}",
                0.7,
                (0,),
                family=f"shared copy in {owner.__name__}",
            )

    def _of_argument(self, slot: Slot, term: Any) -> Iterator[Law]:
        name = self._subject.name_of(slot)
        hint = self._hints.get(name.partition("[")[0], "")
        is_owed = "iterable" in f"{name} {hint}".lower()
        if type(term) is list and (
            is_owed or not re.search("list|seq|array|collection", hint, re.I)
        ):
            yield Law(
                f"iterator({name})",
                f"A list and an iterator over it, as `{name}`, give different results.",
                "expected = <call>\nactual = <call:iter(A)>",
                0.85 if is_owed else 0.75,
                (slot,),
                usual=0 if is_owed else 0.6,
            )
        if type(term) is list and not re.fullmatch(r"(typing\.)?list(\[.*)?", hint, re.I):
            yield Law(
                f"tuple({name})",
                f"A list and a tuple of its items, as `{name}`, give different results.",
                "expected = <call>\nactual = <call:tuple(A)>",
                0.6 if is_owed or "Sequence" in hint else 0.45,
                (slot,),
                usual=0.7,
            )
        is_array = type(term) is Call and getattr(term.function, "text", "") == "numpy.array"
        if (type(term) in (list, dict, set) or is_array) and not re.search(
            r"in.?place|modif|mutat|overwrit|updat", f"{self._doc} {self._subject.signature}"
        ):
            yield Law(
                f"unchanged({name})",
                f"The call changes its argument `{name}`, which it usually leaves alone.",
                "expected = <A>\nactual = <A>\n<call:actual>",
                0.65,
                (slot,),
                usual=0.7,
            )

    def _no_nan(self, call: Call, output: Any) -> Iterator[Law]:
        lists = [numbers_in(one) for one in walk(call) if type(one) in (list, tuple)]
        # Without spread there is often no answer, as for the correlation of constants.
        if any(len(set(one)) < 2 for one in lists) or re.search(r"\bnans?\b", self._doc):
            return
        numbers = numbers_in(call)
        kinds = set(map(type, walk(output)))
        settings = [
            s for s, term in call.arguments.items() if isinstance(s, str) and _is_number(term)
        ]
        if (
            numbers
            and float in kinds
            and str not in kinds
            and self._are_as_in_examples(call, settings)
        ):
            yield Law(
                "no_nan",
                "Finite input is accepted, but gives NaN.",
                'actual = <call>\nassert "nan" not in repr(actual)',
                0.5 if 0 in numbers else 0.7,
                usual=0.85,
            )

    def _round_trips(self, call: Call, output: Any, is_ordinary: bool) -> Iterator[Law]:
        for reader in self._readers if is_ordinary and 0 in call.arguments else ():
            assert isinstance(reader.function, Code)
            options = [slot for slot in self._subject.parameters if slot in reader.parameters]
            slots = (0, *(slot for slot in options if isinstance(slot, str)))
            texts = [
                s for s in call.arguments if s != 0 and type(call.arguments[s]) in (str, bytes)
            ]
            is_plain = set(call.arguments) <= set(slots) and self._are_as_in_examples(call, texts)
            if is_plain and output != call.arguments[0]:
                back = f"{reader.function.text}(<call><options>)"
                common: Any = {"slots": slots, "setup": reader.function.setup, "must_return": True}
                names = f"`{reader.short_name}`", f"`{self._subject.short_name}`"
                reads, writes = (type(one) in (str, bytes) for one in (call.arguments[0], output))
                is_writer = _is_writer(self._subject.short_name, reader.short_name)
                is_writer |= writes and not reads
                yield Law(
                    f"round_trip({reader.short_name})",
                    "{} does not give back what {} was given.".format(*names),
                    f"expected = <A>\nactual = {back}",
                    0.7 if is_writer else 0.45,
                    usual=0.7,
                    **common,
                )
                yield Law(
                    f"round_trip({reader.short_name})",
                    "A result of {1} does not survive {0} and {1} again.".format(*names),
                    f"expected = <call>\nmiddle = {back}\nactual = <call:middle>",
                    0.7 if is_writer else 0.6 if reads and not writes else 0.45,
                    usual=0.7,
                    **common,
                )

    def _idempotent(self, call: Call, result: Any) -> Iterator[Law]:
        name, term = self._subject.short_name, call.arguments.get(0)
        if self._readers or (_PEELS.search(name) and not _SETTLES.search(name)):
            return
        options = [s for s, one in call.arguments.items() if s != 0 and type(one) is not bool]
        if not self._subject.is_method and not self._are_as_in_examples(call, options):
            return
        given = evaluated(term) if self._subject.is_method else term
        if type(given) is type(result) and not are_alike(plain(given), plain(result)):
            is_owed = bool(_SETTLES.search(name) or "idempotent" in self._doc)
            if not is_owed and not _is_part(result, given):
                return
            yield Law(
                "idempotent",
                "A second call changes the result again, though it usually does not.",
                "expected = <call>\nactual = <call:expected>",
                0.7 if is_owed else 0.5,
                (0,),
                usual=0.5 if is_owed else 0,
                is_conjecture=not is_owed,
            )

    def _symmetries(self, call: Call, output: Any) -> Iterator[Law]:
        """Yield the relations that tell a fault in a calculation, if they hold at all."""
        given, name_of = call.arguments, self._subject.name_of
        if not (_is_number(output) or _is_numbers(output)) or self._subject.is_method:
            return

        def conjecture(
            name: str, slots: tuple[Slot, ...], what: str, expected: str, change: str
        ) -> Law:
            names = ", ".join(map(name_of, slots))
            sentence = what.format(*(f"`{name_of(slot)}`" for slot in slots))
            template = f"expected = {expected}\nactual = <call:{change}>"
            return Law(
                f"{name}({names})",
                f"{sentence}, but not here.",
                template,
                0.5,
                slots,
                is_conjecture=True,
                family="symmetry",
            )

        for first, second in itertools.combinations([s for s in given if type(s) is int], 2):
            a, b = given[first], given[second]
            if type(a) is type(b) and (_is_number(a) or _is_numbers(a)) and a != b:
                what = "Swapping {} and {} usually changes nothing"
                yield conjecture("swap", (first, second), what, "<call>", "B;A")
        lists = [slot for slot, term in given.items() if items_of(term) is not None]
        if len(lists) != 1 or not _is_numbers(data := given[lists[0]]) or len(set(data)) < 2:
            return
        slots = (lists[0],)
        if data != data[::-1] and not _BY_POSITION.search(self._doc):
            what = "Reversing {} usually changes nothing"
            yield conjecture("reverse", slots, what, "<call>", "A[::-1]")
            if (
                _is_numbers(output)
                and len(output) == len(data)
                and output not in (data, output[::-1])
            ):
                what = "Reversing {} usually reverses the result"
                yield conjecture("reverse_alike", slots, what, "<call>[::-1]", "A[::-1]")
        if _is_number(output) and len(given) == 1:
            negated, shifted = "[-x for x in A]", "[x + 100 for x in A]"
            yield conjecture(
                "negate", slots, "Negating {} usually negates the result", "-<call>", negated
            )
            if all(x * 4 % 1 == 0 for x in data):  # so that nothing is rounded
                what = "Adding 100 to {} usually adds 100 to the result"
                yield conjecture("shift_alike", slots, what, "<call> + 100", shifted)
                what = "Adding 100 to {} usually changes nothing"
                yield conjecture("shift", slots, what, "<call>", shifted)
            what = "Doubling {} usually doubles the result"
            yield conjecture("scale", slots, what, "2 * <call>", "[2 * x for x in A]")

    def crash(self, call: Call, error: BaseException, home: str, refuses: bool) -> Law | None:
        """Return a law against an exception that looks like a slip, and not like a refusal."""
        file, line, is_meant = origin_of(error)
        kind = type(error).__name__
        if is_meant or not file.startswith(home) or kind.lower() in self._doc:
            return None
        if isinstance(error, TypeError) and not _MIXED_TYPES.search(str(error)):
            return None  # a built-in function refused the value
        if isinstance(error, NameError):
            weight = 0.85
        elif type(error) in _SLIPS and self._is_data_only(call):
            weight = 0.45 if isinstance(error, KeyError | ZeroDivisionError) else 0.6
        else:
            return None
        return Law(
            f"crash({kind})",
            f"It fails with an accidental {kind} on input of a kind that it accepts.",
            "expected = actual = None\n<call>",
            weight,
            usual=0 if refuses or isinstance(error, NameError) else 0.7,
            must_return=True,
            family=f"crash at {file}:{line}",
        )

    def _is_data_only(self, call: Call) -> bool:
        """Return whether a call differs from the examples only in flags and one text or number.

        A wrong index, key, format or callback is the caller's fault.
        """
        names = " ".join(map(self._subject.name_of, call.arguments))
        if re.search("seq|iter|coll|items|list|index", names):
            return False
        if any(type(one) in (*CONTAINERS, Code) for one in walk(call)):
            return False
        others = [
            slot for slot, term in call.arguments.items() if slot != 0 and type(term) is not bool
        ]
        return not others if self._subject.is_method else self._are_as_in_examples(call, others)

    def _are_as_in_examples(self, call: Call, slots: Sequence[Slot]) -> bool:
        def has(example: Call, slot: Slot) -> bool:
            return text_of(example.arguments.get(slot)) == text_of(call.arguments[slot])

        return all(any(has(example, slot) for example in self._examples) for slot in slots)


def _is_writer(name: str, reader: str) -> bool:
    return any(name.replace(a, b) == reader != name for a, b in _INVERSE_WORDS if a != "to") or (
        name.replace("to", "from", 1) == reader != name
    )


def are_named_inverses(first: str, second: str) -> bool:
    if _is_writer(first, second) or _is_writer(second, first):
        return True
    for joint in ("_to_", "2", "_from_"):
        if joint in first and first.split(joint)[::-1] == second.split(joint):
            return True
    return any(
        f"{prefix}{a}" == b
        for prefix in ("un", "de")
        for a, b in ((first, second), (second, first))
    )


def readers_of(subject: Subject, package: Package, examples: Sequence[Call]) -> list[str]:
    """Return the functions that undo a subject: by their names, or on most of its examples."""
    if subject.is_method or subject.is_class:
        return []
    home = subject.name.rpartition(".")[0]
    others = [
        one
        for one in package.subjects.values()
        if one is not subject and not one.is_method and one.name.rpartition(".")[0] == home
    ]
    if named := [one for one in others if are_named_inverses(subject.short_name, one.short_name)]:
        return [one.name for one in named]
    single = [call for call in examples if list(call.arguments) == [0] and not call.is_guess][:6]
    words = set(subject.short_name.split("_"))
    others.sort(key=lambda one: words.isdisjoint(one.short_name.split("_")))

    def undoes(other: Subject, call: Call) -> bool:
        given, middle = evaluated(call.arguments[0]), evaluated(call)
        if (type(given) in (str, bytes)) == (type(middle) in (str, bytes)):
            return False
        if plain(middle) == [given]:  # whatever takes a first item would undo this
            return False
        back = evaluated(Call(other.function, {0: call}))
        return type(back) is type(given) and bool(back == given)

    def tried() -> list[str]:
        return [
            other.name
            for other in others[:20]
            if sum(bool(attempt(functools.partial(undoes, other, one), 0.02)[0]) for one in single)
            > max(len(single) / 2, 1)
        ]

    return (in_fork(tried, 2) or [])[:2] if len(single) > 1 else []
