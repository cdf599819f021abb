"""The public form of a script's steps: how a kept test writes them, and how they are read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from morph import scripts
from morph.objects._steps import KEEP, MARK, SWAP, AnyStep, Call, Control, TwinCall, as_call

_TWIN = "twin."
_CONTROLS = {"<keep>": KEEP, "<swap>": SWAP}
_LONGEST_CHAIN = 50  # calls. Python cannot compile a very long one.

Write = Callable[[object], str]


def from_public(step: object, observers: Collection[str]) -> AnyStep:
    """Return the step of an object's script that a user's step stands for."""
    if step is scripts.MARK:
        return MARK
    call = as_call(step)
    if call.name in _CONTROLS:
        return _CONTROLS[call.name]
    name = call.name.removeprefix(_TWIN)
    own = Call(name, call.args, named=call.named, observes=name in observers)
    return own if name == call.name else TwinCall(own)


def steps_code(steps: Sequence[AnyStep], write: Write) -> str:
    """Return the steps as a chain of calls if they can be one, and otherwise as a list."""
    chains = ["it"]
    for step in steps:
        if step == MARK:
            chains.append("it")
        elif isinstance(step, Call) and step.name.isidentifier() and len(steps) <= _LONGEST_CHAIN:
            named = (f"{key}={write(value)}" for key, value in step.named.items())
            chains[-1] += f".{step.name}({', '.join([*map(write, step.args), *named])})"
        else:
            return f"[{', '.join(_step_code(step, write) for step in steps)}]"
    return f"lambda it: {' | '.join(chains)}"


def _step_code(step: AnyStep, write: Write) -> str:
    if step == MARK:
        return "morph.scripts.MARK"
    if isinstance(step, Control):
        return write(scripts.step(f"<{step.name}>"))
    prefix = ""
    if isinstance(step, TwinCall):
        prefix, step = _TWIN, step.call
    if not isinstance(step, Call) or step.named:
        raise LookupError(step)
    return write(scripts.step(prefix + step.name, *step.args))
