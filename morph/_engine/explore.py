"""Run Hypothesis. This is the only caller of `given`."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity, settings
from hypothesis import strategies as st
from hypothesis.database import ExampleDatabase
from hypothesis.errors import Flaky, Unsatisfiable, UnsatisfiedAssumption

from morph._engine import harness, internals
from morph._engine.internals import Choices, Tape
from morph._values.kinds import is_a

T = TypeVar("T")

_WATCHED_DRAWS = 10  # a strategy that uses `random` is found out early


class Enough(BaseException):
    """Ends an exploration at once."""


class Interesting(Exception):
    """Tells Hypothesis to shrink this case."""


class _Start(ExampleDatabase):
    """A database that offers one case to start from, and stores nothing."""

    def __init__(self, choices: Choices) -> None:
        super().__init__()
        # Hypothesis takes an exact match for already shrunk, so add a choice that is never read.
        self._blobs = [internals.to_bytes((*choices, False))]

    def fetch(self, key: bytes) -> Iterable[bytes]:
        blobs, self._blobs = self._blobs, []
        return blobs

    def save(self, key: bytes, value: bytes) -> None:
        pass

    def delete(self, key: bytes, value: bytes) -> None:
        pass


def explore(
    draw: Callable[[Tape], T],
    body: Callable[[T], None],
    base: settings,
    *,
    seed: int,
    examples: int,
    phases: Iterable[Phase],
    start: Choices | None = None,
) -> None:
    """Call `body` on each value that Hypothesis gets from `draw`, beginning with `start`."""
    escaped: list[BaseException] = []
    numbers = itertools.count()

    def test(**_: None) -> None:
        tape = internals.current_tape()
        tape.allow_repeated_targets()
        try:
            is_watched = next(numbers) < _WATCHED_DRAWS
            body(harness.watching_global_random(draw, tape) if is_watched else draw(tape))
        except (Interesting, UnsatisfiedAssumption):
            raise
        except BaseException as error:  # not a finding, so keep Hypothesis from shrinking it
            # Hypothesis takes pytest's outcomes for failures, though they are no `Exception`.
            if not isinstance(error, Exception | BaseExceptionGroup) and not is_outcome(error):
                raise
            escaped.append(error)
            raise Enough from None

    options = settings(
        base,
        max_examples=examples,
        phases=[*phases] if start is None else [Phase.reuse, *phases],
        database=None if start is None else _Start(start),
        derandomize=False,
        deadline=None,
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    # `body` keeps what it sees, and a wrong value that varies between calls is still wrong.
    with harness.no_test_context(), suppress(Enough, Interesting, Unsatisfiable, Flaky):
        wrapped = options(hypothesis.seed(seed)(hypothesis.given(unused=st.none())(test)))
        harness.draw_no_arguments(wrapped)
        harness.use_database(wrapped)
        wrapped()
    if escaped:
        raise escaped[0]


def is_outcome(error: BaseException) -> bool:
    """Return whether this comes from pytest's `skip`, `xfail` or `fail`."""
    return is_a(error, "_pytest.outcomes", "OutcomeException")


def plain_test(body: Callable[..., None]) -> Any:
    """`body` as an ordinary Hypothesis test, which hands it a tape or an example."""
    examples = harness.ExplicitExamples()
    for example in vars(body).pop("hypothesis_explicit_examples", ()):
        examples.append(example)
    test: Any = hypothesis.given(morph_data=internals.Drawing(lambda tape: tape))(body)
    test.hypothesis_explicit_examples = examples
    return test


@contextmanager
def restored_generators() -> Iterator[None]:
    """For `reseed` outside `explore`, where Hypothesis does not put the global state back."""
    numpy_random = sys.modules.get("numpy.random")
    numpy_state = numpy_random and numpy_random.get_state()
    states = [(generator, generator.getstate()) for generator in harness.registered_generators()]
    torch_generator = _torch_generator()
    torch_state = torch_generator and torch_generator.get_state()
    try:
        yield
    finally:
        if torch_generator is not None:
            torch_generator.set_state(torch_state)
        for generator, state in states:
            generator.setstate(state)
        if numpy_random is not None:
            numpy_random.set_state(numpy_state)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global random generators, and put their state back afterwards."""
    with restored_generators():
        reseed(seed % 2**32)
        yield


def reseed(entropy: int) -> None:
    """Hypothesis resets the global generators alike for every case. Give each case its own."""
    for generator in harness.registered_generators():
        generator.seed(entropy)
    if (numpy_random := sys.modules.get("numpy.random")) is not None:
        numpy_random.seed(entropy)
    if (torch_generator := _torch_generator()) is not None:
        torch_generator.manual_seed(entropy)


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)
