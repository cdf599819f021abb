"""If one of these fails, Hypothesis has changed: mend the files that use its private API."""

import random
import re
from pathlib import Path
from random import Random

import pytest
from hypothesis import Phase, assume, currently_in_test_context, example, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import HypothesisDeprecationWarning

import morph
from morph._engine import harness, internals, ranges
from morph._engine.explore import Interesting, explore

values = st.tuples(st.text(), st.floats(allow_nan=False), st.lists(st.integers()), st.binary())


def test_recorded_choices_draw_the_same_value_again():
    for number in range(20):
        value, choices = internals.draw_apart(lambda t: (t.draw(values), t.cut()), Random(number))
        stored = internals.from_bytes(internals.to_bytes(choices))
        assert internals.draw_apart(lambda tape: tape.draw(values), stored) == value


def test_a_draw_that_gives_up_returns_none():
    assert internals.draw_apart(lambda tape: tape.draw(st.nothing()), Random(0)) is None
    assert internals.draw_apart(lambda tape: assume(False), Random(0)) is None


def test_hypothesis_shrinks_from_recorded_choices():
    seen = []

    def draw(tape):
        return tape.draw(st.integers())

    def body(number):
        if number >= 10**9:
            seen.append(number)
            raise Interesting

    explore(draw, body, settings(), seed=0, examples=1, phases=[Phase.shrink], start=(10**12,))
    assert (seen[0], seen[-1]) == (10**12, 10**9)


def test_a_test_can_draw_for_itself():
    seen = []

    @given(unused=st.none())
    def test(**arguments):
        seen.append((arguments, internals.current_tape().draw(st.booleans())))

    harness.draw_no_arguments(test)
    test()
    assert seen == [({}, False), ({}, True)]


def test_a_source_that_uses_the_global_generator_is_warned_of():
    relation = morph.Relation("negated", follow=lambda source: source.but(x=-source["x"]))
    with pytest.warns(HypothesisDeprecationWarning, match="Do not use the `random` module"):
        morph.check(abs, relation, x=st.integers().map(lambda n: n + random.random()))


def test_contexts_can_be_entered_and_left():
    with harness.test_context():
        assert currently_in_test_context()
        with harness.no_test_context():
            assert not currently_in_test_context()


def test_decorations_are_found():
    found = harness.decorations(
        example(1)(example(2)(seed(3)(settings(max_examples=4)(lambda: 0))))
    )
    assert [one.args for one in found.examples] == [(1,), (2,)]
    assert (found.seed, found.settings.max_examples) == (3, 4)
    assert harness.command_line_seed() is None


def test_no_other_module_touches_private_names():
    private = re.compile(
        r"hypothesis\.(internal|core|control|\w+\._)|_hypothesis_internal|\.conjecture\b"
    )
    files = Path(morph.__file__).parent.rglob("*.py")
    users = {file.name for file in files if private.search(file.read_text())}
    assert users == {"harness.py", "internals.py", "ranges.py"}


def test_the_range_of_a_plain_strategy_is_read():
    plain = [st.integers(2, 900), st.floats(-1, 3), st.text(min_size=1, max_size=4)]
    found = map(ranges.range_of, plain)
    assert [(bounds.low, bounds.high) for bounds in found] == [(2, 900), (-1, 3), (1, 4)]
    assert ranges.range_of(st.integers().map(abs)) is None
