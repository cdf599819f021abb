"""`derive`: run the prover in a process that can be killed, and make relations of its claims."""

from __future__ import annotations

import itertools
import pickle
import time
from typing import Any

from morph import Relation, UsageError
from morph.extend.options import seconds
from morph.extend.system import Child, Died, TimedOut
from morph.extend.text import describe, shortened
from morph.symbolic._claims import Invariance
from morph.symbolic._derived import Target, invariant, monotonic
from morph.symbolic._numbers import Slack

_MOST_NODES = 2000
_STARTUP = 30  # seconds for Python and sympy to load, on a busy machine
_LONGEST = 86_400


def derive(
    expression: Any, *, timeout: float = 10, rel: float | None = None, abs: float | None = None
) -> list[Relation]:
    """The relations that sympy can prove of an expression, over arguments named as its symbols.

    timeout: seconds for proving. What is not proved by then is left out.
    rel, abs: slack on top of rounding, for a subject that only approximates the expression.

    The allowance covers the input's rounding and 4 epsilons for each operation, so a plain
    transcription passes even where it cancels. A transcendental function adds 32 epsilons of the
    formula's usual size (at most 1). Each output adds 1,024 epsilons, which is 2.3e-13 for a
    double. `numpy.float32` inputs or outputs set a coarser epsilon.
    """
    import sympy

    slack = Slack(rel, abs)
    seconds("derive", "timeout", timeout)
    if isinstance(expression, sympy.Lambda):
        expression = expression.expr
    if not isinstance(expression, sympy.Expr) or expression.is_Matrix:
        is_equation = isinstance(expression, sympy.Rel)
        raise UsageError(
            f"derive() takes a scalar sympy expression, such as sympy.sin(x), not "
            f"{describe(expression, 80)}.{' Give an equation to identity().' * is_equation}"
        )
    if _is_too_large(expression) or not (symbols := _symbols(expression)):
        return []
    messages = _prove(expression, min(float(timeout), _LONGEST))
    if not messages:
        return []
    reference, *claims = messages
    target = Target(reference, symbols, slack)
    return [
        invariant(target, claim) if isinstance(claim, Invariance) else monotonic(target, claim)
        for claim in claims
    ]


def _is_too_large(expression: Any) -> bool:
    """Counts no further than the limit, since shared parts can make a tree astronomical."""
    waiting = [expression]
    for _ in itertools.repeat(None, _MOST_NODES):
        waiting += waiting.pop().args
        if not waiting:
            return False
    return True


def _symbols(expression: Any) -> dict[str, Any]:
    from sympy.core.function import AppliedUndef

    if unknown := expression.atoms(AppliedUndef):
        raise UsageError(
            f"derive() needs a formula, but {min(map(str, unknown))} is undefined. "
            "Give an equation about an unknown function to identity()."
        )
    symbols: dict[str, Any] = {}
    for symbol in sorted(expression.free_symbols, key=str):
        if not symbol.is_Symbol or symbol.is_real is False:
            raise UsageError(f"derive() varies real numbers, and {symbol} cannot be one.")
        if symbols.setdefault(symbol.name, symbol) != symbol:
            raise UsageError(
                f"two symbols with different assumptions are both named {symbol.name!r}. "
                "Create the symbol once."
            )
    return symbols


def _prove(expression: Any, timeout: float) -> list[Any]:
    """Return all that the prover said before it ended, or was ended."""
    import cloudpickle

    try:
        request = cloudpickle.dumps(expression)
    except RecursionError:
        return []
    except Exception as error:
        raise UsageError(f"derive() cannot send the expression to its prover: {error}") from None
    messages = []
    deadline = time.monotonic() + timeout + _STARTUP
    with Child.spawn("morph.symbolic._prover:main", quiet=True) as prover:
        prover.send(timeout)
        prover.send_bytes(request)
        try:
            while True:
                messages.append(pickle.loads(prover.receive_bytes(deadline - time.monotonic())))
        except (Died, TimedOut) as ending:
            if isinstance(ending, Died) and (prover.exit_code or 0) > 0:
                cause = shortened(ending.output, 1500)
                raise UsageError(f"derive() could not run its prover:\n{cause}") from None
    return messages
