"""The ways in which a round trip may lose something on purpose."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterator, Mapping

from morph._code.recipes import Call
from morph._discovery.scanning.checks import Check, Outcome
from morph._discovery.scanning.claims import FEW_DIGITS, are_alike
from morph._discovery.scanning.exploring import LawExplorer
from morph._discovery.scanning.inverses import WRITER_FIRST
from morph._discovery.scanning.making import calls_in
from morph._probe.recipes import numbers_in, walk
from morph._probe.subjects import Subject

_PRECISION = re.compile("precision|digits|decimals|places")
_WIDTHS = {2**bits for bits in (8, 16, 32, 64)}


def meant_losses(
    explorer: LawExplorer, owner: Subject, check: Check, outcome: Outcome
) -> Iterator[str]:
    """Yield each reason to think that a failed round trip is meant."""
    call = check.call
    if bool in map(type, call.arguments.values()):
        yield "a flag may ask for the loss"
    elif owner.is_class and explorer.subject.is_method:
        yield "a method may build what no parser would accept"
    if isinstance(outcome.error, UnicodeDecodeError) and bytes in map(type, walk(call)):
        yield "the bytes are no text"
    if owner.is_class and _has_option_of_reader(explorer, check):
        yield "the reader would need the same option"
    if _repeats_a_key(call) and _is_read_as_mapping(explorer, call):
        yield "the reader gives a mapping, which has one value for a key"
    objects = calls_in(call if owner.is_class else [*call.arguments.values()])
    if any(map(_has_odd_part, objects)):
        yield "a part of an object may be invalid"
    elif _is_read_first(owner, check) and not explorer.state.refuses:
        yield "the text may be invalid, since the reader refuses none"
    # Such a witness has shrunk to the first number that is too wide for a field.
    if not _WIDTHS.isdisjoint(numbers_in(call)):
        yield "a number lies outside the format"
    if outcome.claim is None:
        return
    readers = [explorer.package.subjects[name] for name in explorer.state.readers]
    options = [name for side in (explorer.subject, *readers) for name in side.signature.parameters]
    is_asked = any(_PRECISION.search(str(slot)) for slot in call.arguments)
    if is_asked or _is_coarser(outcome, bool(_PRECISION.search(" ".join(options)))):
        yield "the format has fewer digits"
    sides = outcome.claim.actual.value, outcome.claim.expected.value
    if len(set(map(type, sides)) - {type(None), float}) > 1 or _has_keys_as_text(outcome):
        yield "the format may have one type for two"
    elif _is_respelt(check, *sides):
        yield "the text only comes back in its usual spelling"


def _repeats_a_key(call: Call) -> bool:
    """Return whether an argument is a list of pairs in which two have the same text as key."""
    for pairs in call.arguments.values():
        if type(pairs) is list and all(type(pair) is tuple and len(pair) == 2 for pair in pairs):
            keys = [key for key, _ in pairs if type(key) is str]
            if len(set(keys)) < len(keys):
                return True
    return False


def _is_read_as_mapping(explorer: LawExplorer, call: Call) -> bool:
    readers = [explorer.package.subjects[name] for name in explorer.state.readers]
    return any(
        isinstance(explorer.run(reader.call({0: call})).value, Mapping) for reader in readers
    )


def _is_respelt(check: Check, actual: object, expected: object) -> bool:
    """Return whether two texts differ only in letter case, or a written one only in spacing."""
    if not isinstance(actual, str | bytes) or not isinstance(expected, str | bytes):
        return False
    is_given = any(part == expected for part in walk(check.call))
    if is_given:
        return actual.lower() == expected.lower()
    return actual.lower().split() == expected.lower().split()


def _has_keys_as_text(outcome: Outcome) -> bool:
    """Return whether keys of other types came back as text, which is all that some formats have."""
    kinds = [
        {type(key) for part in walk(result) if type(part) is dict for key in part}
        for result in (outcome.expected, outcome.actual)
    ]
    return kinds[1] == {str} != kinds[0] and bool(kinds[0])


def _has_option_of_reader(explorer: LawExplorer, check: Check) -> bool:
    """Return whether an object was made with a keyword that the reader of its text takes too."""
    options = {slot for slot in [*check.call.arguments][1:] if isinstance(slot, str)}
    return any(
        check.law.name == f"round_trip({reader.short_name})" and options & reader.parameters.keys()
        for reader in explorer.package.subjects.values()
    )


def _has_odd_part(call: Call) -> bool:
    """Return whether an object was parsed from a padded text, or built from an odd one."""
    for slot, argument in call.arguments.items():
        texts = [part for part in walk(argument) if type(part) in (str, bytes)]
        if slot == 0 and not all(text and text == text.strip() for text in texts):
            return True
        if slot != 0 and not all(text.isalnum() and text.isascii() for text in texts):
            return True
    return False


def _is_read_first(owner: Subject, check: Check) -> bool:
    """Return whether the trip starts by reading a text, and not by encoding one as another."""
    data = [*check.call.arguments.values()][owner.is_method :][:1]
    is_text = any(type(part) in (str, bytes) for part in data)
    return is_text and not owner.is_class and check.law.weight < WRITER_FIRST


def _is_coarser(outcome: Outcome, rounds: bool) -> bool:
    """Return whether the results differ only as by a format with few digits."""
    if isinstance(outcome.expected, dt.datetime | dt.time):
        return bool(outcome.expected.replace(microsecond=0) == outcome.actual)
    if rounds and numbers_in([outcome.expected, outcome.actual]):
        return True
    return are_alike(_plain(outcome.expected), _plain(outcome.actual), FEW_DIGITS)


def _plain(value: object) -> object:
    """Return a float or a tuple without the package's own class, which may show more digits."""
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return float(value) if isinstance(value, float) else value
