"""Python that a user can paste to see two objects differ."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from morph.exhibits import Code
from morph.extend.text import Script, call_text, is_name, shortened
from morph.extend.values import Items, Raised
from morph.objects._outcomes import ITSELF, NEW, ObjectView, Outcome
from morph.objects._playing import Trace
from morph.objects._protocols import PROTOCOLS
from morph.objects._starts import Given, itself
from morph.objects._steps import KEEP, SWAP, AnyStep, Call, Clone, TwinCall
from morph.scripts import Result

_MOST_LISTED = 1000  # an iterator that gave so many items may be endless
_FEWEST_IN_A_LOOP = 4


def paste(*views: tuple[Trace, int]) -> Code:
    """Return code that plays each trace up to the step at its index, and prints that outcome."""
    script = Script()
    for trace, last in views:  # a first pass finds the names that the user's lambdas need
        _TraceWriter(script, trace, "a").lines(last)
    blocks = [
        "\n".join(_TraceWriter(script, trace, script.unused(variable)).lines(last))
        for variable, (trace, last) in zip("ab", views, strict=False)
    ]
    return Code("Paste this to see it", "\n\n".join(filter(None, [script.preamble(), *blocks])))


class _TraceWriter:
    """Writes the steps of one trace as statements on a variable."""

    def __init__(self, script: Script, trace: Trace, variable: str) -> None:
        self.script = script
        self.trace = trace
        self.it = variable
        self.twin, self.old = script.unused("twin"), script.unused("old")
        # The index of each call that has been written.
        self.called: list[int] = []

    def lines(self, last: int) -> list[str]:
        steps = self.trace.script.steps[: last + 1]
        needed = _calls_with_used_results(steps)
        lines, has_old = [f"{self.it} = {self.start()}"], False
        for at, (step, found) in enumerate(zip(steps, self.trace.outcomes, strict=False)):
            if isinstance(step, Call) and found is not None:
                if at == last and not step.quiet:
                    lines.append(self.shown(step, found))
                else:
                    lines.append(self.made(step, found, f"result{at}" if at in needed else None))
                self.called.append(at)
            elif isinstance(step, TwinCall) and found is not None:
                lines.append(self.guarded(self.expression(self.twin, step.call), found))
            elif isinstance(step, Clone):
                lines.append(self.cloned(step, found, TwinCall in map(type, steps[at:])))
            elif step == KEEP and SWAP in steps[at:]:
                lines.append(f"{self.old} = {self.it}")
            elif step == SWAP and has_old:
                lines.append(f"{self.it}, {self.old} = {self.old}, {self.it}")
            if not isinstance(step, Call | TwinCall) and step != SWAP:
                has_old = step == KEEP
        return list(_with_loops(lines))

    def start(self) -> str:
        """Return the expression that makes the object."""
        arguments = []
        for argument in self.trace.script.start:
            if isinstance(argument, Given):
                arguments.append(self.script.instance(argument.value))
            else:
                arguments.append(self.script.code(argument))
        return self.applied(self.trace.player.factory, arguments)

    def applied(self, factory: Callable[..., Any], arguments: list[str]) -> str:
        if factory is itself:
            return arguments[0]
        if hasattr(factory, "as_code"):
            return str(factory.as_code(self.applied, arguments))
        return self.script.call(factory, arguments)

    def cloned(self, step: Clone, found: Outcome | None, has_twin_calls: bool) -> str:
        """Return the statement that copies the object, and goes on with the copy or without."""
        clone = self.script.call(step.function, [self.it])
        if found is not None:
            return _printed(clone, found)
        if not step.follows:
            return f"{self.twin} = {clone}"
        if has_twin_calls:
            return f"{self.twin}, {self.it} = {self.it}, {clone}"
        return f"{self.it} = {clone}"

    def argument(self, value: object) -> str:
        if type(value) is Result:
            return f"result{self.called[-value.back]}"
        return self.script.code(value)

    def expression(self, owner: str, step: Call) -> str:
        """Return a step as a call, an operator or an attribute of the variable `owner`."""
        target = self.trace.player.targets.get(step.name, step.name)
        arguments = [self.argument(value) for value in step.args]
        arguments += [f"{name}={self.argument(value)}" for name, value in step.named.items()]
        if not isinstance(target, str):
            return self.script.call(target, [owner, *arguments])
        if (protocol := PROTOCOLS.get((target, len(arguments)))) is not None:
            return protocol[1].format(owner, *arguments)
        member = f"{owner}.{target}" if is_name(target) else f"getattr({owner}, {target!r})"
        if step.name in self.trace.attributes and not arguments:
            return member
        return call_text(member, arguments)

    def made(self, step: Call, found: Outcome, variable: str | None) -> str:
        """Return the statement that makes a call, and keeps its result in `variable` if given."""
        code = self.expression(self.it, step)
        if found.value is NEW:
            code = f"{self.it} = {code}"
        elif step.gives in (0, 1) and not isinstance(found.value, Raised):
            targets = f"{self.it}, _" if step.gives == 0 else f"_, {self.it}"
            code = f"{targets} = {code}"
        elif variable is None:
            code = self.listed(code, found)
        if variable is not None:
            code = f"{variable} = {code}"
        return self.guarded(code, found)

    def listed(self, code: str, found: Outcome) -> str:
        """Return code that reads an iterable as far as the trace did. Other code stays."""
        if type(found.value) is not Items:
            return code
        if len(found.value) >= _MOST_LISTED:
            code = self.script.call(itertools.islice, [code, str(len(found.value))])
        return f"list({code})"

    def guarded(self, code: str, found: Outcome) -> str:
        """Return a statement that lets the script go on after the error that it raised."""
        if (error := _error_in(found)) is None:
            return code
        self.script.imports.add("from contextlib import suppress")
        return f"with suppress({error.builtin}):\n    {code}"

    def shown(self, step: Call, found: Outcome) -> str:
        """Return the statements that make the last call and print what it gave."""
        code = self.expression(self.it, step)
        target = self.trace.player.targets.get(step.name, step.name)
        if target in ("__setitem__", "__delitem__"):  # as statements, these cannot be printed
            code = call_text(f"{self.it}.{target}", map(self.argument, step.args))
        if isinstance(found.value, ObjectView) and found.value.value is None:
            views = [
                self.listed(self.expression("result", Call(name)), seen)
                for name, seen in found.value.seen.items()
                if _error_in(seen) is None
            ]
            return f"result = {code}\nprint({', '.join(views)})  # {_comment(found)}"
        if step.gives in (0, 1) and not isinstance(found.value, Raised):
            code += f"[{1 - step.gives}]"
        return _printed(self.listed(code, found), found)


def _calls_with_used_results(steps: Sequence[AnyStep]) -> set[int]:
    """Return the index of each call whose result is an argument of a later one."""
    calls = [(at, step) for at, step in enumerate(steps) if isinstance(step, Call)]
    used = set()
    for number, (_, call) in enumerate(calls):
        for argument in (*call.args, *call.named.values()):
            if type(argument) is Result:
                used.add(calls[number - argument.back][0])
    return used


def _printed(code: str, found: Outcome) -> str:
    """Return a statement that prints an expression or its error, with the outcome as a comment."""
    if (error := _error_in(found)) is not None:
        caught = f"except {error.builtin} as error:\n    print(repr(error))"
        return f"try:\n    print({code})\n{caught}  # {_comment(found)}"
    if isinstance(found.value, str) or found.value is ITSELF:
        code = f"repr({code})"
    return f"print({code})  # {_comment(found)}"


def _error_in(found: Outcome) -> Raised | None:
    last = found.value[-1] if type(found.value) is Items and found.value else found.value
    return last if isinstance(last, Raised) else None


def _comment(found: Outcome) -> str:
    return shortened(" ".join(repr(found).splitlines()), 200)


def _with_loops(statements: list[str]) -> Iterator[str]:
    """Yield the statements, with a loop in place of each long run of equal ones."""
    for statement, run in itertools.groupby(statements):
        count = len(list(run))
        if count < _FEWEST_IN_A_LOOP:
            yield from [statement] * count
        else:
            yield f"for _ in range({count}):\n" + textwrap.indent(statement, "    ")
