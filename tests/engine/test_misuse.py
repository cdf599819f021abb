import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import morph
from morph import Engine, Relation, check, comparators, holds

xs = st.integers()
follow = lambda source: source.but(x=0)  # noqa: E731
zero = Relation("zero", follow=follow)


def sine(x):
    return x


MISUSES = {
    "changes the argument 'y', but sine(x) has no such argument": lambda: check(
        sine, zero.but(follow=lambda source: source.but(y=1)), x=xs
    ),
    "reads the argument 'y'": lambda: check(sine, zero.but(when=lambda run: run["y"]), x=xs),
    "reads the argument 'z'": lambda: check(sine, zero.but(draw={"k": lambda c: c["z"]}), x=xs),
    "a source for 'y', but sine(x)": lambda: check(sine, zero, x=xs, y=xs),
    "morph.Engine(seed=...)": lambda: holds(zero, x=xs, seed=1)(sine),
    "x=[1, 2] is not a strategy": lambda: check(sine, zero, x=[1, 2]),
    "x=integers is not a strategy": lambda: check(sine, zero, x=st.integers),
    "x=<class 'int'> is not a strategy": lambda: check(sine, zero, x=int),
    "returned 3, which is not a strategy": lambda: check(lambda x, y: 1, zero, x=xs, y=lambda x: 3),
    "x -> y -> x depend on each other": lambda: check(
        lambda x, y: 1, zero, x=lambda y: xs, y=lambda x: xs
    ),
    "'x' raised ZeroDivisionError": lambda: check(sine, zero, x=xs.map(lambda x: x / 0)),
    "'x' cannot be used": lambda: check(sine, zero, x=st.integers(2, 1)),
    "st.data() cannot be replayed": lambda: check(sine, zero, x=st.data()),
    "needs a source for 'x'": lambda: check(sine, zero),
    "has no source to vary": lambda: holds(zero)(lambda: 1)(),
    "describe the class as a subject": lambda: check(dict, zero),
    "2 relations are named 'zero'": lambda: check(sine, zero, zero, x=xs),
    "no relation to check": lambda: check(sine, x=xs),
    "integers() is not a relation": lambda: check(sine, zero, xs),
    "the subject must be a function": lambda: check(zero, zero, x=xs),
    "already has @given": lambda: holds(zero, x=xs)(given(x=xs)(sine)),
    "@example pins ['y']": lambda: example(y=1)(holds(zero, x=xs)(sine))(),
    "name must be some text": lambda: Relation("", follow=follow),
    "sources=0": lambda: zero.but(sources=0),
    "must take 2 source run(s)": lambda: zero.but(sources=2),
    "missing a required argument: 'k'": lambda: zero.but(follow=lambda source, k: source),
    "draw={'k': 3}": lambda: zero.but(draw={"k": 3}),
    "follow=3": lambda: zero.but(follow=3),
    "no part 'nme'": lambda: zero.but(nme="x"),
    "Write same(close())": lambda: zero.but(expect=morph.close()),
    "Call it: same()": lambda: zero.but(expect=morph.same),
    "Call it: close()": lambda: morph.same(morph.close),
    "Call it: subset()": lambda: comparators.through(len, comparators.subset),
    "close(rel=...) must be a finite number of at least 0, not -1": lambda: morph.close(rel=-1),
    "close(abs=...) must be a finite": lambda: morph.close(abs=float("nan")),
    "each() takes a collection": lambda: morph.each(3),
    "each() takes items": lambda: morph.each(xs),
    "max_examples=...) must be a whole number of at least 1": lambda: Engine(max_examples=0),
    "timeout=...) must be a number of seconds": lambda: Engine(timeout=-1),
    "invalid=...) must be exception classes": lambda: Engine(invalid="ValueError"),
    "executor=...) must be": lambda: Engine(executor=4),
    "must return one output per item": lambda: Engine(batch=4).check(lambda x: 1, zero, x=xs),
}


@pytest.mark.parametrize("message", MISUSES)
def test_misuse_names_the_value_and_the_mend(message):
    with pytest.raises(morph.UsageError) as caught:
        MISUSES[message]()
    assert message in str(caught.value)


def test_a_constant_is_a_source():
    seen = set()
    relation = morph.Relation("again", follow=lambda source: source.but(x=-source["x"]))
    report = check(lambda x, limit: seen.add(limit) or abs(x), relation, x=st.integers(), limit=10)
    assert report.ok and seen == {10}


def test_a_trial_is_no_truth_value():
    relation = morph.Relation("even", follow=lambda source: source.but(x=-source["x"]))
    witness = check(lambda x: x, relation, x=morph.each([1]))["even"].witness
    with pytest.raises(morph.UsageError, match="is not None"):
        bool(witness)
    assert not witness.holds


def test_a_missing_follow_points_to_single_outputs():
    with pytest.raises(morph.UsageError, match=r"'positive' has no `follow`.*follow=None"):
        morph.Relation("positive", expect=lambda run: run.output > 0)
