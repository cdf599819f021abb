"""Reasons to think that a failure is no bug. Each lowers the confidence of its finding."""

from __future__ import annotations

import datetime as dt
import gc
import re
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any

from morph._code.recipes import Call, Code
from morph._discovery.scanning.checks import Check, Law, Outcome
from morph._discovery.scanning.claims import FEW_DIGITS, are_alike
from morph._discovery.scanning.crashes import is_misspelt
from morph._discovery.scanning.exploring import LawExplorer
from morph._discovery.scanning.making import calls_in, evades_a_check, is_deprecated, respelt
from morph._probe.domain import prose
from morph._probe.observing import is_hashed
from morph._probe.recipes import evaluated, is_guess, numbers_in, walk
from morph._probe.subjects import Subject
from morph._process.forks import attempt

_PROTOCOLS = ("len", "contains", "reversed", "values")
_CONTRACTS = ("hash", "order")  # of the language, for objects however they were made
_LOOKUPS = ("index", "as_list", "as_dict", "as_set")
_PRECISION = re.compile("precision|digits|decimals|places")
_NOT_FOR_USERS = re.compile(r"not (be )?(use|call|creat|instantiat).{0,20}directly")
_WIDTHS = {2**bits for bits in (8, 16, 32, 64)}
_STRONG = 0.25  # one such reason makes most findings doubtful


def doubt_about(
    explorer: LawExplorer,
    owner: Subject,
    check: Check,
    outcome: Outcome,
) -> float:
    """Return how much to take off the weight of the law that `owner` broke."""
    law, doubt = check.law, 0.0
    calls = [call for call in (check.call, check.other) if call]
    is_contract = law.name in _CONTRACTS
    if is_guess(calls) and not _is_text_for_a_parser(explorer, check):
        if is_contract or _fails_whatever_the_types(explorer, owner, check, outcome):
            doubt += 0.1
        else:
            doubt += 2 * _STRONG if owner.is_class else _STRONG
    if not is_contract and not all(map(explorer.domain.admits, calls)):
        doubt += 0.2
    is_raised = owner.is_class and issubclass(owner.thing, BaseException)  # so users do meet it
    if not (owner.is_exported or explorer.state.given or is_raised):
        doubt += 0.08 if prose(owner).strip() else 0.12
    if is_raised and law.name != "pickle" and not is_misspelt(outcome.error, explorer.package.home):
        doubt += _STRONG  # it need only work with what the package gives it
    if _needs_a_subclass(owner, outcome.error) or _has_unfit_part(explorer, calls):
        doubt += _STRONG
    if _rests_on_callbacks(law, calls, outcome):
        doubt += _STRONG
    if is_deprecated(check.call):
        doubt += _STRONG
    if _is_order_of_hashes(check, outcome) or _reads_its_keys(explorer, owner, check):
        doubt += 2 * _STRONG
    made = calls_in(calls) if owner.is_class else calls_in([*check.call.arguments.values()])
    if any(map(evades_a_check, made)):
        doubt += 2 * _STRONG
    if law.name != "eq" and _has_wrong_type(calls, outcome.error):
        doubt += 2 * _STRONG
    if law.name == "idempotent" and law.is_conjecture:
        # With nothing left to take out it converts, and with an amount it takes that much again.
        _, *options = check.call.arguments.values()
        if int in map(type, options) or not _is_shortened(outcome):
            doubt += _STRONG
    if law.name.startswith("iterator") and law.usual and _asks_for_lists(owner):
        doubt += 2 * _STRONG
    if law.name.startswith("round_trip"):
        doubt += _STRONG * sum(_meant_losses(explorer, owner, check.call, outcome))
    return doubt


def _is_text_for_a_parser(explorer: LawExplorer, check: Check) -> bool:
    """Return whether the only guess is a text, for a subject that takes some and refuses others."""
    call, state = check.call, explorer.state
    is_one_text = [*map(type, call.arguments.values())] == [str] and check.other is None
    is_choosy = state.refuses and state.returned > 0
    return is_one_text and (is_choosy or check.law.name.startswith("line_break"))


def _fails_whatever_the_types(
    explorer: LawExplorer, owner: Subject, check: Check, outcome: Outcome
) -> bool:
    """Return whether a failure stands even if the types of the arguments were guessed wrongly."""
    law = check.law
    if is_misspelt(outcome.error, explorer.package.home):
        return True
    if any(map(_has_guessed_option, calls_in(check.call))):
        return False  # or shrinking would have dropped it
    if law.name.startswith("round_trip") and not owner.is_class:
        return True  # that it usually holds bears out the guess
    if law.family.startswith("copy") and outcome.error and _is_half_built(owner, outcome.error):
        return True
    is_example_guessed = is_guess(explorer.state.examples[:1])
    if is_example_guessed and not all(map(is_guess, explorer.pool.objects(owner.short_name))):
        return False  # the package makes its objects in other ways
    if law.family.startswith("copy"):
        return law.family == "copy in exceptions" or not outcome.error
    if law.name in _PROTOCOLS:
        return issubclass(owner.thing, Mapping | Sequence)
    return law.name == "eq"


def _has_guessed_option(call: Call) -> bool:
    """Return whether a call has, beside its data, a keyword of a guessed type."""
    return any(isinstance(slot, str) and slot in call.guessed for slot in [*call.arguments][1:])


def _is_half_built(owner: Subject, error: BaseException) -> bool:
    """Return whether a copy failed since it was made without the arguments of its constructor."""
    if isinstance(error, AttributeError):
        return isinstance(error.obj, owner.thing)
    return isinstance(error, RecursionError) or bool(re.search(r"__(new|init)__\(\)", str(error)))


def _asks_for_lists(subject: Subject) -> bool:
    """Return whether a subject's docstring and signature speak of lists, and of nothing wider."""
    text = f"{prose(subject)} {subject.signature}".lower()
    return bool(re.search(r"\blists?\b", text)) and not re.search("seq|iter|generator", text)


def _is_shortened(outcome: Outcome) -> bool:
    are_sized = isinstance(outcome.actual, Sized) and isinstance(outcome.expected, Sized)
    return are_sized and len(outcome.actual) < len(outcome.expected)


def _rests_on_callbacks(law: Law, calls: list[Call], outcome: Outcome) -> bool:
    """Return whether functions that were given to the objects may account for the failure."""
    given = [frozenset(part for part in walk(call) if type(part) is Code) for call in calls]
    if len(set(given)) > 1:
        return True  # objects with rules of their own, such as a key function, need not agree
    texts = [text for code in given[0] for text in (code.text, *code.setup)]
    has_callback = any(text.startswith(("lambda", "def ")) for text in texts)
    return has_callback and (law.name.startswith("as_") or bool(law.only_slips and outcome.error))


def _is_order_of_hashes(check: Check, outcome: Outcome) -> bool:
    """Return whether a copy differs only in the order of a hashed container, which is its own."""
    if outcome.claim is None or not check.law.family.startswith("copy"):
        return False

    def is_order() -> bool:
        is_shuffled = sorted(repr(outcome.expected)) == sorted(repr(outcome.actual))
        return is_shuffled and _holds_hashed(evaluated(check.call))

    return bool(attempt(is_order, 1)[0])


def _holds_hashed(value: Any, depth: int = 5) -> bool:
    if is_hashed(value):
        return len(value) > 1
    if not depth or isinstance(value, type | ModuleType | FunctionType):
        return False
    return any(_holds_hashed(part, depth - 1) for part in gc.get_referents(value))


def _reads_its_keys(explorer: LawExplorer, owner: Subject, check: Check) -> bool:
    """Return whether a container fails only for some spellings, as one that ignores case does."""
    is_mapping = owner.is_class and issubclass(owner.thing, Mapping)
    if not is_mapping and check.law.name not in _LOOKUPS:
        return False
    call, other = respelt([check.call, check.other], {})
    return explorer.outcome(replace(check, call=call, other=other)).holds is True


def _needs_a_subclass(owner: Subject, error: BaseException | None) -> bool:
    """Return whether a class is incomplete, by its name, its docstring or what it lacks."""
    if not owner.is_class or issubclass(owner.thing, BaseException):
        return False
    if re.search("Mixin|Abstract|Interface|^Base|Base$" if error else "Mixin", owner.short_name):
        return True
    if not type.__subclasses__(owner.thing):
        return False
    if isinstance(error, AttributeError) and (error.obj is None or type(error.obj) is owner.thing):
        return True
    return bool(re.match(r"\s*(an? |the )?(abstract|base class)", prose(owner)))


def _has_unfit_part(explorer: LawExplorer, calls: list[Call]) -> bool:
    """Return whether the input has an object that is incomplete, or not for users to make."""
    makers = [explorer.package.called_by(call, explorer.subject) for call in calls_in(calls)]
    classes = [maker for maker in makers if maker and maker.is_class]
    return any(
        _NOT_FOR_USERS.search(prose(kind)) or _needs_a_subclass(kind, None) for kind in classes
    )


def _has_wrong_type(calls: list[Call], error: BaseException | None) -> bool:
    """Return whether the package took a plain value of the input for an object of another kind."""
    if not isinstance(error, AttributeError) or error.obj is None:
        return False
    return any(type(part) is type(error.obj) and part == error.obj for part in walk(calls))


def _meant_losses(
    explorer: LawExplorer, owner: Subject, call: Call, outcome: Outcome
) -> Iterator[bool]:
    """Yield, for each way in which a round trip may lose something on purpose, whether it fits."""
    has_flag = any(type(term) is bool for term in call.arguments.values())
    # A flag may ask for a loss, and a method may build what no parser would accept.
    yield has_flag or (owner.is_class and explorer.subject.is_method)
    yield isinstance(outcome.error, UnicodeDecodeError) and bytes in map(type, walk(call))
    if not outcome.error:
        pair = [
            explorer.subject,
            *(explorer.package.subjects[name] for name in explorer.state.readers),
        ]
        options = " ".join(name for subject in pair for name in subject.signature.parameters)
        is_asked = any(_PRECISION.search(str(slot)) for slot in call.arguments)
        yield is_asked or _is_coarser(outcome, bool(_PRECISION.search(options)))
        # A format may have one type for two, such as text and bytes.
        sides = (outcome.claim.actual.value, outcome.claim.expected.value) if outcome.claim else ()
        yield len(set(map(type, sides)) - {type(None), float}) > 1 or _has_keys_as_text(outcome)
    yield owner.is_class and _has_odd_part(call)
    # A witness that shrinks to the first number too wide for a field lies outside the format.
    yield not _WIDTHS.isdisjoint(numbers_in(call))


def _has_keys_as_text(outcome: Outcome) -> bool:
    """Return whether keys of other types came back as text, which is all that some formats have."""
    kinds = [
        {type(key) for part in walk(result) if type(part) is dict for key in part}
        for result in (outcome.expected, outcome.actual)
    ]
    return kinds[1] == {str} != kinds[0] and bool(kinds[0])


def _has_odd_part(call: Call) -> bool:
    """Return whether an object was built from parts, of which one is an odd text."""
    parts = [
        term
        for part in walk(call)
        if type(part) is Call
        for slot, term in part.arguments.items()
        if slot != 0 and type(term) in (str, bytes)
    ]
    return not all(part.isalnum() and part.isascii() for part in parts)


def _is_coarser(outcome: Outcome, rounds: bool) -> bool:
    """Return whether the results differ only as by a format with few digits."""
    if isinstance(outcome.expected, dt.datetime | dt.time):
        return bool(outcome.expected.replace(microsecond=0) == outcome.actual)
    results = [outcome.expected, outcome.actual]
    if rounds and numbers_in(results):
        return True
    if all(isinstance(result, float) for result in results):  # also of the package's own class
        results = list(map(float, results))
    return float in map(type, walk(results)) and are_alike(results[0], results[1], FEW_DIGITS)
