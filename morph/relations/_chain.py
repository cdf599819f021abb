"""Several output-preserving changes, one after another."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any

from hypothesis import strategies as st

from morph import Case, Relation, Run, UsageError
from morph.extend import Comparator, Same, Skip, Unsuited, call
from morph.extend.options import comparator, whole_number
from morph.extend.text import describe
from morph.relations import _numbers
from morph.relations._expectation import CLOSE, Expectation, call_text, fitted_by
from morph.relations._rounding import relation
from morph.relations._scale import became_floats

_MOST_OFFSET = 2.0**25
# Each step is the name of a relation and its parameters.
Steps = Sequence[tuple[str, dict[str, Any]]]


def chain(*relations: Relation, max_steps: int = 4, by: Comparator | None = None) -> Relation:
    """Up to `max_steps` of these changes in a row leave the output as it is.

    Each relation must expect an unchanged output. A failing chain shrinks to the steps it needs.
    """
    whole_number("chain", "max_steps", max_steps, least=1)
    links = {link.name: link for link in map(_checked, relations)}
    if not relations or len(links) < len(relations):
        raise UsageError("chain() takes one or more relations, each with a name of its own.")
    step = st.one_of(
        [
            st.tuples(st.just(name), st.fixed_dictionaries(dict(link.draw or {})))
            for name, link in links.items()
        ]
    )

    def follow(source: Run, steps: Steps, as_given: bool = False) -> Case:
        taken = list(_taken(links, source, steps, as_given))
        if not taken:
            raise Skip("no step changed the source")
        return taken[-1][2].but()

    def fit(source: Run, parameters: Mapping[str, Any]) -> dict[str, Steps]:
        steps, before = [], source
        for name, drawn, after in _taken(links, source, parameters["steps"], as_given=False):
            fitter = _fitter(links[name])
            steps.append((name, {**drawn, **fitter(before, drawn)} if fitter else drawn))
            before = after
        return {"steps": steps}

    if any(map(_fitter, relations)):
        fitted_by(follow, fit)
    parts = [link.expect for link in relations]
    own = [part for part in parts if isinstance(part, Expectation)]
    names = tuple(dict.fromkeys(name for part in own for name in part.names))
    if by is None:
        asked = [p.by for p in parts if p.by not in (None, CLOSE)]  # type: ignore[attr-defined]
        if any(reply != asked[0] for reply in asked):
            raise UsageError("chain() got relations with different comparators. Give it one: by=.")
        by = asked[0] if asked else None

    def doubt(runs: Sequence[Run]) -> None:
        for part in own:
            if part.doubt is not None:
                part.doubt(runs)
            if part.inquiry is not None and became_floats(runs, part.names):
                raise Unsuited("integers became floats, which the subject may not take")

    def rounds_at(runs: Sequence[Run]) -> float:
        return float(_numbers.largest([runs[0][name] for name in names])) * _MOST_OFFSET

    expect = Expectation(
        names=names if len(own) == len(parts) and all(part.names for part in own) else (),
        by=comparator("chain", by),
        doubt=doubt,
        rounds_at=rounds_at if any(part.rounds_at for part in own) else None,
    )
    draw = {"steps": st.lists(step, min_size=1, max_size=max_steps)}
    return relation(call_text("chain", list(links)), follow, expect, draw)


def _taken(
    links: Mapping[str, Relation], source: Run, steps: Steps, as_given: bool
) -> Iterator[tuple[str, dict[str, Any], Run]]:
    """Yield each step that applies, and where it leads. With `as_given`, all must apply."""
    run = source
    compounding = set()
    for name, drawn in steps:
        link = links[name]
        try:
            # A second factor or offset would take the numbers past what their type holds exactly.
            if kind := _compounds(link):
                if kind in compounding:
                    raise Skip(f"a chain takes only one {kind}")
                compounding.add(kind)
            if link.when is not None and not _applies(link, run, drawn):
                raise Skip("`when` was false")
            given = {**drawn, "as_given": True} if as_given and _fitter(link) else drawn
            # Only the last case runs. Until then, the output is taken to be the same.
            run = Run(_one_case(name, call(link, "follow", [run], given)), source.output)
        except Skip as skip:
            if as_given:
                raise Skip(f"in {name}, {skip}") from None
        else:
            yield name, drawn, run


def _fitter(link: Relation) -> Any:
    return getattr(link.follow, "fitted_parameters", None)


def _checked(link: Any) -> Relation:
    if not isinstance(link, Relation):
        raise UsageError(f"chain() takes relations, but got {describe(link, 80)}.")
    expect = link.expect
    if not (isinstance(expect, Same) or (isinstance(expect, Expectation) and expect.keeps_output)):
        problem = "does not expect an unchanged output"
    elif link.sources > 1:
        problem = "takes several sources"
    elif not all(
        isinstance(strategy, st.SearchStrategy) for strategy in (link.draw or {}).values()
    ):
        problem = "draws from its source, which earlier steps would change"
    else:
        return link
    raise UsageError(f"chain() cannot use {link.name!r}, which {problem}. Check it on its own.")


def _compounds(link: Relation) -> str | None:
    if not isinstance(link.expect, Expectation) or link.expect.doubt is None:
        return None
    return "offset" if link.expect.rounds_at else "factor"


def _applies(link: Relation, run: Run, drawn: dict[str, Any]) -> bool:
    answer = call(link, "when", [run], drawn)
    if isinstance(answer, Generator):
        raise UsageError(f"chain() cannot use {link.name!r}, whose `when` asks for calls.")
    return bool(answer)


def _one_case(name: str, result: Any) -> Case:
    if not isinstance(result, Case) or result.subject is not None:
        raise UsageError(f"chain() cannot use {name!r}, which does not give just one follow-up.")
    return result
