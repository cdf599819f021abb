"""A sine has no oracle for most angles, but it repeats, it is odd, and it mirrors at π/2."""

import math

from hypothesis import strategies as st

import morph

ANGLES = st.floats(-10, 10)
NEAR = morph.close(abs=1e-9)


def sine(x, terms=20):
    x = math.remainder(x, math.tau)
    return sum((-1) ** k * x ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(terms))


def sine_with_a_short_series(x):
    return sine(x, terms=6)  # good to seven digits below 1, where spot checks tend to lie


periodic = morph.Relation(
    "periodic",
    draw={"turns": st.integers(-5, 5)},
    follow=lambda source, turns: source.but(x=source["x"] + math.tau * turns),
    expect=morph.same(NEAR),
)
odd = morph.Relation(
    "odd",
    follow=lambda source: source.but(x=-source["x"]),
    expect=lambda source, follow_up: NEAR(-source.output, follow_up.output),
)
mirrored = morph.Relation(
    "mirrored",
    follow=lambda source: source.but(x=math.pi - source["x"]),
    expect=morph.same(NEAR),
)
RELATIONS = [periodic, odd, mirrored]


@morph.holds(RELATIONS, x=ANGLES)
def test_sine(x):
    return sine(x)


def test_the_short_series_is_caught():
    report = morph.check(sine_with_a_short_series, RELATIONS, x=ANGLES)
    assert [name for name in report if not report[name]] == ["mirrored"]
    assert report["mirrored"].witness.replay(sine).holds
