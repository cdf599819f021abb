"""An event-driven system as a subject: a function from a script to an outcome."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, TypedDict, Unpack

from hypothesis import strategies as st

from morph import Case, Relation, Run, UsageError
from morph.events._callers import Callers, collector_paused
from morph.events._counting import Recorder, member
from morph.events._driver import Driver
from morph.events._laws import Activity, Alike, ViewWatch, spliced
from morph.events._outcome import Outcome
from morph.events._steps import Pause, checkpoint, scripts, wait
from morph.events._watch import Watch
from morph.extend import Comparator, Subject
from morph.extend.options import whole_number
from morph.extend.sources import signature_of
from morph.extend.system import seeded
from morph.extend.text import describe, name_of
from morph.extend.values import clone, close_to_reference
from morph.scripts import MARK, Law, Result, Scripted, Step, shorter, steps_of

# A run has the global generators and the standard library's clocks to itself.
_ONE_AT_A_TIME = threading.RLock()


class Options(TypedDict, total=False):
    operations: Mapping[Any, Sequence[Any]]
    view: Callable[[Any], Any]
    count: Sequence[Any]
    max_steps: int
    overlap: bool
    background: Sequence[Any]
    horizon: float
    busy: Callable[[Any], Any]
    max_events: int
    timeout: float


def asyncio(factory: Callable[..., Any], /, **options: Unpack[Options]) -> System:
    """A subject that runs an asyncio system on a virtual clock.

    factory: builds the system. It may be async, and may yield the system and then stop it.
        Its parameters become arguments of the subject. One named `seed` gets the run's seed.
    operations: maps a method's name, or a function of the system, to its arguments' strategies.
    view: a function of the system, whose result is `Outcome.state`.
    count: functions whose calls to record: paths from the system, or the functions themselves.
    max_steps: the most stimuli in a drawn script.
    overlap: whether a stimulus may arrive while an earlier one is being worked on.
    background: functions that run for ever, such as a heartbeat.
    horizon: a timer that is further off than this is not work in flight.
    busy: a function of the system. There is no checkpoint while it is true.
    max_events: how many wake-ups the system may take to reach a checkpoint.
    timeout: real seconds that one run may take.
    """
    return System("asyncio", factory, options)


def threads(
    factory: Callable[..., Any], /, *, callers: int = 1, **options: Unpack[Options]
) -> System:
    """A subject whose threads run one at a time, in a seeded order.

    callers: how many stimuli may be under way at once, each in a thread of its own.
    Other options as for `asyncio`.
    """
    return System(
        "threads", factory, options, callers=whole_number("threads", "callers", callers, 1)
    )


def simpy(
    factory: Callable[..., Any], /, *, until: float | None = None, **options: Unpack[Options]
) -> System:
    """A subject that runs a SimPy model. A parameter of the factory named `env` gets a new one.

    until: observe at this time, for a model that never rests. Other options as for `asyncio`.
    """
    return System("simpy", factory, options, until)


class System(Scripted):
    def __init__(
        self,
        runtime: str,
        factory: Any,
        options: Mapping[str, Any],
        until: float | None = None,
        callers: int = 1,
    ) -> None:
        self.callers = callers
        self._runtime, self._factory, self._until = runtime, factory, until
        self.__name__ = name_of(factory).replace("<lambda>", "system")
        self._check({**options, "factory": factory}, until)
        stimuli = options.get("operations", {})
        self._senders = self._by_name(stimuli)
        self.stimuli = {name: list(stimuli[given]) for name, given in self._senders.items()}
        self.view: Callable[[Any], Any] | None = options.get("view")
        self.counted = self._by_name(options.get("count", ()))
        self._background = list(self._by_name(options.get("background", ())))
        self._options = dict(options)
        self._epoch = float(int(time.time()))
        self._takes = dict(signature_of(factory).parameters)
        keyword = inspect.Parameter.KEYWORD_ONLY
        own = ["script", "seed", *(["env"] if runtime == "simpy" else [])]
        context = [
            taken.replace(kind=keyword, annotation=taken.empty)
            for name, taken in self._takes.items()
            if name not in own and taken.kind not in (taken.VAR_KEYWORD, taken.VAR_POSITIONAL)
        ]
        first = [inspect.Parameter(name, keyword) for name in ("script", "seed")]
        self.__signature__ = inspect.Signature([*context, *first])

    def __repr__(self) -> str:
        return f"events.{self._runtime}({self.__name__})"

    def __call__(self, script: Sequence[Step] = (), seed: int = 0, **context: Any) -> Outcome:
        script = self._read(script)
        recorder, outcomes = Recorder(), []
        driver: Any = self._driver(seed, recorder)
        if "seed" in self._takes:
            context["seed"] = seed
        if self._runtime == "simpy" and "env" in self._takes:
            context["env"], driver.env_was_given = driver.env, True
        factory = functools.partial(self._factory, **context)
        collector = collector_paused() if self.callers > 1 else contextlib.nullcontext()
        with _ONE_AT_A_TIME, seeded(seed), collector:
            driver.run(lambda: outcomes.append(self._play(driver, factory, script, recorder)))
        return outcomes[0]

    def sources(self) -> dict[str, Any]:
        most, overlap = self._options.get("max_steps", 8), self._options.get("overlap", True)
        return {"script": scripts(self.stimuli, most, overlap), "seed": st.integers(0, 2**16 - 1)}

    def prepare(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return {**inputs, "script": self._read(inputs["script"])}

    def simpler(self, run: Run) -> Iterator[Case]:
        return (run.but(script=script) for script in shorter(run["script"]))

    def matches(
        self, other: Any, by: Comparator | None, view: Callable[[Any], Any] | None
    ) -> Relation | None:
        if not isinstance(other, System):
            if isinstance(other, Subject) or "script" in signature_of(other).parameters:
                return None  # a model that takes the script
            other = System(self._runtime, other, self._options, self._until, self.callers)
        elif view is None:
            return None
        self._require_state(view)
        by = by or close_to_reference
        return Relation(
            "matches",
            follow=lambda source: Case(source.inputs, subject=other),
            expect=Alike.of("matches", view, by, list(self.counted) if view is None else ()),
            policies=[Activity(), ViewWatch(view)],
        )

    def complete(self, law: Law, relation: Relation) -> Relation:
        self._require(relation, list(law.operations.values()), ())
        self._require_state(law.view)
        return spliced(law, relation, self.stimuli, self._read)

    def _require_state(self, view: Any) -> None:
        if view is not None and self.view is None:
            raise self._misuse("no view= of its own, so a relation's view= has no state to read")

    def _require(self, relation: Relation, names: Sequence[str], calls: Sequence[str]) -> None:
        lists = (names, self.stimuli, "operations"), (calls, self.counted, "count")
        for wanted, known, option in lists:
            for name in wanted:
                if name not in known:
                    raise UsageError(
                        f"relation {relation.name!r} names {name!r}, but {self!r} has only "
                        f"{list(known)} under {option}=."
                    )

    def _read(self, script: Any) -> list[Step]:
        """Return a script's steps. `wait` and `checkpoint` are pauses, unless they are stimuli."""
        steps = []
        for step in steps_of(script):
            name = step.name if isinstance(step, Step) else None
            if isinstance(step, Pause) or name in self.stimuli:
                steps.append(step)
            elif name in ("wait", "checkpoint", MARK.name):
                steps.append(wait(*step.args) if name == "wait" else checkpoint())
            else:
                raise UsageError(
                    f"a script of {self!r} cannot hold {describe(step, 80)}. Give "
                    f"scripts.step(name, ...) with a name from {list(self.stimuli)}, "
                    "events.wait() or events.checkpoint()."
                )
            if any(isinstance(argument, Result) for argument in (*step.args, *step.named.values())):
                raise UsageError(f"{step!r} takes the result of a stimulus, which has none.")
        return steps

    def _driver(self, seed: int, recorder: Recorder) -> Driver:
        option = self._options.get
        watch = Watch(self._background, option("horizon", math.inf), option("max_events", 20_000))
        watch.calls = recorder.calls.__len__
        timeout, profile = option("timeout", 20), recorder.hear if self.counted else None
        if self._runtime == "simpy":
            try:
                from morph.events._simpy import SimpyDriver
            except ModuleNotFoundError as error:
                raise UsageError("events.simpy() needs SimPy: pip install simpy.") from error
            return SimpyDriver(watch, timeout, profile, self._until)
        from morph.events._asyncio import AsyncioDriver
        from morph.events._threads import ThreadDriver
        from morph.events._world import World

        world = World(watch, seed, self._epoch)
        world.profile = profile
        home = getattr(inspect.getmodule(self._factory), "__dict__", {})
        kind = AsyncioDriver if self._runtime == "asyncio" else ThreadDriver
        return kind(world, timeout, getattr(self._factory, "__globals__", home))

    def _play(
        self, driver: Any, factory: Any, script: Sequence[Step], recorder: Recorder
    ) -> Outcome:
        system = driver.build(factory)
        if system is None:
            raise UsageError(f"the factory {self.__name__} returned None. Return the system.")
        is_busy = self._options.get("busy")
        callers = Callers(driver.world, self.callers) if self.callers > 1 else None

        def look() -> Any:
            return self.view and _snapshot(driver, self.view, system)

        def settle(is_last: bool = False) -> None:
            if callers is not None:
                callers.finish()
            driver.settle(
                system,
                look,
                lambda: bool(is_busy and driver.call(lambda: is_busy(system))),
                is_last,
            )

        settle()
        before, started = look(), driver.now
        recorder.listen(system, self.counted)
        for step in script:
            if not isinstance(step, Pause):
                sender = self._senders[step.name]
                if isinstance(sender, str):
                    bound = member(system, sender, "stimulus")
                else:
                    bound = functools.partial(sender, system)
                stimulus = functools.partial(bound, *step.args, **step.named)
                if callers is None:
                    driver.send(stimulus)
                else:
                    callers.send(stimulus, repr(step))
                if not self._options.get("overlap", True):
                    settle()
            elif step.name == "wait":
                driver.wait(*(step.args or [None]))
            else:
                settle()
        settle(is_last=True)
        calls, took = tuple(recorder.calls), driver.now - started
        outcome = Outcome(
            look(),
            calls,
            before=before,
            time=took,
            steps=tuple(script),
            _counted=tuple(self.counted),
            **({} if callers is None else callers.record()),
        )
        driver.tear_down()
        return outcome

    def _by_name(self, functions: Any) -> dict[str, Any]:
        named = {
            function if isinstance(function, str) else name_of(function): function
            for function in functions
        }
        if len(named) < len(functions) or "<lambda>" in named:
            raise self._misuse(f"functions without distinct names in {describe(list(functions))}")
        return named

    def _misuse(self, problem: str) -> UsageError:
        return UsageError(f"{self!r} has {problem}.")

    def _check(self, options: Mapping[str, Any], until: float | None) -> None:
        for name, value in {**options, **({} if until is None else {"until": until})}.items():
            if name in ("factory", "view", "busy"):
                fits, wanted = callable(value), "a function"
            elif name in ("count", "background"):
                fits, wanted = _is_list(value, _is_function), "a list of names or functions"
            elif name == "operations":
                wanted = "a list of strategies for each method, as in {'put': [st.integers()]}"
                fits = isinstance(value, Mapping) and all(
                    _is_function(key) and _is_list(item, lambda s: isinstance(s, st.SearchStrategy))
                    for key, item in value.items()
                )
            elif name == "overlap":
                fits, wanted = isinstance(value, bool), "True or False"
            elif name in ("max_steps", "max_events"):
                fits, wanted = type(value) is int and value > 0, "a whole number above 0"
            elif name in ("horizon", "timeout") or (name == "until" and until is not None):
                fits, wanted = isinstance(value, Real) and float(value) > 0, "a time above 0"
            else:
                raise self._misuse(
                    f"no option {name!r}. The options are {', '.join(Options.__annotations__)}; "
                    "a source for a parameter of the factory goes to check() or holds()"
                )
            if not fits:
                raise self._misuse(f"{name}={describe(value, 80)}. Give {wanted}")
        if "view" not in options and not options.get("count"):
            raise self._misuse("nothing to observe. Give view=lambda system: ..., or count=[...]")


def _is_function(value: Any) -> bool:
    return isinstance(value, str) or callable(value)


def _is_list(value: Any, fits: Callable[[Any], bool]) -> bool:
    return isinstance(value, list | tuple) and all(map(fits, value))


def _snapshot(driver: Driver, view: Callable[[Any], Any], system: Any) -> Any:
    seen = driver.call(lambda: view(system))
    try:
        return clone(seen)
    except Exception as error:
        raise UsageError(
            f"the view returned {describe(seen, 80)}, which cannot be copied ({error}). "
            "Return plain data, without locks, queues or tasks."
        ) from None
