"""Python that a user can paste to see two objects differ."""

from __future__ import annotations

import itertools
import keyword
from typing import Any

from morph.exhibits import Code
from morph.extend.text import shortened
from morph.objects._outcomes import ITSELF, NEW, Items, ObjectView, Outcome, Raised
from morph.objects._playing import Trace
from morph.objects._protocols import PROTOCOLS
from morph.objects._source import Namespace
from morph.objects._starts import Given, itself
from morph.objects._steps import KEEP, SWAP, Call, Clone, TwinCall
from morph.scripts import Result


def paste(*views: tuple[Trace, int]) -> Code:
    """Each trace up to the step at its index, whose outcome is printed."""
    names = Namespace()
    for trace, last in views:  # a first pass finds the names that the user's lambdas need
        _Writer(names, trace, "a").lines(last)
    blocks = [
        _Writer(names, trace, names.unused(variable)).lines(last)
        for variable, (trace, last) in zip("ab", views, strict=False)
    ]
    text = "\n\n".join("\n".join(block) for block in (names.preamble(), *blocks) if block)
    return Code("Paste this to see it", text)


class _Writer:
    def __init__(self, names: Namespace, trace: Trace, variable: str) -> None:
        self.names = names
        self.trace = trace
        self.it = variable
        self.twin, self.old = names.unused("twin"), names.unused("old")
        self.called: list[int] = []

    def lines(self, last: int) -> list[str]:
        steps = self.trace.script.steps[: last + 1]
        calls = [at for at, step in enumerate(steps) if isinstance(step, Call)]
        needed = {
            calls[number - arg.back]
            for number, step in enumerate(steps[at] for at in calls)
            if isinstance(step, Call)
            for arg in (*step.args, *step.named.values())
            if type(arg) is Result
        }
        lines, has_old = [f"{self.it} = {self.start()}"], False
        for at, (step, found) in enumerate(zip(steps, self.trace.outcomes, strict=False)):
            if isinstance(step, Call) and found is not None:
                is_shown = at == last and not step.quiet
                lines.append(self.shown(step, found) if is_shown else self.made(at, at in needed))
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
        return [line for text, run in itertools.groupby(lines) for line in _repeated(text, [*run])]

    def start(self) -> str:
        factory = self.trace.player.factory
        arguments = [
            self.names.instance(one.value) if isinstance(one, Given) else self.names.value(one)
            for one in self.trace.script.start
        ]
        return self.applied(factory, arguments)

    def applied(self, factory: Any, arguments: list[str]) -> str:
        if factory is itself:
            return arguments[0]
        if hasattr(factory, "as_code"):
            return str(factory.as_code(self.applied, arguments))
        return self.names.call(factory, arguments)

    def cloned(self, step: Clone, found: Outcome | None, has_twin_calls: bool) -> str:
        clone = self.names.call(step.function, [self.it])
        if found is not None:
            return self.printed(clone, found)
        if not step.follows:
            return f"{self.twin} = {clone}"
        return (
            f"{self.twin}, {self.it} = {self.it}, {clone}"
            if has_twin_calls
            else f"{self.it} = {clone}"
        )

    def expression(self, owner: str, step: Call) -> str:
        def code(arg: Any) -> str:
            is_result = type(arg) is Result
            return f"result{self.called[-arg.back]}" if is_result else self.names.value(arg)

        target = self.trace.player.targets.get(step.name, step.name)
        arguments = [*map(code, step.args)]
        arguments += [f"{name}={code(arg)}" for name, arg in step.named.items()]
        if not isinstance(target, str):
            return self.names.call(target, [owner, *arguments])
        if (protocol := PROTOCOLS.get((target, len(arguments)))) is not None:
            return protocol[1].format(owner, *arguments)
        is_name = target.isidentifier() and not keyword.iskeyword(target)
        member = f"{owner}.{target}" if is_name else f"getattr({owner}, {target!r})"
        is_attribute = step.name in self.trace.attributes and not arguments
        return member if is_attribute else f"{member}({', '.join(arguments)})"

    def made(self, at: int, is_needed: bool) -> str:
        step, found = self.trace.script.steps[at], self.trace.outcomes[at]
        assert isinstance(step, Call) and found is not None
        code = self.expression(self.it, step)
        if found.value is NEW:
            code = f"{self.it} = {code}"
        elif step.gives in (0, 1) and not isinstance(found.value, Raised):
            code = f"{self.it}, _ = {code}" if step.gives == 0 else f"_, {self.it} = {code}"
        elif type(found.value) is Items and not is_needed:
            code = self.listed(code, found.value)
        return self.guarded(f"result{at} = {code}" if is_needed else code, found)

    def listed(self, code: str, items: Items) -> str:
        if len(items) < 1000:
            return f"list({code})"
        self.names.need("from itertools import islice")
        return f"list(islice({code}, {len(items)}))"

    def guarded(self, code: str, found: Outcome) -> str:
        if (error := _error_in(found)) is None:
            return code
        self.names.need("from contextlib import suppress")
        return f"with suppress({error.builtin}):\n    {code}"

    def shown(self, step: Call, found: Outcome) -> str:
        code = self.expression(self.it, step)
        target = self.trace.player.targets.get(step.name, step.name)
        if target in ("__setitem__", "__delitem__"):  # as statements, these cannot be printed
            code = f"{self.it}.{target}({', '.join(map(self.names.value, step.args))})"
        if type(found.value) is Items:
            code = self.listed(code, found.value)
        elif isinstance(found.value, ObjectView) and found.value.value is None:
            views = [
                self.listed(view, seen.value) if type(seen.value) is Items else view
                for name, seen in found.value.seen.items()
                if _error_in(seen) is None and (view := self.expression("result", Call(name)))
            ]
            return f"result = {code}\nprint({', '.join(views)})  # {_comment(found)}"
        elif step.gives in (0, 1) and not isinstance(found.value, Raised):
            code += "[1]" if step.gives == 0 else "[0]"
        return self.printed(code, found)

    def printed(self, code: str, found: Outcome) -> str:
        if (error := _error_in(found)) is not None:
            caught = f"except {error.builtin} as error:\n    print(repr(error))"
            return f"try:\n    print({code})\n{caught}  # {_comment(found)}"
        is_text = isinstance(found.value, str) or found.value is ITSELF
        return f"print({f'repr({code})' if is_text else code})  # {_comment(found)}"


def _error_in(found: Outcome) -> Raised | None:
    last = found.value[-1] if type(found.value) is Items and found.value else found.value
    return last if isinstance(last, Raised) else None


def _comment(found: Outcome) -> str:
    return shortened(" ".join(repr(found).splitlines()), 200)


def _repeated(text: str, run: list[str]) -> list[str]:
    if len(run) < 4:
        return run
    return [f"for _ in range({len(run)}):", *(f"    {line}" for line in text.splitlines())]
