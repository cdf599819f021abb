"""The program that `derive` starts. It sends each claim as soon as it is proved.

A claim must pass two tests: no sample refutes it, and sympy proves it. sympy can loop for
ever, so each attempt has a budget of CPU time, and the whole process an alarm that kills it.
"""

from __future__ import annotations

import contextlib
import functools
import pickle
import signal
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import cloudpickle
import sympy

from morph.extend.system import Channel
from morph.symbolic import _candidates
from morph.symbolic._claims import Invariance, Reference
from morph.symbolic._monotonicity import monotonicity
from morph.symbolic._samples import Samples

T = TypeVar("T")

_ATTEMPTS_IN_A_TIMEOUT = 10
_HAS_TIMERS = hasattr(signal, "setitimer")

_QUICK: list[Callable[[Any], Any]] = [
    lambda e: e,
    lambda e: e.replace(lambda part: part.is_Add, sympy.factor_terms),
    sympy.expand,
]
_THOROUGH: list[Callable[[Any], Any]] = [
    lambda e: sympy.cancel(sympy.expand(e.rewrite(sympy.exp))),
    lambda e: sympy.expand(e.rewrite(sympy.asin).rewrite(sympy.gamma).rewrite(sympy.erf)),
    lambda e: sympy.expand(sympy.factor(e, deep=True)),
    sympy.simplify,
]


class _OutOfTime(BaseException):
    """Not an `Exception`, which sympy catches in many places."""


def main(channel: Channel) -> None:
    timeout = channel.receive()
    if _HAS_TIMERS:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.signal(signal.SIGVTALRM, _interrupt)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGALRM, signal.SIGVTALRM})
        signal.setitimer(signal.ITIMER_REAL, timeout)
    with contextlib.suppress(RecursionError):
        prover = _Prover(pickle.loads(channel.receive_bytes()), timeout / _ATTEMPTS_IN_A_TIMEOUT)
        for message in prover.messages():
            channel.send_bytes(cloudpickle.dumps(message))


def _interrupt(*_: object) -> None:
    raise _OutOfTime


class _Prover:
    def __init__(self, expression: Any, budget: float) -> None:
        self.budget = budget
        if expression.has(sympy.Sum, sympy.Product, sympy.Integral, sympy.Derivative):
            expression = self.attempt(expression.doit) or expression
        self.written = expression
        # Arguments are real, and 0.1 means a tenth.
        exact = {n: sympy.Rational(repr(float(n))) for n in expression.atoms(sympy.Float)}
        real = {
            symbol: sympy.Symbol(symbol.name, **{**symbol.assumptions0, "real": True})
            for symbol in expression.free_symbols
        }
        self.symbols = sorted(real.values(), key=str)
        self.expression = expression.xreplace(exact | real)
        self.samples = Samples(expression, self.symbols)

    def attempt(self, work: Callable[..., T], *arguments: Any) -> T | None:
        """The result, or `None` if the work fails or runs over its budget."""
        try:
            try:
                if _HAS_TIMERS:
                    signal.setitimer(signal.ITIMER_VIRTUAL, self.budget, 0.05)
                return work(*arguments)
            finally:
                if _HAS_TIMERS:
                    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except (Exception, _OutOfTime):
            return None

    def messages(self) -> Iterator[Any]:
        self.attempt(self.samples.evaluate)
        if not self.samples.values:
            return
        yield Reference(self.written, self.samples.usual_size())
        # Quick proofs go first, so that a slow one cannot use up their time.
        unproved = []
        for family in _candidates.families(self.expression, self.symbols, self.samples):
            claim = self.attempt(self._first_plausible, family)
            if claim is not None and self.attempt(self._is_proved, claim, _QUICK):
                yield claim
            elif claim is not None:
                unproved.append(claim)
        for symbol in self.symbols:
            if found := self.attempt(monotonicity, self.expression, symbol, self.samples):
                yield found
        for claim in unproved:
            attempts = [functools.partial(self._is_proved, claim, [way]) for way in _THOROUGH]
            if any(map(self.attempt, [*attempts, functools.partial(self._holds_by_cases, claim)])):
                yield claim

    def _first_plausible(self, family: Iterator[Invariance]) -> Invariance | None:
        return next(filter(self.samples.bear_out, family), None)

    def _difference(self, claim: Invariance) -> Any:
        changes = {s: claim.changes[s.name] for s in self.symbols if s.name in claim.changes}
        difference = self.expression.subs(changes, simultaneous=True)
        difference -= claim.scale * self.expression + claim.offset
        # One turn gives any number of them, by induction.
        return difference.subs(_candidates.TURNS_SYMBOL, 1)

    def _is_proved(self, claim: Invariance, ways: list[Callable[[Any], Any]]) -> bool:
        difference = self._difference(claim)
        return any(way(difference) == 0 for way in ways)

    def _holds_by_cases(self, claim: Invariance) -> bool:
        """Prove it for each sign of each symbol, which settles most Abs and Piecewise."""
        cases = [self._difference(claim)]
        for symbol in self.symbols:
            size = sympy.Dummy(positive=True)
            signs = [size] if symbol.is_positive else [size, -size, sympy.S.Zero]
            cases = [case.subs(symbol, value) for case in cases for value in signs]
        # NaN is a point where the expression has no value.
        return all(case is sympy.nan or sympy.simplify(case) == 0 for case in cases)
