"""Bold changes of calls reach the inputs that a change asks for."""

import re
import sys
from random import Random

import pytest

from morph._code.recipes import Code
from morph._probe.calls import Calls
from morph._probe.guessing import Guesser
from morph._probe.mutations import Mutations
from morph._probe.pool import Pool
from morph._probe.state import State
from morph._probe.subjects import Package, Subject
from morph._values.patterns import matching_text


def lookup(table, path, limit: int, **options):
    """:param strict: whether a missing key raises."""


@pytest.fixture(scope="module")
def mutated():
    subject = Subject(f"{__name__}.lookup", lookup, Code("lookup"))
    call = subject.call({0: {"a": [5]}, 1: "a.0", 2: 3})
    guesser = Guesser(subject, Package("sys", modules=[sys]), Pool())
    calls = Calls(guesser, State(examples=[call]), Random(0))
    mutations = Mutations(calls, guesser, [2400, r"^v\d{3}$"])
    return [mutations.mutated(call).arguments for _ in range(1500)]


@pytest.mark.parametrize(
    "is_wanted",
    [
        lambda given: given[2] == 2401,
        lambda given: re.fullmatch(r"v\d{3}", str(given[1])),
        lambda given: given[0] == {"a": {0: 5}},
        lambda given: type(given[0]) is dict and len(given[0]) > 16,
        lambda given: "strict" in given,
    ],
    ids=["neighbour", "pattern", "shape", "size", "keyword"],
)
def test_each_kind_of_input_comes_up(is_wanted, mutated):
    assert any(map(is_wanted, mutated))


def test_an_argument_with_a_hint_keeps_its_type(mutated):
    assert {type(given[2]) for given in mutated} == {int}


@pytest.mark.parametrize("pattern", [r"[A-C]+\.\d{2}", r"(ab|c)?\s*[^x]", r"^\w+@\w+$"])
def test_a_pattern_gives_its_matches(pattern):
    random = Random(0)
    assert all(re.fullmatch(pattern, matching_text(pattern, random)) for _ in range(50))
    assert matching_text("plain words", random) is None
