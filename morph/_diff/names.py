"""Compare the public names of the two sides, with their parameters and values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from morph._diff.changes import Change
from morph._diff.claims import Claim, assertion, program, shown, tidied
from morph._diff.interface import Description, Name, Parameter
from morph._diff.kinds import Kind
from morph._probe.comparing import Difference, differences, is_rounding
from morph._probe.observing import Observation

_BY_KEYWORD = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")
_BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
_WEIGHT = 0.35  # a call that shows the same change is the better finding


@dataclass(frozen=True)
class NameClaim:
    """A claim about a public name, which needs no call."""

    subject: str
    claim: Claim
    weight: float
    change: int | None  # its number
    cause: str


def name_claims(
    name: Name, old: Description, new: Description | None, changes: Sequence[Change]
) -> Iterator[NameClaim]:
    """Yield what a public name of the old side no longer does on the new."""
    subject, code, setup = ".".join(filter(None, name)), old["code"], old["setup"]
    number = change_defining(name, changes)
    if new is None:
        claim = Claim("gone", "is gone", program(setup, [], [code] if name[1] else []))
        yield NameClaim(subject, claim, Kind.GONE.weight, number, f"gone {subject}")
        return
    cause = f"value {subject}" if number is None else f"change {number}"
    if "value" in old and "value" in new and (found := _first(old["value"], new["value"])):
        where = f" in {found.expression(name[1])}" if found.path else ""
        sentence = f"is {shown(found.second or {})}{where} where it was {shown(found.first or {})}"
        claim = Claim(
            "value", sentence, program(setup, [], assertion(found, found.expression(code)))
        )
        yield NameClaim(subject, claim, _WEIGHT, number, cause)
    if "parameters" in old and "parameters" in new:
        signature = f"inspect.signature({code})"
        for relation, sentence, lines in _parameter_claims(
            signature, old["parameters"], new["parameters"]
        ):
            claim = Claim(relation, sentence, program([*setup, "import inspect"], [], lines))
            if relation.startswith("default"):
                yield NameClaim(subject, claim, _WEIGHT, number, cause)
            else:
                yield NameClaim(
                    subject, claim, Kind.SIGNATURE.weight, number, f"signature {subject}"
                )


def broken_module(module: str, problem: str) -> NameClaim:
    """Return the claim that a module, which is still there, can be imported."""
    claim = Claim("import", f"is broken: {problem}", program([f"import {module}"], [], []))
    return NameClaim(module, claim, Kind.CRASH.weight, None, f"gone {module}")


def _first(old: Observation, new: Observation) -> Difference | None:
    """Return the first difference between two plain values that is more than rounding."""
    for difference in differences(old, new):
        if difference.first and not is_rounding(difference, 1e-12, 0):
            return tidied(difference, old, new)
    return None


def _parameter_claims(
    signature: str, old: list[Parameter], new: list[Parameter]
) -> Iterator[tuple[str, str, list[str]]]:
    """Yield the relation, the sentence and the code for each promise of a signature that broke."""
    now = {parameter["name"]: parameter for parameter in new}
    takes_any_keyword = any(parameter["kind"] == "VAR_KEYWORD" for parameter in new)
    positions = [parameter["name"] for parameter in new if parameter["kind"] in _BY_POSITION]
    for at, parameter in enumerate(old):
        name, twin = parameter["name"], now.get(parameter["name"])
        if name.startswith("_") or name in ("self", "cls"):
            continue
        is_keyword = takes_any_keyword or (twin is not None and twin["kind"] in _BY_KEYWORD)
        if parameter["kind"] in _BY_KEYWORD and not is_keyword:
            lines = [f"{signature}.bind_partial({name}=None)"]
            yield f"keyword({name})", f"no longer takes the keyword {name}", lines
        if twin is None:
            continue
        place = f"{signature}.parameters[{name!r}]"
        if parameter["kind"] in _BY_POSITION and positions[at : at + 1] != [name]:
            lines = [f"assert list({signature}.parameters)[{at}] == {name!r}"]
            lines.append(f"assert {place}.kind is not inspect.Parameter.KEYWORD_ONLY")
            yield f"position({name})", f"no longer takes {name} at its position", lines
        if parameter["is_optional"] and not twin["is_optional"]:
            lines = [f"assert {place}.default is not inspect.Parameter.empty"]
            yield f"default({name})", f"no longer has a default for {name}", lines
        before, after = parameter["default"], twin["default"]
        if before and after and (found := _first(before, after)):
            sentence = f"has the default {name}={shown(after)} where it had {shown(before)}"
            yield (
                f"default({name})",
                sentence,
                assertion(found, found.expression(f"{place}.default")),
            )


def change_defining(name: Name, changes: Sequence[Change]) -> int | None:
    """Return the number of the change to the statement that defines a name, if there is one."""
    *classes, last = name[1].split(".")
    for number, change in enumerate(changes):
        statement = change.statement
        if statement.is_definition:
            scope = [part for part in statement.scope if part not in ("__init__", "__new__")]
            if scope == [*classes, last]:
                return number
        elif statement.function is None and last in statement.defines:
            return number
    return None
