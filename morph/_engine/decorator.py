"""Turn a function that returns an output into a test."""

from __future__ import annotations

import functools
import inspect
import os
import sys
import unittest
from collections.abc import Callable, Mapping, Sequence
from random import Random
from types import FunctionType, TracebackType
from typing import Any

import hypothesis

from morph._base.annotations import signature_of
from morph._base.errors import UsageError, Violation
from morph._core.policy import is_statistical, watch_arguments
from morph._core.relation import Relation
from morph._core.results import Status, Trial
from morph._core.subject import Subject
from morph._engine import harness, internals
from morph._engine.callee import Callee
from morph._engine.explore import plain_test
from morph._engine.host import Host, host_of, inner_test_for
from morph._engine.ledger import Job, Ledger
from morph._engine.options import Options
from morph._engine.plan import Plan, checked_relations, make_plan
from morph._engine.runners import Runner
from morph._engine.search import search
from morph._engine.shrink import redraw
from morph._engine.sources import Each, Pins, check_sources

__unittest = True  # hides this module's frames from unittest's tracebacks

_TRIALS_FOR_A_SCALE = 50

Decorator = Callable[[Callable[..., Any]], Callable[..., None]]


def decorate(options: Options, relations: Sequence[Any], sources: Mapping[str, Any]) -> Decorator:
    __tracebackhide__ = True
    declared = checked_relations(relations)

    def decorator(function: Callable[..., Any]) -> Callable[..., None]:
        __tracebackhide__ = True
        own = Callee(function)
        if isinstance(function, type) or hypothesis.is_hypothesis_test(function):
            raise UsageError(
                f"@holds goes once on a plain test function, but {own.name} is a class or already "
                "has @given or @holds. Give one @holds all the relations and sources."
            )
        if any(map(_passes_a_mock, getattr(function, "patchings", ()))):
            raise UsageError(f"put @mock.patch above @holds on {own.name}, and not below it.")
        builds_subject = _builds_subject(own, declared, sources)
        if not builds_subject:
            check_sources(own, sources)
        signature = _without(function, sources)
        inner_test = inner_test_for(function)

        @functools.wraps(function)
        def test(*args: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            given = _bound(signature, args, kwargs)
            host = host_of(test.hypothesis.inner_test, inner_test, given.get("self"))  # type: ignore[attr-defined]
            subject = Callee(function, given, host)
            if builds_subject:
                subject = _built_by(subject)
            found = harness.decorations(test)
            if found.reproduce is not None:
                raise UsageError("@reproduce_failure does not work with @holds. Use @example.")
            if any(example.raises for example in found.examples):
                raise UsageError(
                    "@example(...).xfail() does not work with @holds. Use known_failure."
                )
            plan = make_plan(
                subject,
                declared,
                sources,
                options,
                base=found.settings,
                seed=found.seed,
                examples=[_pins(example, subject, sources) for example in found.examples],
                key=os.environ.get("PYTEST_CURRENT_TEST", ""),  # tells parametrized tests apart
            )
            has_sources = plan.examples or plan.sources.data_sets
            if not has_sources and set(plan.settings.phases) <= {hypothesis.Phase.explicit}:
                raise unittest.SkipTest("only explicit examples are to run, and there are none")
            try:
                search(plan).raise_if_failed()
            except Violation as violation:
                raise violation.with_traceback(_traceback_at(function)) from None
            finally:
                subject.host = Host()  # a later replay cannot use the ended test's loop

        test.__signature__ = signature  # type: ignore[attr-defined]
        test.is_morph_test = True  # type: ignore[attr-defined]
        harness.pose_as_hypothesis_test(test, inner_test)
        return test

    return decorator


def as_given(relation: Relation, /, **sources: Any) -> Decorator:
    """Like `holds` for one relation, but the result is a plain `@given` test.

    That keeps other Hypothesis back ends usable. It has no engine options and no data sets.
    """
    (relation,) = checked_relations([relation])
    has_data_set = any(isinstance(source, Each) for source in sources.values())
    if has_data_set or is_statistical(relation.policies):
        raise UsageError("as_given() takes no data set or statistical relation. Use morph.holds.")

    def decorator(function: Callable[..., Any]) -> Callable[..., None]:
        check_sources(Callee(function), sources)
        signature = _without(function, sources)
        base = hypothesis.settings(backend="hypothesis")

        @functools.wraps(function)
        def test(*args: Any, morph_data: Any, **kwargs: Any) -> None:
            __tracebackhide__ = True
            subject = Callee(function, _bound(signature, args, kwargs))
            plan = make_plan(subject, [relation], sources, Options(seed=0), base=base)
            ledger = Ledger(plan.examiner(plan.relations[0]), plan.seed)
            pins: list[Pins] = [{}] * relation.sources
            if not isinstance(morph_data, internals.Tape):  # it is an @example
                pins[0] = _pins(morph_data, subject, sources)
                morph_data = internals.Splicer(Random(0))
            job: Job = redraw(plan, ledger, pins, morph_data)
            watches = watch_arguments(plan.relations)
            with Runner(subject, plan.options, watches_arguments=watches) as runner:
                trial = _without_doubt(plan, job, runner)
            ledger.add(job, trial)
            ledger.settle()
            # A trial that says nothing is rejected, so that Hypothesis fails if all are such.
            hypothesis.assume(ledger.verdict().status is not Status.vacuous)
            if not trial.holds:
                raise Violation(repr(trial))

        data = inspect.Parameter("morph_data", inspect.Parameter.KEYWORD_ONLY)
        parameters = sorted(
            [*signature.parameters.values(), data], key=lambda parameter: parameter.kind
        )
        test.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        # Or an older Hypothesis looks for a lambda in the source of `test`.
        test.__name__ = test.__name__.replace("<lambda>", "subject")
        return plain_test(test)  # type: ignore[no-any-return]

    return decorator


def _without_doubt(plan: Plan, job: Job, runner: Runner) -> Trial:
    """Run a trial. If it has a small difference, other trials show the scale of the outputs.

    They are the same each time, since Hypothesis wants one verdict for one example.
    """
    examiner, trial = job.ledger.examiner, job.run(runner)
    doubts = examiner.doubts.get(trial)
    if not doubts or trial.status is not Status.held:
        return trial
    draw = functools.partial(redraw, plan, job.ledger, [{}] * len(job.sources))
    random = Random(0)
    for _ in range(_TRIALS_FOR_A_SCALE):
        if (other := internals.draw_apart(draw, random)) is not None:
            other.run(runner)
        if examiner.scales.explains_all(doubts):
            return trial
    examiner.scales.is_settled = True
    return job.run(runner)


def _passes_a_mock(patch: Any) -> bool:
    return patch.new is sys.modules[type(patch).__module__].DEFAULT


def _traceback_at(function: Any) -> TracebackType | None:
    """One frame at the test's own definition, since morph's frames are all hidden."""
    own = getattr(inspect.unwrap(function), "__code__", None)
    if own is None:
        return None
    code = (lambda: sys._getframe()).__code__.replace(
        co_filename=own.co_filename, co_name=own.co_name, co_firstlineno=own.co_firstlineno
    )
    return TracebackType(None, FunctionType(code, {"sys": sys})(), -1, own.co_firstlineno)


def _without(function: Callable[..., Any], sources: Mapping[str, Any]) -> inspect.Signature:
    """The signature that is left for the test runner to fill."""
    parameters = signature_of(function).parameters
    return inspect.Signature(
        [parameter for name, parameter in parameters.items() if name not in sources]
    )


def _bound(signature: inspect.Signature, args: Any, kwargs: Any) -> dict[str, Any]:
    given = dict(signature.bind_partial(*args, **kwargs).arguments)
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            given |= given.pop(name, {})
    return given


def _builds_subject(test: Callee, relations: list[Relation], sources: Mapping[str, Any]) -> bool:
    """Whether a test function returns the subject, and is not the subject itself."""
    if sources.keys() & test.parameters.keys():
        return False
    if not sources or "script" in sources or not test.parameters.keys() - {"self"}:
        return True
    return any(policy.needs_subject for relation in relations for policy in relation.policies)


def _built_by(test: Callee) -> Callee:
    positional, named = test.arguments({})
    built = None if test.missing(()) else test.function(*positional, **named)
    if not isinstance(built, Subject):
        raise UsageError(
            f"{test} has no source to vary. Give one, as in @holds(relation, x=st.integers()), "
            "or return a subject that brings its own, such as an Interface or an App."
        )
    return Callee(built, host=test.host)


def _pins(example: Any, subject: Callee, sources: Mapping[str, Any]) -> Pins:
    names = [name for name in subject.parameters if name in sources or not sources]
    pins = dict(zip(reversed(names), reversed(example.args), strict=False))
    pins |= example.kwargs
    data_sets = {name for name, source in sources.items() if isinstance(source, Each)}
    if len(example.args) > len(names) or subject.unknown(pins) or data_sets - pins.keys():
        raise UsageError(
            f"@example pins {list(example.kwargs) or list(example.args)}, "
            f"but the sources of {subject} are {names}."
        )
    return pins
