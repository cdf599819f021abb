"""Values from the text of a hint, and whether a value fits one."""

import pathlib  # noqa: F401
import sys

import pytest

from morph._probe.hinted import HintReader, parsed
from morph._probe.pool import Pool

Pairs = list[tuple[int, str]]
READER = HintReader(sys.modules[__name__], Pool())


@pytest.mark.parametrize(
    ("hint", "wrong"),
    [
        ("int", "1"),
        ("Optional[float]", b""),
        ("Literal['up', 'down']", "upp"),
        ("'list[str]' | None", [1]),
        ("typing.Dict[str, List[int]]", {"a": ["b"]}),
        ("tuple[int, str]", (1, "a", "b")),
        ("tuple[int, ...]", (1, "a")),
        ("Annotated[set[int], 'ids']", {"a"}),
        ("pathlib.Path | None", "a.txt"),
        ("Pairs", [("a", 1)]),
    ],
)
def test_the_values_of_a_hint_fit_it_and_others_do_not(hint, wrong):
    recipes = READER.recipes(parsed(hint))
    assert recipes and all(READER.fits(recipe, parsed(hint)) for recipe in recipes)
    assert not READER.fits(wrong, parsed(hint))


@pytest.mark.parametrize("hint", ["Unknown", "not python!", "list[Unknown]"])
def test_an_unknown_hint_gives_no_value_and_refuses_none(hint):
    assert READER.recipes(parsed(hint)) == []
    assert READER.fits([1], parsed(hint))
