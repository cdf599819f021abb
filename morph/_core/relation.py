"""A metamorphic relation, as one value."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NoReturn

import attrs
from hypothesis.strategies import SearchStrategy

from morph._base.annotations import signature_of
from morph._base.errors import UsageError
from morph._code.calls import Call, remember
from morph._core import comparators
from morph._core.case import Run
from morph._core.policy import Policy
from morph._values.comparison import HOLDS, Comparator, Comparison, as_comparison
from morph._values.describe import describe, name_of

# A `follow` that fits drawn values to its source has this parameter, and fits none if it is true.
# Its attribute `fitted_parameters(source, drawn)` gives the values that, as given, do the same.
AS_GIVEN = "as_given"


@attrs.frozen(repr=False)
class Same:
    by: Comparator

    @property
    def _is_pure(self) -> bool:
        """Whether it runs no code of the user's, which might change an output."""
        return comparators.tolerance_of(self.by) is not None

    def __call__(self, first: Run, /, *others: Run) -> Comparison:
        worst = HOLDS
        remarks: list[str] = []
        for number, other in enumerate(others, start=2):
            if first.error is None and other.error is None:
                result = as_comparison(self.by(first.output, other.output), "the comparator")
            else:  # a policy lets errors through, and their runs have no output
                result = _same_error(first, other)
            remarks += result.remarks
            if not result.holds and len(others) > 1:
                text = f"run 1 against run {number}: {result.explanation}"
                return attrs.evolve(result, explanation=text, remarks=remarks)
            if not result.holds or (result.residual or 0) >= (worst.residual or 0):
                worst = result
        return attrs.evolve(worst, remarks=remarks) if remarks else worst

    def __repr__(self) -> str:
        return f"same({self.by!r})"


def _same_error(first: Run, second: Run) -> Comparison:
    before, after = (
        f"raised {run.error.kind}" if run.error else "did not" for run in (first, second)
    )
    if first.error is None:
        before, after = after, before
    return (
        HOLDS if before == after else Comparison(False, f"one run {before}, and the other {after}")
    )


def same(by: Comparator | None = None) -> Callable[..., Comparison]:
    """An `expect` under which every output matches the first, by `close()` by default."""
    return Same(comparators.checked_comparator("same", by) or comparators.close())


@attrs.frozen
class Callback:
    """A user's function that is handed only the drawn parameters that it names."""

    function: Callable[..., Any]
    names: tuple[str, ...]

    def __call__(self, runs: Sequence[Run], drawn: Mapping[str, Any]) -> Any:
        if not self.names:
            return self.function(*runs)
        named = {name: drawn[name] for name in self.names if name != AS_GIVEN or name in drawn}
        return self.function(*runs, **named)


def _refuse_without_follow(relation: Relation) -> NoReturn:
    raise relation._misuse(
        "no `follow`. Give follow=lambda source: source.but(...), or follow=None with an "
        "`expect` to check each output alone, at no extra call"
    )


@attrs.frozen(repr=False, eq=False)
class Relation:
    """If follow-up inputs relate to source inputs by `follow`, outputs must meet `expect`.

    follow: `(*source_runs, **drawn)`, returning a `Case` or a list of them. It may also
        be a generator that yields those, and is sent their runs. With `None`, there is no
        follow-up, and `expect` judges the sources alone.
    expect: `(*all_runs, **drawn)`, returning a truth value or a `Comparison`.
    draw: maps a parameter's name to a strategy, or to `lambda *source_cases: strategy`.
    sources: how many source cases one trial takes.
    when: `(*source_runs, **drawn)`. A trial for which it is false is skipped and counted.
    repeats: follow-ups repeat a call on purpose, as in a check of determinism.
    known_failure: why this relation is expected to fail. It then fails a test by holding.
    policies: see `morph.extend.Policy`.

    `expect` and `when` may also yield cases before they return.
    """

    name: str
    follow: Callable[..., Any] | None = attrs.field(
        kw_only=True, default=attrs.Factory(_refuse_without_follow, takes_self=True)
    )
    expect: Callable[..., Any] = attrs.field(kw_only=True, default=same())
    draw: Mapping[str, Any] | None = attrs.field(kw_only=True, default=None)
    sources: int = attrs.field(kw_only=True, default=1)
    when: Callable[..., Any] | None = attrs.field(kw_only=True, default=None)
    repeats: bool = attrs.field(kw_only=True, default=False)
    known_failure: str | None = attrs.field(kw_only=True, default=None)
    policies: Sequence[Policy] = attrs.field(kw_only=True, default=())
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
        if isinstance(self.expect, comparators.NamedComparator):
            raise self._misuse(f"expect={self.expect!r}. Write same({self.expect!r})")
        if not isinstance(self.policies, Sequence) or not all(
            isinstance(policy, Policy) for policy in self.policies
        ):
            raise self._misuse(f"policies={describe(self.policies)}. Give a list of policies")
        if self.follow is None and type(self.expect) is Same and self.sources == 1:
            raise self._misuse("follow=None, so same() has nothing to compare. Give an `expect`")
        for role in ("follow", "expect", "when"):
            if role == "expect" or getattr(self, role) is not None:
                self._callbacks[role] = self._callback(role)

    def but(self, **changes: Any) -> Relation:
        """This relation with some parts changed, such as its `name`, `when` or `expect`."""
        known = [str(field.alias) for field in attrs.fields(Relation) if field.init]
        for part in changes.keys() - set(known):
            raise self._misuse(f"no part {part!r}. Its parts are {', '.join(known)}")
        return remember(attrs.evolve(self, **changes), Call(Relation.but, [self], changes))

    def __repr__(self) -> str:
        return f"Relation({self.name!r})"

    def _misuse(self, problem: str) -> UsageError:
        return UsageError(f"relation {self.name!r} has {problem}.")

    def _callback(self, role: str) -> Callback:
        function = getattr(self, role)
        if not callable(function):
            raise self._misuse(f"{role}={describe(function)}. Give a function of the runs")
        try:
            signature = signature_of(function)
        except (TypeError, ValueError):
            return Callback(function, ())
        parameters = signature.parameters.values()
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        keywords = {
            p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
        }
        offered = {**self.draw, AS_GIVEN: None} if self.draw else {}
        names = tuple(name for name in offered if takes_all or name in keywords)
        if role != "expect":  # only a trial shows how many runs `expect` gets
            try:
                signature.bind(*range(self.sources), **dict.fromkeys(names))
            except TypeError as error:
                raise self._misuse(
                    f"{role}={name_of(function)}{signature}, which must take {self.sources} "
                    f"source run(s) and then only drawn parameters {list(self.draw or ())}: {error}"
                ) from None
        return Callback(function, names)


def call(
    relation: Relation,
    role: Literal["follow", "expect", "when"],
    runs: Sequence[Run],
    drawn: Mapping[str, Any],
) -> Any:
    """Call one of a relation's functions with the drawn parameters that it names."""
    return relation._callbacks[role](runs, drawn)


def fitter_of(relation: Relation) -> Callable[..., Mapping[str, Any]] | None:
    """Return the `fitted_parameters` of `follow`, or of a policy that calls it, if there is one."""
    for part in (relation.follow, *relation.policies):
        if (fitter := getattr(part, "fitted_parameters", None)) is not None:
            return fitter  # type: ignore[no-any-return]
    return None


def makes_strategy(value: Any) -> bool:
    """Whether this is a user's function, and not a class or a strategy left uncalled."""
    module = getattr(value, "__module__", None) or ""
    return callable(value) and not isinstance(value, type) and not module.startswith("hypothesis.")
