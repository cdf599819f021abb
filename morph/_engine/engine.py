"""The engine: a set of options, with `check` and `holds`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import attrs

from morph._core.case import Asking, Case, Run
from morph._core.relation import Relation
from morph._core.results import Report
from morph._engine.callee import Callee
from morph._engine.decorator import decorate
from morph._engine.options import Options
from morph._engine.plan import make_plan
from morph._engine.runners import Runner
from morph._engine.search import search
from morph._engine.trial import drive

T = TypeVar("T")


@attrs.frozen(kw_only=True)
class Engine(Options):
    """Checks relations. Every option is optional.

    max_examples: how many source cases to draw. By default, what Hypothesis's settings say.
    max_calls: the most calls that one check makes, with shrinking and explaining.
    seed: makes a run repeat exactly. Saved failures are then neither read nor written.
    timeout: seconds that one call may take. Calls then run in a worker process.
    workers: how many processes to run calls in.
    executor: a `concurrent.futures.Executor`, or a Dask client, to run calls on.
    batch: the subject takes a list per argument, of up to this many items, and returns
        one output per item.
    concurrency: how many calls of an async subject may be under way at once.
    invalid: exceptions that mean invalid input. A source case that raises one is skipped.
    uncopied: arguments to pass as they are. All others are copied for each call.
    shrink_calls: how many calls shrinking one failure may make.
    survey: keep sampling after a violation, and fill `Verdict.survey`.
    seconds: search for this long, guided by the branches that each source case reaches.
    reset: the subject keeps state, and this function clears it. It runs before each trial.
    """

    def check(
        self,
        subject: Callable[..., Any],
        /,
        *relations: Relation | Sequence[Relation],
        **sources: Any,
    ) -> Report:
        """Try the relations on a subject. Each keyword gives one of its arguments a source.

        A missing source is inferred from type hints. A violation is returned, never raised.
        """
        __tracebackhide__ = True
        return search(make_plan(Callee(subject), relations, sources, self))

    def holds(
        self, /, *relations: Relation | Sequence[Relation], **sources: Any
    ) -> Callable[[Callable[..., Any]], Callable[..., None]]:
        """Decorate a test function that returns an output. It raises `Violation` on failure."""
        __tracebackhide__ = True
        return decorate(self, relations, sources)


_DEFAULT = Engine()
check = _DEFAULT.check
holds = _DEFAULT.holds


def run_cases(asker: Asking[T], subject: Callable[..., Any], engine: Engine | None = None) -> T:
    """Run the cases that a generator yields, outside a check, and return what it returns.

    The engine's options hold for each call. What a call raises is raised here.
    """
    engine = engine or _DEFAULT
    runner = Runner(Callee(subject), engine, most_calls=engine.max_calls)

    class Raising:
        def run(self, cases: list[Case]) -> list[Run]:
            runs = runner.run(cases)
            for error in filter(None, (run.error for run in runs)):
                raise error.exception or RuntimeError(str(error))
            return runs

        isolated = runner.isolated

    with runner:
        return runner.isolated(lambda: drive(asker, Raising()))
