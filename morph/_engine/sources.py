"""Where a subject's arguments come from: strategies, data sets, each other, or type hints."""

from __future__ import annotations

import enum
import inspect
import itertools
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument, UnsatisfiedAssumption

from morph._base.annotations import signature_of
from morph._base.errors import Skip, UnknownArgument, UsageError
from morph._core.case import Case, Failure
from morph._core.hints import hint_of
from morph._core.relation import Relation, makes_strategy
from morph._engine.around import Around
from morph._engine.callee import Callee
from morph._engine.calling import ends_the_check
from morph._engine.internals import Tape
from morph._engine.options import Options
from morph._values.constants import constants_of
from morph._values.copying import copied
from morph._values.describe import describe, name_of
from morph._values.kinds import is_a
from morph._values.model import is_table, shape

Pins = Mapping[str, Any]  # arguments that are given and not drawn


_MOST_KEPT_ITEMS = 1000
# What can only be meant as one value. A list might be a value or a data set.
_CONSTANT = int | float | str | bytes | enum.Enum | None
# The iterators that checks began to read last. Most kinds allow no weak reference.
_begun: deque[Iterator[Any]] = deque(maxlen=16)


@attrs.frozen
class Each:
    items: Iterable[Any]

    __iter__ = None  # or Python would iterate by `__getitem__` for ever

    def __getitem__(self, key: Any) -> Each:
        """Return the source of one part of each item. The parts of one item stay together."""
        return Each(_Part(self, key))

    def keys(self) -> list[str]:
        """Return the keys of the first item, so that `**each(rows)` gives a source for each."""
        first = self.items[0] if isinstance(self.items, Sequence) and self.items else None
        if not isinstance(first, Mapping):
            raise UsageError(
                "**each(rows) takes a list of dicts. For other rows, name each part: "
                'rows = morph.each(data), and then text=rows["text"] or text=rows[0].'
            )
        return list(first)

    def __call__(self, *_: Case, place: int | None = None) -> st.SearchStrategy[Any]:
        """Return the strategy for this, or for one of its items, in a relation's `draw`."""
        items = _listed(self)
        first, last = (0, len(items) - 1) if place is None else (place, place)
        return st.integers(first, last).map(items.__getitem__)


@attrs.frozen
class _Part:
    rows: Each
    key: Any

    def of(self, row: Any) -> Any:
        try:
            return row[self.key]
        except (LookupError, TypeError):
            raise UsageError(f"the row {describe(row, 80)} has no part {self.key!r}.") from None

    def __iter__(self) -> Iterator[Any]:
        return map(self.of, self.rows.items)


def _listed(source: Each) -> Sequence[Any]:
    if not isinstance(source.items, Collection) or not len(source.items):
        raise UsageError(
            "in draw=, each() takes a list of one or more values, read for every source case."
        )
    return source.items if isinstance(source.items, Sequence) else list(source.items)


def grid(relation: Relation) -> list[dict[str, int]]:
    """Return every combination of places in the `each` of a relation's `draw`."""
    sizes = {n: len(_listed(s)) for n, s in (relation.draw or {}).items() if isinstance(s, Each)}
    return [
        dict(zip(sizes, places, strict=True))
        for places in itertools.product(*map(range, sizes.values()))
    ]


def each(items: Iterable[Any]) -> Any:
    """A source that gives every item once, in place of a strategy. `items` may be lazy.

    With `rows = each(data)`, the sources `rows["text"]` and `rows["topic"]` go in step.
    In a relation's `draw`, every item is tried on every source case.
    """
    if isinstance(items, st.SearchStrategy):
        raise UsageError(f"each() takes items, but got the strategy {items!r}. Pass that as it is.")
    if is_a(items, "pandas", "DataFrame"):
        raise UsageError("each(frame) would give its column names. Pass frame.to_dict('records').")
    if is_table(items) and len(shape(items)) > 1:
        raise UsageError("each(frame) would give its columns. Pass its to_dicts() or to_pylist().")
    if not isinstance(items, Iterable) and not hasattr(items, "__getitem__"):
        raise UsageError(f"each() takes a collection or an iterator, not {describe(items)}.")
    return Each(items)


def _from_the_start(name: str, items: Iterable[Any]) -> Iterable[Any]:
    """Return a data set's items, or raise `UsageError` if some of them are already gone."""
    if not isinstance(items, Iterator):
        return items
    is_started = inspect.isgenerator(items) and inspect.getgeneratorstate(items) != "GEN_CREATED"
    if not is_started and not any(items is other for other in _begun):
        _begun.append(items)
        for first in items:
            return itertools.chain([first], items)
        if inspect.isgenerator(items):  # it was fresh, so the data set is merely empty
            return ()
    raise UsageError(
        f"the source for {name!r} is an iterator that was read before, or is empty, so this check "
        "would miss items. Give each() a list, or a new iterator for every check."
    )


def check_sources(subject: Callee, sources: Mapping[str, Any]) -> None:
    for name in subject.unknown(sources):
        is_option = name in attrs.fields_dict(Options)
        hint = f" Options go on the engine: morph.Engine({name}=...)." if is_option else ""
        raise UsageError(
            f"there is a source for {name!r}, but {subject} has no such argument.{hint}"
        )
    for name, source in sources.items():
        if not (isinstance(source, st.SearchStrategy | Each | _CONSTANT) or source is ...):
            _needs(name, source, {*sources, *subject.parameters})


def _needs(name: str, source: Any, known: set[str]) -> list[str]:
    """The other arguments that a dependent source reads."""
    try:
        parameters = signature_of(source).parameters if makes_strategy(source) else {}
    except (TypeError, ValueError):
        parameters = {}
    required = [
        key for key, parameter in parameters.items() if parameter.default is parameter.empty
    ]
    if not required or not known.issuperset(required):
        raise UsageError(
            f"the source {name}={describe(source, 80)} is not a strategy. Give one such as "
            "st.integers(), st.just(value) for a constant, morph.each(items) for a data set, "
            "or a function of other arguments that returns a strategy."
        )
    return required


class Sources:
    """Builds the source cases of one subject."""

    def __init__(self, subject: Callee, given: Mapping[str, Any]) -> None:
        subject.adopt(given)
        check_sources(subject, given)
        own = subject.domain.sources()
        self.are_all_own = not given
        sources = {**own, **given}
        sources |= dict.fromkeys(subject.missing(sources), ...)
        if not sources:
            text = f"{subject} has no source to vary. Give one: argument=strategy"
            if isinstance(subject.function, type):
                text += ", or describe the class as a subject, such as an Interface"
            raise UsageError(f"{text}.")
        self.subject = subject
        self.names = [*(n for n in subject.parameters if n in sources)]
        self.names += [name for name in sources if name not in self.names]
        self.data_sets = {n: s.items for n, s in sources.items() if isinstance(s, Each)}
        self.around: dict[str, Around] = {}
        self._makers: dict[str, tuple[Any, list[str]]] = {}
        for name in self.names:
            self._add(name, sources, ())

    def _add(self, name: str, sources: Mapping[str, Any], waiting: tuple[str, ...]) -> None:
        """Put a source after those that it depends on."""
        if name in waiting:
            raise UsageError(f"the sources {' -> '.join([*waiting, name])} depend on each other.")
        if name in self._makers or name in self.data_sets or name not in sources:
            return
        source = self._inferred(name) if sources[name] is ... else sources[name]
        needs = []
        if isinstance(source, _CONSTANT):
            source = st.just(source)
        if isinstance(source, Around):
            constants = constants_of(self.subject.function)
            source = self.around[name] = Around(source.examples, constants)
        if isinstance(source, st.SearchStrategy):
            try:
                source.validate()
            except InvalidArgument as error:
                raise UsageError(f"the source for {name!r} cannot be used: {error}") from None
        else:
            needs = _needs(name, source, {*sources, *self.subject.fixed})
        for other in needs:
            self._add(other, sources, (*waiting, name))
        self._makers[name] = source, needs

    def _inferred(self, name: str) -> st.SearchStrategy[Any]:
        try:
            hint = hint_of(self.subject.function, self.subject.parameters[name])
            strategy: st.SearchStrategy[Any] = st.from_type(hint)
            strategy.validate()
        except Exception as error:
            raise UsageError(
                f"{self.subject} needs a source for {name!r}, and none can be inferred: "
                f"{error}. Give one, as in {name}=st.integers()."
            ) from None
        return strategy

    def items(self, uncopied: Collection[str] = ()) -> Iterator[Pins]:
        """Every combination of the data sets' items. The first data set is read lazily."""
        groups = self._in_step()
        # A stream may refill one buffer while earlier items still wait to run.
        first, *later = (
            items if isinstance(items, Collection) or names[0] in uncopied else map(copied, items)
            for given, names in groups
            for items in [_from_the_start(names[0], given)]
        )
        rest = list(itertools.product(*later))
        parts = {name: data.of for name, data in self.data_sets.items() if isinstance(data, _Part)}
        readers = [
            (name, at, parts.get(name)) for at, (_, names) in enumerate(groups) for name in names
        ]
        for item in first:
            for others in rest:
                rows = item, *others
                yield {name: read(rows[at]) if read else rows[at] for name, at, read in readers}

    def _in_step(self) -> list[tuple[Iterable[Any], list[str]]]:
        """Return each data set, with the arguments that its items feed."""
        groups: dict[Any, tuple[Iterable[Any], list[str]]] = {}
        for name, items in self.data_sets.items():
            key, rows = (
                (id(items.rows), items.rows.items) if isinstance(items, _Part) else (name, items)
            )
            groups.setdefault(key, (rows, []))[1].append(name)
        return list(groups.values())

    def examples(self) -> Iterator[Pins]:
        """Yield each example of the `around` sources once, those of several sources in step."""
        for index in range(
            max((len(source.examples) for source in self.around.values()), default=0)
        ):
            yield {
                name: copied(source.examples[index % len(source.examples)])
                for name, source in self.around.items()
            }

    def simpler(self, case: Case) -> Iterator[Case]:
        """Yield the case with simpler values from `around`, where no other source reads them."""
        read = {name for _, needs in self._makers.values() for name in needs}
        for name, source in self.around.items():
            for value in () if name in read else source.variations.simpler(case[name]):
                yield case.but(**{name: value})

    def some_items(self) -> list[Pins]:
        """Return the first items of the data sets, if they can be read again."""
        if self.data_sets and all(isinstance(data, Collection) for data in self.data_sets.values()):
            return list(itertools.islice(self.items(), _MOST_KEPT_ITEMS))
        return []

    def count(self) -> int | None:
        """How many items there are, if the data sets say."""
        total = 1
        for items, _ in self._in_step():
            if not hasattr(items, "__len__"):
                return None
            total *= len(items)  # type: ignore[arg-type]
        return total

    def is_complete(self, pins: Pins) -> bool:
        return self._makers.keys() <= pins.keys()

    def case(self, pins: Pins, tape: Tape | None) -> Case:
        values = dict(pins)
        for name, (source, needs) in self._makers.items():
            if name not in values:
                assert tape is not None
                values[name] = self._draw(name, source, needs, values, tape)
        if len(values) > 1:
            values = {name: values[name] for name in self.names if name in values} | values
        return self.subject.case(values)

    def _draw(self, name: str, source: Any, needs: list[str], values: Pins, tape: Tape) -> Any:
        try:
            if needs:
                known = {**self.subject.fixed, **values}
                source = _strategy(source(**{other: known[other] for other in needs}), source)
            return tape.draw(source)
        except (UnsatisfiedAssumption, UsageError):
            raise
        except Exception as error:
            raise UsageError(
                f"the source for {name!r} raised {type(error).__name__}: {error}"
            ) from error


def _strategy(result: Any, maker: Any) -> st.SearchStrategy[Any]:
    if not isinstance(result, st.SearchStrategy):
        raise TypeError(
            f"{name_of(maker)} returned {describe(result, 80)}, which is not a strategy. "
            "For a constant, return st.just(value)."
        )
    return result


def draw_parameters(
    relation: Relation,
    subject: Callee,
    cases: Sequence[Case],
    tape: Tape,
    places: Mapping[str, int] | None = None,
) -> dict[str, Any] | Failure:
    """A relation's drawn parameters, or what its code raised. `places` is from `grid`."""
    drawn = {}
    try:
        for name, source in (relation.draw or {}).items():
            if places and name in places:
                source = source(place=places[name])
            is_ready = isinstance(source, st.SearchStrategy)
            drawn[name] = tape.draw(source if is_ready else _strategy(source(*cases), source))
    except (UnsatisfiedAssumption, Skip):
        raise
    except UnknownArgument as error:
        raise UsageError(
            f"relation {relation.name!r} reads the argument {error.args[0]!r}, "
            f"but {subject} has no such argument."
        ) from None
    except Exception as error:
        if ends_the_check(error):
            raise
        return Failure.of(error)
    return drawn
