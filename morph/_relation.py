"""A metamorphic relation, as one value."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import attrs
from hypothesis.strategies import SearchStrategy

from morph import comparators
from morph._case import Case, Run
from morph._comparison import HOLDS, Comparator, Comparison, as_comparison
from morph._errors import UsageError
from morph._values.describe import describe, name_of

if TYPE_CHECKING:
    from morph._results import Trial


@attrs.frozen(repr=False)
class Same:
    by: Comparator

    @property
    def is_pure(self) -> bool:
        """Whether it runs no code of the user's, which might change an output."""
        return getattr(self.by, "is_pure", False)

    def __call__(self, first: Run, /, *others: Run) -> Comparison:
        worst = HOLDS
        for number, other in enumerate(others, start=2):
            result = as_comparison(self.by(first.output, other.output), "the comparator")
            if not result.holds and len(others) > 1:
                text = f"run 1 against run {number}: {result.explanation}"
                return attrs.evolve(result, explanation=text)
            if not result.holds or (result.residual or 0) >= (worst.residual or 0):
                worst = result
        return worst

    def __repr__(self) -> str:
        return f"same({self.by!r})"


def same(by: Comparator | None = None) -> Callable[..., Comparison]:
    """An `expect` under which every output matches the first, by `close()` by default."""
    return Same(comparators._checked(by, "same", comparators.close()))


@attrs.frozen
class Setting:
    """What a relation may need to know of the check that it is part of."""

    subject: Callable[..., Any]
    arguments: Sequence[str]
    relations: Sequence[Relation]
    max_examples: int
    seed: int
    # Gives the engine's `Examiner` of another relation on this subject.
    examiner: Callable[[Relation], Any]


class Tally(Protocol):
    """Sees each checked trial of one search, and has the last word on it."""

    def add(self, trial: Trial) -> None: ...

    def conclude(self) -> Comparison:
        """Becomes `Verdict.summary`, and a false one is a violation. May raise `Skip`."""


@attrs.frozen(kw_only=True)
class Hooks:
    """How morph's own domains extend a relation. Not public."""

    # Returns the relation to run, once the subject is known.
    bind: Callable[[Relation, Setting], Relation] | None = None
    tally: Callable[[], Tally] | None = None
    # Sees a trial whose follow-up was violated or crashed, and may raise `Skip` to set it aside.
    # It yields cases and is sent their runs, errors included. No trial shows those runs.
    excuse: Callable[[Relation, Trial], Generator[list[Case], list[Run], None]] | None = None
    # A violated trial does not end the search: the tally judges how many there were.
    tolerant: bool = False
    # `follow` may return no case, as when a source is checked against a stored baseline.
    alone: bool = False
    # The callbacks change no run, so they get no private copies.
    pure: bool = False
    # Under `holds`, the test function returns the subject and not an output.
    builds_subject: bool = False
    # Most batches of `max_examples` sources to draw while most trials are skipped.
    rounds: int = 5
    # How many calls count as one against the budget for shrinking.
    weight: int = 1


@attrs.frozen
class Callback:
    """A user's function that is handed only the drawn parameters that it names."""

    function: Callable[..., Any]
    names: tuple[str, ...]

    def __call__(self, runs: Sequence[Run], drawn: Mapping[str, Any]) -> Any:
        if not self.names:
            return self.function(*runs)
        return self.function(*runs, **{name: drawn[name] for name in self.names})


@attrs.frozen(repr=False, eq=False)
class Relation:
    """If follow-up inputs relate to source inputs by `follow`, outputs must meet `expect`.

    follow: `(*source_runs, **drawn)`, returning a `Case` or a list of them. It may also
        be a generator that yields those, and is sent their runs.
    expect: `(*all_runs, **drawn)`, returning a truth value or a `Comparison`.
    draw: maps a parameter's name to a strategy, or to `lambda *source_cases: strategy`.
    sources: how many source cases one trial takes.
    when: `(*source_runs, **drawn)`. A trial for which it is false is skipped and counted.
    repeats: follow-ups repeat a call on purpose, as in a check of determinism.
    known_failure: why this relation is expected to fail. It then fails a test by holding.
    """

    name: str
    follow: Callable[..., Any] = attrs.field(kw_only=True)
    expect: Callable[..., Any] = attrs.field(kw_only=True, default=same())
    draw: Mapping[str, Any] | None = attrs.field(kw_only=True, default=None)
    sources: int = attrs.field(kw_only=True, default=1)
    when: Callable[..., Any] | None = attrs.field(kw_only=True, default=None)
    repeats: bool = attrs.field(kw_only=True, default=False)
    known_failure: str | None = attrs.field(kw_only=True, default=None)
    _hooks: Hooks = attrs.field(kw_only=True, default=Hooks(), alias="_hooks")
    _callbacks: dict[str, Callback] = attrs.field(init=False, factory=dict)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise UsageError(f"a relation's name must be some text, not {describe(self.name)}.")
        if type(self.sources) is not int or self.sources < 1:
            raise self._misuse(f"sources={describe(self.sources)}. Give a count of at least 1")
        if self.known_failure is not None and not (
            isinstance(self.known_failure, str) and self.known_failure
        ):
            raise self._misuse(f"known_failure={describe(self.known_failure)}. Give the reason")
        if not isinstance(self.draw, Mapping | None):
            raise self._misuse(f"draw={describe(self.draw)}. Give a dict of strategies by name")
        for name, strategy in (self.draw or {}).items():
            if not isinstance(name, str) or not (
                isinstance(strategy, SearchStrategy) or makes_strategy(strategy)
            ):
                raise self._misuse(
                    f"draw={{{name!r}: {describe(strategy)}}}. Give a strategy, such as "
                    "st.integers(), or a function from the source cases to one"
                )
        if self.expect is same:
            raise self._misuse("expect=same. Call it: same()")
        if isinstance(self.expect, comparators._Comparator):
            raise self._misuse(f"expect={self.expect!r}. Write same({self.expect!r})")
        for role in ("follow", "expect", *(["when"] if self.when is not None else [])):
            self._callbacks[role] = self._callback(role)

    def but(self, **changes: Any) -> Relation:
        """This relation with some parts changed, such as its `name`, `when` or `expect`."""
        known = [str(field.alias) for field in attrs.fields(Relation) if field.init]
        for part in changes.keys() - set(known):
            raise self._misuse(f"no part {part!r}. Its parts are {', '.join(known[:-1])}")
        return attrs.evolve(self, **changes)

    def __repr__(self) -> str:
        return f"Relation({self.name!r})"

    def _misuse(self, problem: str) -> UsageError:
        return UsageError(f"relation {self.name!r} has {problem}.")

    def _callback(self, role: str) -> Callback:
        function = getattr(self, role)
        if not callable(function):
            raise self._misuse(f"{role}={describe(function)}. Give a function of the runs")
        try:
            signature = inspect.signature(function)
        except (TypeError, ValueError):
            return Callback(function, ())
        parameters = signature.parameters.values()
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        keywords = {
            p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
        }
        names = tuple(name for name in self.draw or () if takes_all or name in keywords)
        if role != "expect":  # only a trial shows how many runs `expect` gets
            try:
                signature.bind(*range(self.sources), **dict.fromkeys(names))
            except TypeError as error:
                raise self._misuse(
                    f"{role}={name_of(function)}{signature}, which must take {self.sources} "
                    f"source run(s) and then only drawn parameters {list(self.draw or ())}: {error}"
                ) from None
        return Callback(function, names)


def makes_strategy(value: Any) -> bool:
    """Whether this is a user's function, and not a class or a strategy left uncalled."""
    module = getattr(value, "__module__", None) or ""
    return callable(value) and not isinstance(value, type) and not module.startswith("hypothesis.")
