"""Stand in for a Hypothesis test, through its private API: contexts, generators, decorators."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from random import Random
from types import SimpleNamespace
from typing import Any, TypeVar

from hypothesis import HealthCheck, control, core, reporting, settings
from hypothesis.control import BuildContext, _current_build_context
from hypothesis.internal import entropy
from hypothesis.internal.conjecture import providers
from hypothesis.internal.conjecture.data import ConjectureData

from morph._engine.internals import CONTEXT_OPTIONS, Tape

T = TypeVar("T")


def draw_no_arguments(test: Any) -> None:
    """For a test that draws from `current_tape`. An argument costs a sixth of a simple case."""
    getattr(test.hypothesis, "_given_kwargs", {}).clear()


def watching_global_random(draw: Callable[[Tape], T], tape: Tape) -> T:
    """Draw, with the warning that Hypothesis gives for an argument that uses `random`."""
    with control.deprecate_random_in_strategy("from one of morph's sources"):
        return draw(tape)


def test_context(*, is_final: bool = False) -> BuildContext:
    """Lets a subject call `assume`, `note` and `event` where no Hypothesis test is running."""
    data = ConjectureData(random=Random(0))
    Tape(data).allow_repeated_targets()
    return BuildContext(data, is_final=is_final, **CONTEXT_OPTIONS)


@contextmanager
def collected_notes() -> Iterator[list[object]]:
    """Give a list that fills with what is passed to `hypothesis.note`."""
    notes: list[object] = []
    with reporting.with_reporter(notes.append), test_context(is_final=True):
        yield notes


def registered_generators() -> list[Any]:
    """Return `random` itself, and each generator that was given to `register_random`."""
    own = getattr(core, "threadlocal", core)._hypothesis_global_random  # it only picks seeds
    found = []
    for reference in entropy.RANDOMS_TO_MANAGE.valuerefs():  # several times quicker than `values`
        generator = reference()
        if (
            generator is not None
            and generator is not own
            and type(generator) is not entropy.NumpyRandomWrapper
        ):
            found.append(generator)
    return found


class ExplicitExamples(list[Any]):
    """The `@example`s of a test that gets them whole, as its argument `morph_data`."""

    def append(self, example: Any) -> None:
        super().append(core.Example((), {"morph_data": example}, example.raises, example.reason))


def no_test_context() -> Any:
    """Lets a search start inside `test_context`, or inside a user's own `@given` test."""
    return _current_build_context.with_value(None)


def ignore_own_constants() -> None:
    """Hypothesis draws constants from local code, which morph is when installed editable.

    Its modules load as options need them, and must not change what a seed draws.
    """
    own = [module for name, module in sys.modules.copy().items() if name.startswith("morph.")]
    seen: set[int] = getattr(providers, "_seen_modules", set())
    seen.update(map(id, own))


def command_line_seed() -> Any:
    """The value of pytest's `--hypothesis-seed`."""
    return core.global_force_seed


def use_database(test: Any) -> None:
    """Without a key of its own, a test loses its database under `--hypothesis-seed`."""
    test._hypothesis_internal_database_key = b"morph"


def pose_as_hypothesis_test(wrapper: Any, inner: Callable[..., Any]) -> None:
    """Make Hypothesis's pytest plugin accept `@settings`, `@seed` and `@example` on `wrapper`."""
    wrapper.is_hypothesis_test = True
    wrapper.hypothesis = SimpleNamespace(inner_test=inner, _given_kwargs={})


def allow_fixtures(test: Any) -> None:
    """Stop Hypothesis's pytest plugin from refusing function-scoped fixtures."""
    current = decorations(test).settings or settings.default
    assert current is not None
    suppressed = {*current.suppress_health_check, HealthCheck.function_scoped_fixture}
    test._hypothesis_internal_use_settings = settings(current, suppress_health_check=suppressed)


def decorations(test: Any) -> SimpleNamespace:
    """What `@settings`, `@seed`, `@example` and `@reproduce_failure` left on a test."""
    return SimpleNamespace(
        settings=getattr(test, "_hypothesis_internal_use_settings", None),
        seed=getattr(test, "_hypothesis_internal_use_seed", None),
        examples=list(reversed(getattr(test, "hypothesis_explicit_examples", ()))),
        reproduce=getattr(test, "_hypothesis_internal_use_reproduce_failure", None),
    )
