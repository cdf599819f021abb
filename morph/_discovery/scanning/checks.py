"""A law is a few lines of plain Python with gaps for a call. A check fills them, and runs."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from morph._code.recipes import Call, Code, RecipeWriter, Slot, text_of
from morph._code.snippets import comment, snippet
from morph._discovery.scanning.claims import ROUNDING, Claim, Leeway, Side, false_claim
from morph._probe.observing import origin_of
from morph._probe.recipes import evaluated, is_guess
from morph._process.forks import attempt

LETTERS = "ABCD"  # by which a law names the arguments in its slots
_GAP = re.compile(rf"<(call|other|[{LETTERS}]|options)(?::(.*?))?>")
_LETTER = re.compile(rf"\b[{LETTERS}]\b")
_ASSIGNMENT = re.compile(r"^(actual|middle) = ")
_MODULES = re.compile(r"(?<![\w.])(copy|itertools|math|numpy|operator|pickle|unicodedata)\.")


@dataclass(frozen=True)
class Law:
    """Code that sets `expected` and `actual`, which should be equal, or that asserts something.

    In it, `<call>` is the call and `<other>` a second one. `<A>` and `<B>` are the arguments in
    the first two of `slots`, and `<call:B;A>` is the call with other code in those slots.
    `<options>` stands for the keywords among `slots`. A trial says nothing if the code sets
    `before` and `actual` to the same value.
    """

    name: str
    # What is wrong if it fails.
    sentence: str
    template: str
    # How surely a failure is a bug, from 0 to 1.
    weight: float
    slots: tuple[Slot, ...] = ()
    # The share of trials in which it must hold before a failure counts.
    usual: float = 0.0
    # Whether only some code owes it, so that it must first show that it applies.
    is_conjecture: bool = False
    # Whether right code often obeys it on most inputs, and not on all.
    holds_by_chance: bool = False
    # Whether it is a failure if the code raises once `expected` is known.
    must_return: bool = False
    # Whether the subject may still refuse, with a `raise` of its own.
    only_slips: bool = False
    # Whether a refusal of the input would mend it too.
    may_refuse: bool = False
    leeway: Leeway = ROUNDING
    setup: tuple[str, ...] = ()
    # Its kind of fault, which may say where that lies: "in" a class, or "at" a line.
    family: str = ""

    def __post_init__(self) -> None:
        if not self.family:
            object.__setattr__(self, "family", self.name.partition("(")[0])

    @property
    def least_share(self) -> float:
        return max(self.usual, 0.25 if self.is_conjecture else 0)

    def cause(self, owner: str) -> str:
        """Return what findings share if one mend would do for all of them."""
        has_place = " in " in self.family or " at " in self.family
        return self.family if has_place else f"{self.family} of {owner}"


@dataclass(frozen=True)
class Outcome:
    holds: bool | None  # `None` if the trial says nothing
    expected: Any = None
    actual: Any = None
    error: BaseException | None = None
    claim: Claim | None = None  # that was false
    lines_run: int = 0  # of the check's code after its setup, with the one that raised

    @property
    def symptom(self) -> str:
        """What failures of one cause share: where they raise, or what kind of thing differs."""
        if self.error is not None:
            return f"{type(self.error).__name__} at {origin_of(self.error)[:2]}"
        if self.claim is None:
            return ""
        sides = self.claim.actual.value, self.claim.expected.value
        return " and ".join(type(side).__name__ for side in sides)


@dataclass(frozen=True)
class Check:
    law: Law
    subject: str  # whose call it is
    call: Call
    other: Call | None = None
    # Code that reads a lazy result, with `{}` for it.
    view: str = "{}"
    symptom: str = ""  # of its failure

    @functools.cached_property
    def text(self) -> str:
        return text_of([self.call, self.other])

    @functools.cached_property
    def rank(self) -> tuple[bool, int]:
        """Lower for a better witness."""
        return is_guess(self.call), len(self.text)

    def code(self) -> tuple[list[str], list[str]]:
        """Return the imports and definitions, and the lines that follow them."""
        writer, slots = RecipeWriter(), self.law.slots

        def argument(letter: str) -> str:
            return writer.write(self.call.arguments[slots[LETTERS.index(letter)]])

        def filled(gap: re.Match[str]) -> str:
            given = self.call.arguments
            if gap[1] in LETTERS:
                return argument(gap[1])
            if gap[1] == "options":
                named = [slot for slot in slots if isinstance(slot, str) and slot in given]
                return "".join(f", {slot}={writer.write(given[slot])}" for slot in named)
            call = self.call if gap[1] == "call" else self.other
            assert call is not None
            for slot, change in zip(slots, gap[2].split(";") if gap[2] else (), strict=False):
                call = call.but(slot, Code(_LETTER.sub(lambda found: argument(found[0]), change)))
            return self.view.format(writer.write(call))

        for line in self.law.template.splitlines():
            written = _GAP.sub(filled, line)
            writer.lines.append(written)
        modules = _imports(f"{self.law.template} {self.view}")
        return [*dict.fromkeys([*modules, *self.law.setup, *writer.setup])], writer.lines

    def program(self, outcome: Outcome, refusals: Iterable[Code] = ()) -> str:
        """Return plain Python that fails as this check did, and by the claim that judged it.

        refusals: the exceptions by which the subject is known to refuse input.
        """
        setup, lines = self.code()
        if (claim := outcome.claim) is not None:
            shown = f"{comment(claim.actual.value, 60)} vs {comment(claim.expected.value, 60)}"
            setup += _imports(claim.code)
            lines.append(f"assert {claim.code}  # {shown}")
        elif outcome.error is not None:
            *lines, last = lines[: outcome.lines_run or None]
            last = f"{_ASSIGNMENT.sub('', last)}  # raises {comment(outcome.error, 100)}"
            if not re.search(r"\bexpected\b", last.partition("  # raises ")[0]):
                lines = [line for line in lines if not line.startswith("expected =")]
            if self.law.may_refuse:
                kinds = [
                    kind for kind in refusals if not isinstance(outcome.error, evaluated(kind))
                ]
                kinds = kinds or [Code("ValueError")]
                setup += ["import contextlib", *(line for kind in kinds for line in kind.setup)]
                names = ", ".join(kind.text for kind in kinds)
                last = f"with contextlib.suppress({names}):  # a refusal would do\n    {last}"
            lines.append(last)
        return snippet(setup, lines)

    def run(self, seconds: float) -> Outcome:
        outcome, error = attempt(self._run, seconds)
        return outcome or Outcome(None, error=error)

    def _run(self) -> Outcome:
        setup, lines = self.code()
        was_read: list[Any] = []
        scope: dict[str, Any] = {"__name__": "__example__"}
        is_iterated = self.law.name.startswith("iterator")
        if is_iterated:
            scope["iter"] = lambda *items: _Watched(iter(*items), was_read)
        try:
            exec("\n".join(setup + lines), scope)
        except Exception as error:
            trace = error.__traceback__
            is_own = bool(trace and trace.tb_next and not trace.tb_next.tb_next)
            if isinstance(error, AssertionError) and is_own:
                return Outcome(False)
            if self.law.must_return and "expected" in scope and not _is_excuse(error):
                is_refusal = self.law.only_slips and _may_be_meant(error)
                assert trace is not None and trace.tb_next is not None
                lines_run = trace.tb_next.tb_lineno - sum(1 + line.count("\n") for line in setup)
                return Outcome(None if is_refusal else False, error=error, lines_run=lines_run)
            return Outcome(None, error=error)
        if "expected" not in scope:
            return Outcome(True, actual=scope.get("actual"))
        expected, actual = (Side(name, scope[name]).read() for name in ("expected", "actual"))
        if is_iterated and not was_read:  # it is a value, and no sequence to read
            return Outcome(None)
        claim = false_claim(actual, expected, self.law.leeway)
        if "before" in scope and not (claim or false_claim(actual, Side("", scope["before"]))):
            return Outcome(None)
        return Outcome(claim is None, expected.value, actual.value, claim=claim)


def _imports(code: str) -> list[str]:
    return [f"import {name}" for name in _MODULES.findall(code)]


def _may_be_meant(error: Exception) -> bool:
    """Return whether an exception came from a `raise`, or from compiled code, which hides that."""
    file, _, is_meant = origin_of(error)
    return is_meant or not (file.endswith(".py") or file == "<string>")


def _is_excuse(error: Exception) -> bool:
    refuses = re.search(r"can(not|'t) (be )?(pickle|cop)", str(error), re.I)
    limits = MemoryError | OverflowError | PermissionError | NotImplementedError | ImportError
    return isinstance(error, limits) or bool(refuses)


@dataclass(frozen=True, eq=False)
class _Watched:
    """An iterator that notes whether anybody asked for its items."""

    items: Iterator[Any]
    notes: list[Any]

    def __iter__(self) -> Iterator[Any]:
        self.notes[:] = [True]
        return self

    def __next__(self) -> Any:
        self.notes[:] = [True]
        return next(self.items)
