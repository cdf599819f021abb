import cloudpickle
import numpy as np
import pytest
from hypothesis import strategies as st

import morph
from morph import UsageError, perception
from morph.perception import Feature, Oracle


def squares(count, level=0):
    image = np.full((20, 80), 255, np.uint8)
    for at in range(count):
        image[5:15, 5 + 20 * at : 15 + 20 * at] = level
    return image


def test_the_extractors_of_the_paper():
    bar = np.zeros((20, 80), bool)
    bar[:, 10:20] = True
    assert perception.color_count(np.arange(64).reshape(8, 8)) == 64 / 256
    assert perception.sobel_vertical(bar) == 4 * 20 / 200
    assert perception.sobel_horizontal(bar) == 0
    assert perception.sobel_horizontal(bar.T) == 4 * 20 / 200
    assert perception.connected_components(squares(3)) == 4 / 80
    assert perception.connected_components(255 - squares(3)) == 4 / 80
    assert perception.connected_components(squares(3, level=252)) == 1 / 80


@pytest.mark.parametrize(
    ("name", "distance"), [("euclidean", 5), ("manhattan", 7), ("chebyshev", 4), ("cosine", 1)]
)
def test_similarity_functions(name, distance):
    assert getattr(perception, name)([3, 0], [0, 4]) == pytest.approx(distance)
    assert getattr(perception, name)([0.1, 0.7], [0.1, 0.7]) == 0


def test_precision_is_the_largest_distance_that_passes():
    assert Oracle(perception.color_count, precision=1 / 256)(squares(0), squares(1))
    assert not Oracle(perception.color_count, precision=0.99 / 256)(squares(0), squares(1))


def test_only_the_rectangle_counts_and_sc_weighs_it():
    left, right = (Feature("color", rectangle=(x, 0, 20, 20), sc=2) for x in (0, 20))
    assert Oracle(left).distance(squares(1), squares(2)) == 0
    assert Oracle(right).distance(squares(1), squares(2)) == 2 / 256


def test_a_failure_shows_each_share_and_both_images():
    oracle = Oracle(Feature("color", sc=3), Feature("color", sc=4), precision=1 / 256)
    comparison = oracle(squares(0), squares(1))
    table, *pictures = comparison.exhibits
    assert comparison.residual == pytest.approx(5)
    assert [row[-1] for row in table.rows] == ["36%", "64%"]
    assert [picture.title for picture in pictures] == ["baseline", "output"]


def test_the_nearest_baseline_counts():
    oracle = Oracle(perception.connected_components)
    assert oracle([squares(1), squares(3)], squares(3))
    assert not oracle([squares(1), squares(3)], squares(2))
    with pytest.raises(UsageError, match="empty"):
        oracle([], squares(1))


def test_an_oracle_is_a_comparator_that_survives_other_processes():
    oracle = cloudpickle.loads(cloudpickle.dumps(Oracle(perception.connected_components)))
    any_ink = morph.Relation(
        "any ink", follow=lambda source: source.but(level=100), expect=morph.same(oracle)
    )
    check, counts = morph.Engine(max_examples=5, seed=0).check, st.integers(1, 4)
    assert check(squares, any_ink, count=counts).ok
    faulty = check(lambda count, level=0: squares(count - bool(level)), any_ink, count=counts)
    assert faulty["any ink"].status == "violated"


def test_own_extractors_take_any_value():
    assert Oracle(sum, max, similarity=perception.manhattan).distance([1, 2], [1, 5]) == 6


@pytest.mark.parametrize(
    ("oracle", "message"),
    [
        (Oracle(lambda image: np.nan), "finite numbers"),
        (Oracle(lambda image: None), "finite numbers"),
        (Oracle(np.unique), "1 values, then 2"),
        (Oracle(np.mean, similarity=lambda a, b: np.nan), "finite distance"),
    ],
)
def test_a_faulty_plug_in_cannot_pass(oracle, message):
    with pytest.raises(UsageError, match=message):
        oracle(squares(0), squares(1))


def calibrated(good, bad):
    good, bad = ([(0, value) for value in values] for values in (good, bad))
    return perception.calibrate(Oracle(float), good=good, bad=bad)


def test_calibration_takes_the_middle_of_the_gap():
    result = calibrated([0, 1, 2], [8, 9, 10])
    assert (result.oracle.precision, result.error) == (5, 0)


def test_calibration_judges_each_sample_without_it():
    result = calibrated([0, 0, 0, 6], [7, 8, 9, 9])
    assert (result.oracle.precision, result.false_alarms, result.misses) == (6.5, 0.25, 0.25)


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [([8, 9], [1, 2], "chance"), ([1, 1], [1, 1], "chance"), ([1], [8, 9], "2 good samples")],
)
def test_calibration_refuses_samples_that_say_nothing(good, bad, message):
    with pytest.raises(UsageError, match=message):
        calibrated(good, bad)
