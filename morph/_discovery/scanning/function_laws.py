"""What nearly every function owes."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Iterator, Sequence
from typing import Any

from morph._code.recipes import Call, Code, Slot
from morph._discovery.scanning.arrays import array_laws, is_array_recipe
from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.claims import Leeway, are_alike, as_lists
from morph._discovery.scanning.conjectures import is_number
from morph._discovery.scanning.containers import container_laws
from morph._discovery.scanning.inverses import round_trips
from morph._discovery.scanning.symmetries import Symmetries
from morph._probe.domain import Domain, items_of, prose
from morph._probe.guessing import Guesser
from morph._probe.recipes import evaluated, numbers_in, walk
from morph._probe.subjects import Subject, full_name

_NEVER_NONE = re.compile(r"str|bytes|int|float|bool|(list|dict|set|tuple)(\[[^|]*\])?", re.I)
_ITERABLE = re.compile(r"(\w+\.)*Iterable(\[.*\])?")
_SETTLES = re.compile(r"with_|normali[sz]|canonical|saniti[sz]e|slug|clean|dedup|simplif")
_CHANGES = re.compile(r"(set|delete|insert|append|pop|push|shuffle)(_|$)")
_REARRANGES = re.compile(r"sort|partition|select|heap|pop|take|next|remove|draw|read|consume")
_PEELS = re.compile(r"^un|decode|escape|quote|prefix|suffix|parent|strip_|remove|replace|split")
_LINE_BREAK = r"""
def accepts(text):
    try:
        return bool(<call:text>)
    except Exception:
        return False
text = <A>
if accepts(text) and not accepts(text + " ") and not accepts(text + "\n\n"):
    assert not accepts(text + "\n")
""".strip()


def _is_part(result: Any, given: Any) -> bool:
    """Return whether a result is its input with something taken out, as after cleaning up."""
    if type(result) not in (str, list) or len(result) >= len(given):
        return False
    is_an_item = type(given) is list and result in given
    return not is_an_item and all(item in given for item in result)


def _has_spread(items: Sequence[Any]) -> bool:
    return len(set(numbers_in(items))) > 1 and any(item != items[0] for item in items)


def _holds_an_iterator(term: Any) -> bool:
    """Return whether reading an argument would use up a part of it."""
    made = [part for part in walk(term) if type(part) in (Call, Code)]
    return bool(made) and any(isinstance(part, Iterator) for part in evaluated(made))


def _asks_for_types(call: Call) -> bool:
    """Return whether an argument, such as `key=str`, tells a list from a tuple."""
    names = {term.text for term in call.arguments.values() if type(term) is Code}
    return not names.isdisjoint(("list", "tuple", "str", "repr", "type"))


class FunctionLaws:
    """Chooses the laws that a call can put to the test."""

    def __init__(self, guesser: Guesser, readers: Sequence[Subject], domain: Domain) -> None:
        self._subject = subject = guesser.subject
        self._readers, self._domain = readers, domain
        self._symmetries = Symmetries(subject)
        self._doc = prose(subject)
        self._may_change = _CHANGES.match(subject.short_name) or re.search(
            r"in.?place|modif|mutat|overwrit|updat", f"{self._doc} {subject.signature}"
        )
        # Classes that share a constructor share its faults.
        shared = subject.thing.__init__ if subject.is_class else None
        self._place = f" in {full_name(shared)}" if inspect.isfunction(shared) else ""
        self._declared = {
            parameter.name: guesser.declared(parameter) for parameter in subject.parameters.values()
        }
        self._hints = {
            parameter.name: guesser.hint(parameter) for parameter in subject.parameters.values()
        }

    def of(self, call: Call, result: Any) -> Iterator[Law]:
        output = as_lists(result)
        if self._subject.is_method and output is None:
            yield from self._independent_copies()
            yield from self._independent_objects()
        if self._subject.is_method:
            yield from container_laws(self._subject, call, result)
            yield from self._keeps_its_object(result)
        if not self._domain.admits(call):
            return
        yield from self._has_result()
        if output is None:
            return
        for reader in self._readers:
            yield from round_trips(self._subject, reader, self._domain, call, output)
        for slot, term in call.arguments.items():
            yield from self._of_argument(call, slot, term, output)
        if not self._subject.is_class:
            yield from self._no_nan(call, output)
            yield from self._idempotent(call, result)
            yield from self._involution(call, result)
        yield from self._symmetries.of(call, result)

    def _has_result(self) -> Iterator[Law]:
        hint = self._subject.signature.return_annotation
        name = hint if isinstance(hint, str) else inspect.formatannotation(hint)
        if _NEVER_NONE.fullmatch(name) and not re.search(r"\bnone\b", self._doc):
            yield Law(
                "has_result",
                f"It returns None, though it is declared to return `{name}`.",
                "actual = <call>\nassert actual is not None",
                0.6,
                usual=0.5,
            )

    def _independent_copies(self) -> Iterator[Law]:
        owner = self._subject.owner
        assert owner is not None
        look = "list(map(repr, a))" if hasattr(owner, "__len__") else "repr(a)"
        ways = {"copy": "a.copy()", "__copy__": "copy.copy(a)", "__deepcopy__": "copy.deepcopy(a)"}
        for name in filter(functools.partial(hasattr, owner), ways):
            is_shallow = "shallow" in (getattr(owner, name).__doc__ or "").lower()
            if is_shallow and not hasattr(owner, "__len__"):  # a record's fields are then shared
                continue
            yield Law(
                "shared_copy",
                f"Changing `{ways[name]}` changes `a` too.",
                f"a = <A>\nb = {ways[name]}\nexpected = {look}\n<call:b>\nactual = {look}",
                0.7,
                (0,),
                family=f"shared copy in {full_name(owner)}",
            )

    def _independent_objects(self) -> Iterator[Law]:
        """Yield that two objects share no state, as through a default or a class's attribute."""
        owner = self._subject.owner
        assert owner is not None
        look = "list(map(repr, b))" if hasattr(owner, "__len__") else "repr(vars(b))"
        yield Law(
            "shared_state",
            "Changing one new object changes another.",
            f"a = <A>\nb = <A>\nbefore = {look}\n<call:a>\nassert a is b or {look} == before",
            0.75,
            (0,),
            family=f"shared state in {full_name(owner)}",
        )

    def _keeps_its_object(self, result: Any) -> Iterator[Law]:
        """Yield that a method which returns a new object of its class leaves the old one alone."""
        owner = self._subject.owner
        assert owner is not None
        if isinstance(result, owner) and "__repr__" in vars(owner) and not self._may_change:
            yield Law(
                "unchanged(self)",
                "The call returns a new object, and here it changes the old one too.",
                "a = <A>\nexpected = repr(a)\nb = <call:a>\n"
                "actual = expected if b is a else repr(a)",
                0.65,
                (0,),
                usual=0.5,
            )

    def _of_argument(self, call: Call, slot: Slot, term: Any, output: Any) -> Iterator[Law]:
        name = self._subject.name_of(slot)
        hint = self._hints.get(name.partition("[")[0], "")
        if slot != 0 or not self._subject.is_method:  # a plain array would have numpy's own method
            yield from array_laws(call, slot, name, hint, output)
        if type(term) is str and term.strip() == term != "" and output is not False:
            yield from self._line_break(call, slot)
        is_owed = "iterable" in f"{name} {hint}".lower()
        is_any_sequence = type(term) is list and not _asks_for_types(call)
        if is_any_sequence and (is_owed or not re.search("list|seq|array|collection", hint, re.I)):
            yield Law(
                f"iterator({name})",
                f"A list and an iterator over it, as `{name}`, give different results.",
                "expected = <call>\nactual = <call:iter(A)>",
                0.85 if is_owed else 0.75,
                (slot,),
                usual=0 if is_owed else 0.6,
                must_return=bool(_ITERABLE.fullmatch(self._declared.get(name, ""))),
                only_slips=True,
                leeway=Leeway(any_kind=True),
                family=f"iterator{self._place}",
            )
        # A list is equal to its twin among the arguments, and a tuple is not.
        has_twin = list(call.arguments.values()).count(term) > 1
        if (
            is_any_sequence
            and not has_twin
            and not re.fullmatch(r"(typing\.)?list(\[.*)?", hint, re.I)
        ):
            yield Law(
                f"tuple({name})",
                f"A list and a tuple of its items, as `{name}`, give different results.",
                "expected = <call>\nactual = <call:tuple(A)>",
                0.6 if is_owed or "Sequence" in hint else 0.45,
                (slot,),
                usual=0.7,
                leeway=Leeway(any_kind=True),
                family=f"tuple{self._place}",
            )
        is_mutable = type(term) in (list, dict, set) or is_array_recipe(term)
        if is_mutable and not self._may_change and not _holds_an_iterator(term):
            # One that only sums up some numbers has no reason to change them at all.
            is_summary = is_number(output) and bool(items_of(term)) and len(call.arguments) == 1
            is_summary = is_summary and not _REARRANGES.search(self._subject.short_name)
            yield Law(
                f"unchanged({name})",
                f"The call changes its argument `{name}`, and nothing says that it may.",
                "expected = <A>\nactual = <A>\n<call:actual>",
                0.65,
                (slot,),
                usual=0 if is_summary else 0.5,
            )

    def _line_break(self, call: Call, slot: Slot) -> Iterator[Law]:
        """Yield that a check of a text lets no line break through, as a pattern with `$` does."""
        name = self._subject.name_of(slot)
        has_steps = any(getattr(part, "is_step", False) for part in walk(call))
        texts = [part for part in walk(call) if type(part) is str]
        is_asked = any("$" in text or "\n" in text for text in texts)  # as by the caller's pattern
        if not has_steps and not is_asked and "line" not in f"{self._subject.short_name} {name}":
            yield Law(
                f"line_break({name})",
                f"It accepts one line break after `{name}`, though it refuses two, or a space. "
                "In a pattern, `$` allows that and `\\Z` does not.",
                _LINE_BREAK,
                0.6,
                (slot,),
                family="line break in patterns",
            )

    def _no_nan(self, call: Call, output: Any) -> Iterator[Law]:
        lists = [part for part in walk(call) if type(part) in (list, tuple)]
        # Without spread there is often no answer, as for the correlation of constants.
        if not all(map(_has_spread, lists)) or re.search(r"\bnans?\b", self._doc):
            return
        if any(type(part) is str and "nan" in part.lower() for part in walk(call)):
            return
        numbers = numbers_in(call)
        kinds = set(map(type, walk(output)))
        settings = [
            slot
            for slot, term in call.arguments.items()
            if isinstance(slot, str) and is_number(term)
        ]
        if (
            numbers
            and float in kinds
            and str not in kinds
            and self._domain.is_as_in_examples(call, settings)
        ):
            yield Law(
                "no_nan",
                "Finite input is accepted, but gives NaN.",
                'actual = <call>\nassert "nan" not in repr(actual)',
                0.6 if 0 in numbers else 0.7,
                usual=0.85,
            )

    def _involution(self, call: Call, result: Any) -> Iterator[Law]:
        given = call.arguments.get(0)
        is_alike = type(given) is type(result) and type(result) in (str, list, int, float)
        is_alike = is_alike and set(map(type, walk(given))) == set(map(type, walk(result)))
        if is_alike and len(call.arguments) == 1 and given != result:
            yield Law(
                "involution",
                "A second call usually gives the input back, but not here.",
                "expected = <A>\nmiddle = <call>\nactual = <call:middle>",
                0.5,
                (0,),
                usual=0.9,
                is_conjecture=True,
            )

    def _idempotent(self, call: Call, result: Any) -> Iterator[Law]:
        name, term = self._subject.short_name, call.arguments.get(0)
        if self._readers or (_PEELS.search(name) and not _SETTLES.search(name)):
            return
        options = [
            slot for slot, part in call.arguments.items() if slot != 0 and type(part) is not bool
        ]
        if not self._domain.is_as_in_examples(call, options):
            return
        given = evaluated(term) if self._subject.is_method else term
        is_owed = bool(_SETTLES.search(name) or "idempotent" in self._doc)
        if type(given) is not type(result) or not (is_owed or _is_part(result, given)):
            return
        if not are_alike(given, result):
            yield Law(
                "idempotent",
                "A second call changes the result again, though it usually does not.",
                "expected = <call>\nactual = <call:expected>",
                0.7 if is_owed else 0.5,
                (0,),
                usual=0.5 if is_owed else 0,
                is_conjecture=not is_owed,
            )
