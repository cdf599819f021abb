"""The heated plate of Chan and Tse: an ADI solver, their fault, and what does and does not find it.

Each edge of a square plate is held at one temperature, and nobody can write down the
temperatures inside. The fault only stops the iteration early, so the special cases pass.
"""

import numpy as np
from hypothesis import strategies as st

import morph
from morph import numerics, relations

PAPER_EDGES = {"top": 50.0, "bottom": 600.0, "left": 100.0, "right": 10.0}
TOLERANCE = 1e-4
# The solver stops when a sweep changes little, which on 64 cells is some way from the answer.
SOLVER_ERROR = 0.02


def largest_change(u, v):
    return np.abs(u - v.T).max()


def faulty_largest_change(u, v):
    """The paper's fault: the test reads `u` where it should read `v`."""
    largest = 0.0
    tests, changes = np.abs(u - u.T).ravel(), np.abs(u - v.T).ravel()
    # Only for speed: a test that exceeds every change overwrites all that came before it.
    start = np.flatnonzero(tests > changes.max()).max(initial=0)
    for tested, change in zip(tests[start:].tolist(), changes[start:].tolist(), strict=True):
        if tested > largest:
            largest = change
    return largest


def adi(n, top, bottom, left, right, measure=largest_change):
    """The interior nodes of an n by n mesh, by Peaceman and Rachford's iteration."""
    size = n - 1
    neighbours = np.eye(size, k=1) + np.eye(size, k=-1)
    implicit, explicit = np.linalg.inv(3 * np.eye(size) - neighbours), neighbours - np.eye(size)
    edges = np.zeros((size, size))
    edges[0] += top
    edges[-1] += bottom
    edges[:, 0] += left
    edges[:, -1] += right
    u = np.full((size, size), (top + bottom + left + right) / 4)
    while True:
        v = implicit @ (explicit @ u + edges).T  # along the rows, stored transposed
        u = implicit @ (explicit @ v + edges.T).T  # along the columns
        if not measure(u, v) > TOLERANCE:
            return u


def plate(n, top, bottom, left, right):
    """The temperatures at the 3 by 3 points that all meshes share."""
    return numerics.shared_nodes(adi(n, top, bottom, left, right), layout="interior")


def faulty_plate(n, top, bottom, left, right):
    field = adi(n, top, bottom, left, right, faulty_largest_change)
    return numerics.shared_nodes(field, layout="interior")


converges = numerics.converges("n", levels=5, order=2, abs=SOLVER_ERROR)

EDGES = dict.fromkeys(PAPER_EDGES, st.floats(0, 1000))
engine = morph.Engine(max_examples=10)

# Two runs may each be off by the solver's error, and a sum of two outputs by twice that.
near = morph.close(abs=3 * SOLVER_ERROR)
linearity = [
    relations.additive(*EDGES, by=near),
    relations.negate(*EDGES, output="alike", by=near),
    relations.shift(*EDGES, output="alike", by=near),
]
symmetries = [
    relations.swap("top", "bottom", output=np.flipud, by=near),
    relations.swap("left", "right", output=np.fliplr, by=near),
    relations.swap(("top", "left"), ("bottom", "right"), output=np.transpose, by=near),
    relations.swap("top", "right", "bottom", "left", output=np.rot90, by=near),
]


def demo() -> morph.Report:
    """The faulty solver on the paper's plate."""
    edges = {edge: st.just(value) for edge, value in PAPER_EDGES.items()}
    return morph.check(faulty_plate, converges, n=st.just(4), **edges)


def test_special_case_a_misses_the_fault():
    for n in (4, 16, 64):
        assert np.allclose(faulty_plate(n, 75, 75, 75, 75), 75)


def test_special_case_b_misses_the_fault():
    for n in (4, 16, 64):
        level = faulty_plate(n, top=50, bottom=50, left=100, right=10)
        upright = faulty_plate(n, top=50, bottom=600, left=100, right=100)
        assert np.allclose(level, level[::-1])
        assert np.allclose(upright, upright[:, ::-1])


def test_the_correct_solver_converges():
    engine.check(plate, converges, n=st.just(4), **EDGES).raise_if_failed()


def test_the_correct_solver_is_linear_and_symmetric():
    engine.check(plate, linearity, symmetries, n=st.just(16), **EDGES).raise_if_failed()


def test_additivity_and_a_quarter_turn_find_the_fault_on_a_fine_mesh():
    edges = {edge: st.floats(value, value + 30) for edge, value in PAPER_EDGES.items()}
    edges["right"] = st.floats(0, 1000)
    hasty = morph.Engine(max_examples=10, shrink_calls=1)
    report = hasty.check(faulty_plate, linearity[0], symmetries[-1], n=st.just(64), **edges)
    assert [verdict.status for verdict in report.values()] == ["violated", "violated"]


def test_convergence_finds_the_fault():
    assert demo()["converges"].status == "violated"


if __name__ == "__main__":
    print(demo())
