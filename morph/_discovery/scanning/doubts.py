"""Reasons to think that a failure is no bug. Each lowers the confidence of its finding."""

from __future__ import annotations

import gc
import re
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from types import FunctionType, ModuleType
from typing import Any

from morph._code.recipes import Call, Code, Slot
from morph._discovery.scanning.checks import Check, Outcome
from morph._discovery.scanning.claims import FEW_DIGITS, are_alike
from morph._discovery.scanning.crashes import is_misspelt
from morph._discovery.scanning.exploring import LawExplorer
from morph._discovery.scanning.losses import meant_losses
from morph._discovery.scanning.making import calls_in, evades_a_check, is_deprecated, respelt
from morph._discovery.scanning.neighbours import has_no_answer, is_lone_dip
from morph._probe.domain import prose
from morph._probe.observing import is_hashed
from morph._probe.paths import parts_of, put
from morph._probe.recipes import evaluated, is_guess, walk
from morph._probe.subjects import Subject
from morph._process.forks import attempt

_PROTOCOLS = ("len", "contains", "reversed", "values")
_CONTRACTS = ("hash", "order", "ne")  # of the language, for objects however they were made
_LOOKUPS = ("index", "as_list", "as_dict", "as_set")
_NOT_FOR_USERS = re.compile(r"not (be )?(use|call|creat|instantiat).{0,20}directly")
_INTEGERS = re.compile(r"\bu?int(eger)?[s\d]*\b|dtype|image|pixel|\bcounts?\b")
_SLIGHT = 0.12  # this makes only the weakest findings doubtful
_STRONG = 0.25  # and this most of them
_DECISIVE = 0.5

Doubt = tuple[str, float]  # a reason, and how much it takes off the weight of the law


@dataclass(frozen=True)
class Failure:
    """A shrunk check that fails, and the subject that owes its law."""

    explorer: LawExplorer
    owner: Subject
    check: Check
    outcome: Outcome
    condition: str = ""  # under which it fails

    @property
    def _calls(self) -> list[Call]:
        return [call for call in (self.check.call, self.check.other) if call]

    @property
    def _is_misspelt(self) -> bool:
        return is_misspelt(self.outcome.error, self.explorer.package.home)

    def doubts(self) -> list[Doubt]:
        return [*self._of_input(), *self._of_subject(), *self._of_objects(), *self._of_law()]

    def _of_input(self) -> Iterator[Doubt]:
        explorer, check, calls = self.explorer, self.check, self._calls
        is_contract = check.law.name in _CONTRACTS
        if is_guess(calls) and not self._is_text_for_a_parser():
            amount = _DECISIVE if self.owner.is_class else _STRONG
            if is_contract or self._fails_whatever_the_types():
                amount = 0.1
            yield "the type of an argument is a guess", amount
        if not is_contract and not all(map(explorer.domain.admits, calls)):
            yield "the input is unlike the examples", 0.2
        if self._rests_on_callbacks():
            yield "a function that was passed in may be the cause", _STRONG
        if is_deprecated(check.call):
            yield "the call is deprecated", _STRONG
        made = calls_in(calls if self.owner.is_class else [*check.call.arguments.values()])
        if any(map(evades_a_check, made)):
            yield "a flag turns off the check that would refuse the input", _DECISIVE
        if check.law.name != "eq" and _has_wrong_type(calls, self.outcome.error):
            yield "an argument has the wrong class", _DECISIVE
        if self._lacks_a_key() or _has_emptied_option(calls, self.outcome.error):
            yield "a table that was passed in lacks an entry", _DECISIVE

    def _of_subject(self) -> Iterator[Doubt]:
        explorer, owner = self.explorer, self.owner
        if owner.is_class and issubclass(owner.thing, BaseException):  # so users do meet it
            if self.check.law.name != "pickle" and not self._is_misspelt:
                yield "an exception need only work with what the package gives it", _STRONG
        elif not (owner.is_exported or explorer.state.given):
            # A helper may crash on what its callers never give it.
            amount = _STRONG if self.outcome.error and not self._is_misspelt else _SLIGHT
            yield "the package neither exports the subject nor shows its use", amount
        makers = [
            explorer.package.called_by(call, explorer.subject) for call in calls_in(self._calls)
        ]
        if any(maker and maker.is_class and _is_unfit(maker) for maker in makers):
            yield "an object is of a class that users do not make", _DECISIVE
        elif _lacks_a_subclass(owner, self.outcome.error):
            yield "the class seems to need a subclass", _STRONG

    def _of_objects(self) -> Iterator[Doubt]:
        if self._is_order_of_hashes():
            yield "only the order of a hashed container differs", _DECISIVE
        if self._reads_its_keys():
            yield "the container may treat some spellings as one", _DECISIVE
        if self._is_unequal_to_its_twin():
            yield "two objects that are made alike are unequal too", _DECISIVE

    def _of_law(self) -> Iterator[Doubt]:
        owner, check, law = self.owner, self.check, self.check.law
        if law.holds_by_chance and not is_lone_dip(check):
            yield "right code often breaks this relation on a few inputs", _STRONG
        if law.family == "symmetry" and law.is_conjecture and self._hangs_on_another_argument():
            yield "another argument decides whether the relation applies", _STRONG
        if law.name.startswith("shift") and "alike" in law.name and self._ignores_signs():
            yield "the subject ignores signs, so its result cannot follow every shift", _STRONG
        if law.name == "idempotent" and law.is_conjecture:
            _, *options = check.call.arguments.values()
            if int in map(type, options) or not _leaves_a_repeat(check.call, self.outcome):
                yield "each call may be meant to take something more", _STRONG
        if law.name.startswith("iterator") and law.usual:
            if _asks_for_lists(self.owner):
                yield "the subject asks for a list", _DECISIVE
            elif _is_option(self.explorer.subject, law.slots[0]):
                yield "nothing says that an option may be an iterator", _DECISIVE
        if law.name.startswith("line_break") and not self._validates():
            yield "the subject is not there to check that text", _STRONG
        elif law.name.startswith("line_break") and self._drops_the_line_break():
            yield "the line break leaves no trace in the result", _STRONG
        if law.leeway == FEW_DIGITS and not _INTEGERS.search(f"{prose(owner)} {owner.signature}"):
            yield "nothing says that the subject takes small integers", _STRONG
        if law.name == "no_nan" and has_no_answer(check.call):
            yield "nearby inputs agree on no answer either", _STRONG
        if law.name.startswith("round_trip"):
            losses = meant_losses(self.explorer, self.owner, check, self.outcome)
            yield from ((reason, _STRONG) for reason in losses)

    def _hangs_on_another_argument(self) -> bool:
        """Return whether it fails under a condition on none of the arguments that it changes."""
        names = map(self.explorer.subject.name_of, self.check.law.slots)
        changed = {name.partition("[")[0] for name in names}
        return bool(self.condition) and changed.isdisjoint(re.findall(r"\w+", self.condition))

    def _ignores_signs(self) -> bool:
        """Return whether negating the arguments of the law has never changed the result."""
        names = ", ".join(map(self.explorer.subject.name_of, self.check.law.slots))
        return any(
            law.name == f"negate({names})" and tally.held > 0 and not tally.witnesses
            for (_, law), tally in self.explorer.state.tallies.items()
        )

    def _validates(self) -> bool:
        """Return whether the subject takes one text, and raises or says no if that is wrong."""
        call, (slot,) = self.check.call, self.check.law.slots
        required = [other for other in call.arguments if isinstance(other, int) and other != slot]
        if len(required) > self.explorer.subject.is_method:
            return False
        texts = [f"{call.arguments[slot]}{end}" for end in ("\n\n", "\r")]
        wrong = [self.explorer.run(call.but(slot, text)) for text in texts]
        is_match = isinstance(self.explorer.run(call).value, re.Match)
        return is_match or all(run.error is not None or run.value is False for run in wrong)

    def _drops_the_line_break(self) -> bool:
        """Return whether the subject reads a value from its text, and the same from a line."""
        call, (slot,) = self.check.call, self.check.law.slots
        plain = self.explorer.run(call).value
        if plain is None or isinstance(plain, bool | re.Match):
            return False
        padded = self.explorer.run(call.but(slot, f"{call.arguments[slot]}\n")).value
        return bool(attempt(lambda: are_alike(plain, padded), 1)[0])

    def _lacks_a_key(self) -> bool:
        """Return whether a `KeyError` goes away once a dictionary of the input has that key."""
        check, error = self.check, self.outcome.error
        if not isinstance(error, KeyError) or [*map(type, error.args)] != [str]:
            return False
        (key,) = error.args
        filled = [
            replace(check, call=put(check.call, path, {**part, key: ""}))
            for path, part in parts_of(check.call)
            if type(part) is dict and key not in walk(check.call)
        ]
        return any(repr(self.explorer.outcome(other).error) != repr(error) for other in filled)

    def _is_text_for_a_parser(self) -> bool:
        """Return whether the only guess is a text, for a subject that refuses only some texts."""
        check, state = self.check, self.explorer.state
        is_one_text = [*map(type, check.call.arguments.values())] == [str] and check.other is None
        is_choosy = state.refuses and state.returned > 0
        return is_one_text and (is_choosy or check.law.name.startswith("line_break"))

    def _fails_whatever_the_types(self) -> bool:
        """Return whether the failure stands even if the types were guessed wrongly."""
        explorer, owner, law, error = self.explorer, self.owner, self.check.law, self.outcome.error
        if self._is_misspelt:
            return True
        call = self.check.call
        if any(
            _has_guessed_option(part, part is call or owner.is_class) for part in calls_in(call)
        ):
            return False  # or shrinking would have dropped it
        if law.name.startswith("round_trip") and not owner.is_class:
            return True  # that it usually holds bears out the guess
        if law.family.startswith("copy") and error and _is_half_built(owner, error):
            return True
        is_example_guessed = is_guess(explorer.state.examples[:1])
        if is_example_guessed and not all(map(is_guess, explorer.pool.objects(owner.short_name))):
            return False  # the package makes its objects in other ways
        if law.family.startswith("copy"):
            return law.family == "copy in exceptions" or not error
        if law.name in _PROTOCOLS:
            return issubclass(owner.thing, Mapping | Sequence)
        return law.name == "eq"

    def _rests_on_callbacks(self) -> bool:
        """Return whether functions that were given to the objects may account for the failure."""
        law = self.check.law
        given = [frozenset(p for p in walk(call) if type(p) is Code) for call in self._calls]
        if len(set(given)) > 1:
            return True  # objects with rules of their own, such as a key function, need not agree
        texts = [text for code in given[0] for text in (code.text, *code.setup)]
        if not any(text.startswith(("lambda", "def ")) for text in texts):
            return False
        is_slip = bool(law.only_slips and self.outcome.error)
        return is_slip or law.name.startswith("as_")

    def _is_order_of_hashes(self) -> bool:
        """Return whether a copy differs only in the order of a hashed container."""
        check, outcome = self.check, self.outcome
        if outcome.claim is None or not check.law.family.startswith("copy"):
            return False

        def is_order() -> bool:
            is_shuffled = sorted(repr(outcome.expected)) == sorted(repr(outcome.actual))
            return is_shuffled and _holds_hashed(evaluated(check.call))

        return bool(attempt(is_order, 1)[0])

    def _reads_its_keys(self) -> bool:
        """Return whether a container fails only for some spellings, as if it ignored case."""
        check = self.check
        is_mapping = self.owner.is_class and issubclass(self.owner.thing, Mapping)
        if not is_mapping and check.law.name not in _LOOKUPS:
            return False
        call, other = respelt([check.call, check.other], {})
        return self.explorer.outcome(replace(check, call=call, other=other)).holds is True

    def _is_unequal_to_its_twin(self) -> bool:
        """Return whether the claim compares objects that not even a second run would make equal."""
        claim = self.outcome.claim
        if claim is None or self.explorer.package.class_of(claim.expected.value) is None:
            return False
        again = self.explorer.outcome(self.check).claim
        if again is None:
            return False
        return attempt(lambda: again.expected.value == claim.expected.value, 1)[0] is False


def _has_guessed_option(call: Call, has_data: bool) -> bool:
    """Return whether a call has a keyword of a guessed type, other than its data."""
    slots = [*call.arguments][has_data:]
    return any(isinstance(slot, str) and slot in call.guessed for slot in slots)


def _is_half_built(owner: Subject, error: BaseException) -> bool:
    """Return whether a copy failed since it was made without the arguments of its constructor."""
    if isinstance(error, AttributeError):
        return isinstance(error.obj, owner.thing)
    return isinstance(error, RecursionError) or bool(re.search(r"__(new|init)__\(\)", str(error)))


def _asks_for_lists(subject: Subject) -> bool:
    """Return whether a subject's docstring and signature speak of lists, and of nothing wider."""
    text = f"{prose(subject)} {subject.signature}".lower()
    return bool(re.search(r"\blists?\b", text)) and not re.search("seq|iter|generator", text)


def _leaves_a_repeat(call: Call, outcome: Outcome) -> bool:
    """Return whether a second call takes out more of a repeat, which one pass often misses."""
    given = call.arguments[0]
    if type(given) in (str, list) and len(set(map(repr, given))) == len(given):
        return False
    are_sized = isinstance(outcome.actual, Sized) and isinstance(outcome.expected, Sized)
    return are_sized and len(outcome.actual) < len(outcome.expected)


def _holds_hashed(value: Any, depth: int = 5) -> bool:
    if is_hashed(value):
        return len(value) > 1
    if not depth or isinstance(value, type | ModuleType | FunctionType):
        return False
    return any(_holds_hashed(part, depth - 1) for part in gc.get_referents(value))


def _is_unfit(kind: Subject) -> bool:
    """Return whether a class is not for users to make: it says so, or only its subclasses are."""
    if issubclass(kind.thing, BaseException):
        return False
    if "Mixin" in kind.short_name or _NOT_FOR_USERS.search(prose(kind)):
        return True
    if not type.__subclasses__(kind.thing):
        return False
    return bool(re.match(r"\s*(an? |the )?(abstract|base class)", prose(kind)))


def _lacks_a_subclass(owner: Subject, error: BaseException | None) -> bool:
    """Return whether a class failed as an incomplete one would, by its name or what it lacks."""
    if not owner.is_class or issubclass(owner.thing, BaseException) or error is None:
        return False
    if re.search("Abstract|Interface|^Base|Base$", owner.short_name):
        return True
    if not type.__subclasses__(owner.thing) or not isinstance(error, AttributeError):
        return False
    return error.obj is None or type(error.obj) is owner.thing


def _is_option(subject: Subject, slot: Slot) -> bool:
    """Return whether an argument is a keyword that callers may leave out."""
    parameter = subject.parameter_at(slot)
    is_required = parameter is not None and parameter.default is parameter.empty
    return isinstance(slot, str) and not is_required


def _has_emptied_option(calls: list[Call], error: BaseException | None) -> bool:
    """Return whether a variable was never set, in a call with an empty container for a keyword."""
    given = [pair for call in calls_in(calls) for pair in call.arguments.items()]
    is_empty = any(isinstance(slot, str) and part in ([], (), {}) for slot, part in given)
    return isinstance(error, UnboundLocalError) and is_empty


def _has_wrong_type(calls: list[Call], error: BaseException | None) -> bool:
    """Return whether the package took a plain value of the input for an object of another kind."""
    if not isinstance(error, AttributeError) or error.obj is None:
        return False
    return any(type(part) is type(error.obj) and part == error.obj for part in walk(calls))
