"""Record the choices behind a value and draw it again, through Hypothesis's private API.

So one relation's failure can be shrunk and saved apart from the others'.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, TypeVar

from hypothesis import control
from hypothesis.control import BuildContext
from hypothesis.database import choices_from_bytes, choices_to_bytes
from hypothesis.errors import StopTest, UnsatisfiedAssumption
from hypothesis.internal import observability
from hypothesis.internal.conjecture.choice import choice_permitted
from hypothesis.internal.conjecture.data import ConjectureData, Status
from hypothesis.internal.escalation import InterestingOrigin
from hypothesis.strategies import DataObject, SearchStrategy

from morph._base.errors import UsageError
from morph._values.kinds import ATOMS, is_a

T = TypeVar("T")
Choices = tuple[Any, ...]

_NEARLY_ALWAYS = 0.999
_NEVER_BY_CHANCE = 2.0**-40
CONTEXT_OPTIONS: dict[str, Any] = (
    {"wrapped_test": lambda: None}
    if "wrapped_test" in inspect.signature(BuildContext).parameters
    else {}
)


class _Seeded(Random):
    """Stands in for `st.randoms()`, whose values work only while their test case runs."""

    def __init__(self, start: int = 0) -> None:
        super().__init__(start)
        self.start = start

    def __reduce__(self) -> tuple[Any, ...]:
        return _Seeded, (self.start,), self.getstate()

    def __repr__(self) -> str:
        return f"random.Random({self.start})"


class _Highest(dict[str, float]):
    """Keeps the highest score of each `target`, which Hypothesis takes only once per test case."""

    def __contains__(self, label: object) -> bool:
        return False

    def __setitem__(self, label: str, score: float) -> None:
        super().__setitem__(label, max(score, self.get(label, score)))


class Tape:
    """Draws from strategies, and remembers the choices that it made."""

    def __init__(self, data: ConjectureData) -> None:
        self._data = data
        self._cut = 0

    def draw(self, strategy: SearchStrategy[Any]) -> Any:
        value = self._data.draw(strategy)
        if type(value) in ATOMS:
            return value
        if is_a(value, "hypothesis.strategies._internal.random", "HypothesisRandom"):
            return _Seeded(value.getrandbits(32))
        if isinstance(value, DataObject):
            raise UsageError(
                "st.data() cannot be replayed. Use a function that returns a strategy: "
                "y=lambda x: st.integers(0, x) for a source, or draw={...} in a relation."
            )
        return value

    def is_kept(self) -> bool:
        """Draw a flag that is nearly always true, and shrinks to false."""
        return self._data.draw_boolean(_NEARLY_ALWAYS)

    def goes_on(self) -> bool:
        """Draw a flag that only a guided search makes true. See `is_open_end`."""
        return self._data.draw_boolean(_NEVER_BY_CHANCE)

    def up_to(self, most: int) -> int:
        """Draw a number that is nearly always `most`, and shrinks towards 0."""
        return self._data.draw_integer(0, most, weights={most: _NEARLY_ALWAYS})

    def cut(self) -> Choices:
        """The choices made since the last cut."""
        choices = self._data.choices
        start, self._cut = self._cut, len(choices)
        return choices[start:]

    def allow_repeated_targets(self) -> None:
        self._data.target_observations = _Highest()

    def has_reports(self) -> bool:
        """Return whether the test case has called `event` or `target`."""
        # Hypothesis's own events are about retries and filters.
        own = (
            event
            for event in self._data.events
            if not str(event).startswith(("Retried", "invalid"))
        )
        return bool(self._data.target_observations) or any(own)

    def is_observed(self) -> bool:
        """Return whether someone listens to Hypothesis's observation of this test case."""
        if hasattr(self._data, "observability"):
            return bool(self._data.observability)
        listeners = vars(observability).get("observability_enabled")
        return bool(listeners() if listeners else vars(observability)["TESTCASE_CALLBACKS"])

    def record(self, arguments: dict[str, Any], failure: Exception | None) -> None:
        """Say what Hypothesis's observers should be told of this test case."""
        data: Any = self._data
        data._observability_args = arguments
        if failure is not None:
            origin = InterestingOrigin.from_exception(failure)
            data.status, data.interesting_origin = Status.INTERESTING, origin

    @property
    def shared(self) -> dict[Any, Any]:
        """What `st.shared` has drawn so far."""
        return self._data._shared_strategy_draws


class Splicer(Tape):
    """A tape on which each value starts from choices of its own, and goes on at random.

    So a change to one argument's choices does not shift those of the next. `flat` gives the
    choices of all values in a row.
    """

    def __init__(
        self, random: Random, prefixes: Sequence[Choices] = (), *, flat: Choices = ()
    ) -> None:
        self._random, self._prefixes, self._flat = random, iter(prefixes), flat
        self._shared: dict[Any, Any] = {}
        self._uncut: list[Any] = []
        self.pieces: list[Sequence[Any]] = []

    def attempt(self, draw: Callable[[Tape], T]) -> T | None:
        """Call `draw` on this tape. `None` if a filter gave up."""
        try:
            return draw(self)
        except (StopTest, UnsatisfiedAssumption):
            return None

    def draw(self, strategy: SearchStrategy[Any]) -> Any:
        data = ConjectureData(random=self._random, prefix=next(self._prefixes, self._flat))
        data._shared_strategy_draws = self._shared
        with BuildContext(data, **CONTEXT_OPTIONS):
            value = Tape(data).draw(strategy)
        self.pieces.append(data.nodes)
        self._uncut += data.choices
        self._flat = self._flat[len(data.nodes) :]
        return value

    def cut(self) -> Choices:
        choices, self._uncut = tuple(self._uncut), []
        return choices

    @property
    def shared(self) -> dict[Any, Any]:
        return self._shared


def is_open_end(node: Any) -> bool:
    """Return whether this choice is a `Tape.goes_on` that ended a value."""
    return node.value is False and node.constraints.get("p") == _NEVER_BY_CHANCE


def permits(node: Any, value: Any) -> bool:
    return choice_permitted(value, node.constraints)


def limits_of(node: Any) -> tuple[float, float]:
    """Return the least and the largest number that a choice allows."""
    low, high = node.constraints["min_value"], node.constraints["max_value"]
    return -math.inf if low is None else low, math.inf if high is None else high


def drawn_anew(node: Any, random: Random) -> Any:
    return getattr(ConjectureData(random=random), f"draw_{node.type}")(**node.constraints)


class Drawing(SearchStrategy[T]):
    """The strategy of what `draw` makes of a tape. It costs less per case than `st.data()`."""

    def __init__(self, draw: Callable[[Tape], T]) -> None:
        super().__init__()
        self._draw = draw

    def do_draw(self, data: ConjectureData) -> T:
        return self._draw(Tape(data))

    def __repr__(self) -> str:
        return "morph's sources"


def draw_apart(
    draw: Callable[[Tape], T], source: Random | Choices, shared: dict[Any, Any] | None = None
) -> T | None:
    """Call `draw` on a tape of its own, random or recorded. `None` if a filter gave up.

    What is drawn there cannot disturb the sequence of sources, or another relation's draws.
    """
    is_random = isinstance(source, Random)
    data = ConjectureData(random=source) if is_random else ConjectureData.for_choices(source)  # type: ignore[arg-type]
    if shared:
        data._shared_strategy_draws.update(shared)
    try:
        with BuildContext(data, **CONTEXT_OPTIONS):
            return draw(Tape(data))
    except (StopTest, UnsatisfiedAssumption):
        return None


def recording(
    strategies: Sequence[SearchStrategy[Any]], build: Callable[[list[Any], Choices], T]
) -> SearchStrategy[T]:
    """Return the strategy of `build(values, choices)`. `values_from` replays the choices."""

    def draw(tape: Tape) -> T:
        tape.cut()
        values = [tape.draw(strategy) for strategy in strategies]
        return build(values, tape.cut())

    return Drawing(draw)


def values_from(
    strategies: Sequence[SearchStrategy[Any]], source: Random | Choices
) -> list[Any] | None:
    """Draw a value of each strategy, at random or as recorded. `None` if a filter gave up."""
    return draw_apart(lambda tape: [tape.draw(strategy) for strategy in strategies], source)


def current_tape() -> Tape:
    """The tape of the test case that Hypothesis is running."""
    return Tape(control.current_build_context().data)


def to_bytes(choices: Choices) -> bytes:
    return choices_to_bytes(choices)


def from_bytes(blob: bytes) -> Choices | None:
    return choices_from_bytes(blob)
