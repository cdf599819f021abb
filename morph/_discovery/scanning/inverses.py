"""Pairs such as `dumps` and `loads`: how to find them, and the round trips that they owe."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import Any

from morph._code.recipes import Call, Code, Slot
from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.claims import as_lists
from morph._probe.domain import Domain
from morph._probe.exploring import read
from morph._probe.recipes import evaluated
from morph._probe.subjects import Package, Subject
from morph._process.forks import attempt, in_fork

# The words in the name of a writer, and in that of its reader.
_INVERSE_WORDS = [
    pair.split(":")
    for pair in "dump:load encode:decode pack:unpack quote:unquote escape:unescape "  # noqa: SIM905
    "serialize:deserialize serialize:parse compress:decompress encrypt:decrypt format:parse "
    "unparse:parse stringify:parse compose:parse build:parse marshal:unmarshal".split()
]
_MOST_TRIED = 12
WRITER_FIRST = 0.7  # the weight of a round trip that starts with the writer


def _is_writer(name: str, reader: str) -> bool:
    return name != reader and (
        any(name.replace(writes, reads) == reader for writes, reads in _INVERSE_WORDS)
        or reader in (name.replace("to", "from", 1), f"un{name}", f"de{name}")
    )


def are_named_inverses(first: str, second: str) -> bool:
    if _is_writer(first, second) or _is_writer(second, first):
        return True
    joints = [joint for joint in ("_to_", "2", "_from_") if joint in first]
    return any(first.split(joint)[::-1] == second.split(joint) for joint in joints)


def _homes(subject: Subject) -> set[str]:
    """Return the module or class that defines a subject, and the one that offers it."""
    names = [subject.name, *([subject.function.text] if isinstance(subject.function, Code) else [])]
    return {name.rpartition(".")[0] for name in names} - {""}


def readers_of(subject: Subject, package: Package, examples: Sequence[Call]) -> list[str]:
    """Return the siblings that undo a subject: by their names, or on most of its examples."""
    if subject.is_class:
        return []
    homes = _homes(subject)
    others = [
        rival
        for rival in package.subjects.values()
        if rival is not subject and rival.is_method == subject.is_method and homes & _homes(rival)
    ]
    named = [
        rival.name for rival in others if are_named_inverses(subject.short_name, rival.short_name)
    ]
    single = [call for call in examples if list(call.arguments) == [0]][:6]
    if named or subject.is_method or not single:
        return named
    words = set(subject.short_name.split("_"))
    others.sort(key=lambda rival: words.isdisjoint(rival.short_name.split("_")))

    def converts(call: Call) -> bool:
        given, middle = evaluated(call.arguments[0]), evaluated(call)
        # Whatever takes a first item would undo a function that only wraps its argument.
        return _is_text(given) != _is_text(middle) and as_lists(read(middle)[0]) != [given]

    def undoes(other: Subject, call: Call) -> bool:
        given, back = evaluated(call.arguments[0]), evaluated(Call(other.function, {0: call}))
        return type(back) is type(given) and bool(back == given)

    def tried() -> list[str]:
        return [
            other.name
            for other in others[:_MOST_TRIED]
            if sum(
                bool(attempt(functools.partial(undoes, other, example), 0.02)[0])
                for example in single
            )
            > len(single) / 2
        ]

    if not all(attempt(functools.partial(converts, call), 0.1)[0] for call in single[:2]):
        return []
    return (in_fork(tried, 2) or [])[:2]


def round_trips(
    subject: Subject, reader: Subject, domain: Domain, call: Call, output: Any
) -> Iterator[Law]:
    """Yield the laws that `reader` undoes a call, unless the call has options that it lacks."""
    data = int(subject.is_method)
    options = [
        slot for slot in subject.parameters if isinstance(slot, str) and slot in reader.parameters
    ]
    slots: tuple[Slot, ...] = (data, *([0] if subject.is_method else []), *options)
    given = call.arguments
    if data not in given or not set(given) <= set(slots) or output == given[data]:
        return
    if output == "" and type(given[data]) is str:  # which is how some writers refuse a text
        return
    if not domain.is_as_in_examples(call, [slot for slot in options if _is_text(given.get(slot))]):
        return
    if any(type(given.get(slot)) is Code for slot in options):  # each way needs its own function
        return
    function = reader.function
    head, setup = (f"<B>.{function}", ()) if isinstance(function, str) else astuple(function)
    back = f"{head}(<call><options>)"
    names = f"`{reader.short_name}`", f"`{subject.short_name}`"
    reads, writes = _is_text(given[data]), _is_text(output)
    is_writer = _is_writer(subject.short_name, reader.short_name) or (writes and not reads)
    law = functools.partial(
        Law,
        f"round_trip({reader.short_name})",
        slots=slots,
        setup=tuple(setup),
        usual=0.7,
        must_return=True,
        family=f"round trip in {sorted((subject.name, reader.name))}",
    )
    yield law(
        "{} does not give back what {} was given.".format(*names),
        f"expected = <A>\nactual = {back}",
        WRITER_FIRST if is_writer else 0.45,
    )
    again = "<call:middle>"
    if is_writer:  # an equal value may be written in another way, and an array's `==` is no answer
        again = f"expected if (middle == <A>) is True else {again}"
    yield law(
        "A result of {1} does not survive {0} and {1} again.".format(*names),
        f"expected = <call>\nmiddle = {back}\nactual = {again}",
        WRITER_FIRST if is_writer else 0.6 if reads and not writes else 0.45,
    )


def _is_text(value: Any) -> bool:
    return type(value) in (str, bytes)
