"""Put a difference into words, and into code that passes on the old side and fails on the new."""

from __future__ import annotations

import ast
import builtins
import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from morph._code.recipes import LITERALS, Call, RecipeWriter, Slot, text_of
from morph._code.snippets import snippet
from morph._diff.evidence import Candidate
from morph._diff.kinds import Kind, lost_bases
from morph._diff.trials import Seen, with_variable
from morph._probe.comparing import Difference, is_order, number_of, pattern_of
from morph._probe.observing import (
    FIRST_ITEMS,
    HOLE,
    ITEMS,
    MOST_ITEMS,
    WILDCARD,
    Observation,
    Raised,
    code_of,
)
from morph._values.describe import shortened

_MODULES = ("asyncio", "contextlib", "io", "itertools", "math", "re", "signal")
_STRINGS = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
# Values of these types can be equal, though a user can tell them apart.
_LOOSELY_EQUAL = {"datetime", "time", "complex"}
_NUMBERS = {"bool", "int", "float", "complex", "Decimal", "Fraction"}
_LONG = 70  # characters of a call whose objects are made in lines of their own
_SHORT = 60  # characters of a list that is asserted whole


@dataclass(frozen=True)
class Claim:
    relation: str
    sentence: str  # what follows the subject's name
    code: str


def claim_of(candidate: Candidate, olds: Sequence[Seen], new: Seen) -> Claim:
    """Return a candidate's claim. `olds` has each of its calls, and `new` the last."""
    root, writer, call = candidate.deviation.root, RecipeWriter(), candidate.call
    difference = tidied(candidate.deviation.difference, candidate.deviation.steady, new.get(root))
    for earlier, seen in zip(candidate.earlier, olds, strict=False):
        statement = _as_statement(writer.write(earlier), seen)
        writer.lines += statement
    relation, whole = candidate.kind.relation, root
    if root == "result":
        if len(text_of(call).rpartition("; ")[2]) > _LONG:
            for made in [slot for slot, part in call.arguments.items() if type(part) is Call]:
                call = _with_named_argument(candidate, call, made, writer)
        whole = writer.write(call)
        if any(step.count(HOLE) > 1 for step in difference.path):
            writer.lines.append(f"result = {whole}")
            whole = "result"
    elif root == "printed":
        statement = _as_statement(writer.write(call), olds[-1])
        writer.lines.append("with contextlib.redirect_stdout(io.StringIO()) as printed:")
        writer.lines += [f"    {line}" for line in statement]
        relation, whole = "prints", "printed.getvalue()"
    else:
        slot = int(root) if root.isdecimal() else root
        call = _with_named_argument(candidate, call, slot, writer)
        whole = call.arguments[slot].text
        statement = _as_statement(writer.write(call), olds[-1])
        writer.lines += statement
        relation = "state" if slot == 0 and isinstance(call.function, str) else f"argument({whole})"
    if candidate.kind is Kind.HANG:
        lines = ["signal.alarm(10)", f"repr({_read_whole(whole, olds[-1])})", "signal.alarm(0)"]
    else:
        lines = assertion(difference, difference.expression(whole))
    raised = (difference.first or {}).get("raised")
    code = program([*writer.setup, *(raised["setup"] if raised else ())], writer.lines, lines)
    name = "result" if root == "result" else whole
    return Claim(relation, _sentence(candidate, difference, name), code)


def program(setup: Sequence[str], lines: Sequence[str], claim: Sequence[str]) -> str:
    """Return a snippet, with the imports that morph's own additions to the lines need."""
    code = _STRINGS.sub("", "\n".join([*lines, *claim]))
    imports = [f"import {name}" for name in _MODULES if re.search(rf"(?<![\w.]){name}\.", code)]
    for kind, line in LITERALS.items():
        name = "datetime." if kind.__module__ == "datetime" else f"{kind.__name__}("
        if re.search(rf"(?<![\w.]){re.escape(name)}", code):
            imports.append(line)
    body = ast.unparse(ast.parse("\n".join([*lines, *claim])))  # without needless brackets
    return snippet([*setup, *imports], body.splitlines())


def _as_statement(call: str, seen: Seen) -> list[str]:
    """Return lines that make a call for its effect, and go on even if it raises as it did."""
    if "raised" in seen.get("result", {"raised": None}):
        return ["with contextlib.suppress(Exception):", f"    {call}"]
    return [_read_whole(call, seen)]


def _read_whole(call: str, seen: Seen) -> str:
    """Return code that makes a call and, if its result is lazy, runs that as the trial did."""
    parts = seen["result"].get("parts", {})
    if seen["result"]["type"] in ("iterator", "coroutine"):
        return next(iter(parts), HOLE).replace(HOLE, call)
    return call


def _with_named_argument(
    candidate: Candidate, call: Call, slot: Slot, writer: RecipeWriter
) -> Call:
    """Have a writer make one argument in lines of its own, under the name of its parameter."""
    name = _variable_for(candidate, slot)
    while any(line.startswith(f"{name} = ") for line in writer.lines):
        name = f"other_{name}"
    call = with_variable(call, slot, name, writer)
    if re.fullmatch(r"object\d+", made := writer.lines[-1].partition(" = ")[2]):
        writer.lines = [re.sub(rf"\b{made}\b", name, line) for line in writer.lines[:-1]]
    return call


def _variable_for(candidate: Candidate, slot: Slot) -> str:
    """Return a name for an argument that hides nothing which the code needs."""
    parameters = candidate.entry.parameters
    if isinstance(slot, str):
        name = slot
    elif slot == 0 and isinstance(candidate.call.function, str):
        name = candidate.entry.family.lower().strip("_")
    else:
        name = parameters[slot] if slot < len(parameters) else ""
    writer = RecipeWriter()
    text = " ".join([writer.write(candidate.call), *writer.setup, *writer.lines, *_MODULES])
    if not name.isidentifier() or keyword.iskeyword(name):
        return "argument"
    is_taken = hasattr(builtins, name) or re.search(rf"(?<![\w.]){name}\b(?!=)", text)
    return f"the_{name}" if is_taken else name


def tidied(difference: Difference, old: Observation, new: Observation | None) -> Difference:
    """Return a difference as a reader would put it: short lists whole, and `islice` if needed."""
    if new is None:
        return difference
    path: list[str] = []
    for at, step in enumerate(difference.path):
        is_item = at == len(difference.path) - 1 and old["type"] == new["type"] == "list"
        is_short = len(old.get("code", "-" * _SHORT)) < _SHORT and "code" in new
        if is_item and is_short and _is_told_by_equality(difference):
            return replace(difference, path=tuple(path), first=old, second=new)
        old, new = old.get("parts", {}).get(step, {}), new.get("parts", {}).get(step, {})
        is_finite = all(len(side.get("parts", ())) < MOST_ITEMS for side in (old, new))
        path.append(ITEMS if step == FIRST_ITEMS and is_finite else step)
    return replace(difference, path=tuple(path))


def _is_told_by_equality(difference: Difference) -> bool:
    """Return whether `==` with the old value's literal tells the two values apart."""
    old, new = difference.first, difference.second
    if old is None or new is None or (code := code_of(old)) is None or "float('nan')" in code:
        return False
    types = {old["type"], new["type"]}
    if types == {"Decimal"}:
        return "NaN" not in code + new["code"] and number_of(old) != number_of(new)
    if len(types) == 1:
        return old["type"] not in _LOOSELY_EQUAL and not is_order(difference)
    return "is_object" not in new and not types <= _NUMBERS and types != {"set", "frozenset"}


def assertion(difference: Difference, place: str) -> list[str]:
    """Return lines that assert what the old side showed at a place, and nothing else."""
    old, new = difference.first or {}, difference.second
    if "raised" in old:
        return _expecting(place, old["raised"], (new or {}).get("raised"))
    code = code_of(old)
    if code in ("None", "True", "False"):
        return [f"assert {place} is {code}"]
    if new is None or "raised" in new:
        is_plain = code is not None and len(code) < 2 * _SHORT and "float('nan')" not in code
        return [f"assert {place} == {code}" if is_plain else place]
    if old["type"] == new["type"] == "dict":
        return [f"assert {_keys_claim(place, old, new)}"]
    if _is_told_by_equality(difference):
        return [f"assert {place} == {code}"]
    if old["type"] != new["type"]:
        return [f"assert {_type_claim(place, old['type'], new['type'])}"]
    if "shuffled" in old:
        return [f"assert sorted(map(repr, {place})) == {old['shuffled']}"]
    if "length" in old and old["length"] != len(new["text"]):
        return [f"assert len({place}) == {old['length']}"]
    if "text" in old:
        return [f"assert re.fullmatch({pattern_of(old['text'])!r}, {place}, re.S)"]
    if "parts" in old:
        return [f"assert len({place}) == {len(old['parts'])}"]
    if old["type"] == "float":
        return [f"assert math.isnan({place})"]
    return [f"assert repr({place}) == {code!r}"]


def _expecting(place: str, old: Raised, new: Raised | None) -> list[str]:
    name = old["classes"][0]
    lines = ["try:", f"    {place}", f"except {old['code']}:", "    pass"]
    if new is not None and new["classes"][0] == name:  # its class has lost a base
        lines[2] = f"except {lost_bases(old, new)[0]}:"
    elif new is not None and old["code"].rpartition(".")[2] in new["classes"]:
        lines[2:] = [
            f"except {old['code']} as error:",
            f"    assert type(error).__name__ == {name!r}",
        ]
    return [*lines, "else:", f'    raise AssertionError("it raised {name} before")']


def _keys_claim(place: str, old: Observation, new: Observation) -> str:
    old_keys, new_keys = ([step[2:-1] for step in side.get("parts", ())] for side in (old, new))
    if lost := [key for key in old_keys if key not in new_keys]:
        return f"{lost[0]} in {place}"
    if added := [key for key in new_keys if key not in old_keys]:
        return f"{added[0]} not in {place}"
    return f"list({place}) == [{', '.join(old_keys)}]"


def _type_claim(place: str, old: str, new: str) -> str:
    if old == "iterator":
        return f'hasattr({place}, "__next__")'
    if old == "function":
        return f"callable({place})"
    if not old:  # the class is private
        return f"type({place}).__name__ != {new!r}"
    if hasattr(builtins, old):
        return f"type({place}) is {old}"
    return f"type({place}).__name__ == {old!r}"


def _sentence(candidate: Candidate, difference: Difference, name: str) -> str:
    old, new = difference.first or {}, difference.second
    root, place = candidate.deviation.root, shortened(difference.expression(name), 60)
    if candidate.kind is Kind.HANG:
        verb = "kills its process" if new and new["type"] == "died" else "does not return"
        return f"{verb} where it gave {shown(old)}"
    if new is None:
        return f"no longer gives {place}"
    if root == "printed":
        return f"prints {shown(new)} where it printed {shown(old)}"
    if "raised" in old and "raised" in new and old["type"] == new["type"]:
        return (
            f"raises {new['type']}, which is no {lost_bases(old['raised'], new['raised'])[0]} now"
        )
    before = f"raised {old['type']}" if "raised" in old else f"gave {shown(old)}"
    now = f"raises {new['type']}" if "raised" in new else f"gives {shown(new)}"
    if root != "result" and "raised" not in old and "raised" not in new:
        return f"leaves {place} as {shown(new)} where it left {shown(old)}"
    if place in ("result", "list(result)", "asyncio.run(result)"):
        return f"{now} where it {before}"
    return f"{now} in {place} where it {before}"


def shown(seen: Observation) -> str:
    """Describe an observed value in a few words."""
    if "text" in seen:
        return shortened(repr(seen["text"].replace(WILDCARD, "…")), 50)
    if "code" in seen:
        return shortened(seen["code"], 50)
    name = seen.get("type") or "object"
    if "parts" in seen and "is_object" not in seen:
        name += f" of {len(seen['parts'])}"
    return f"{'an' if name[0].lower() in 'aeio' else 'a'} {name}"
