"""Mesh simplification: a classifier first, then metamorphic relations on what it accepts.

The classifier learns from fast-simplification and faulty variants of it, and then judges
meshoptimizer, which shares no code with it. A mesh is a pair of points and triangles.
"""

import functools

import fast_simplification
import meshoptimizer
import numpy as np
from scipy.spatial import ConvexHull, KDTree

import morph
from morph import perception


@functools.cache
def icosphere(subdivisions):
    golden = (1 + 5**0.5) / 2
    corners = [(0, a, b * golden) for a in (-1, 1) for b in (-1, 1)]
    points = unit(np.array([np.roll(one, turn) for one in corners for turn in range(3)]))
    for _ in range(subdivisions):
        middles = points[np.unique(edges(ConvexHull(points).simplices), axis=0)].mean(axis=1)
        points = np.vstack([points, unit(middles)])
    faces = ConvexHull(points).simplices
    is_inward = np.linalg.det(points[faces]) < 0
    return points, np.where(is_inward[:, None], faces[:, ::-1], faces)


def pebble(rng, subdivisions=3):
    """A lumpy, stretched sphere."""
    points, faces = icosphere(subdivisions)
    waves = np.sin(points @ rng.normal(0, rng.uniform(1, 3), (3, 6)) + rng.uniform(0, 7, 6))
    radii = 1 + rng.uniform(0.1, 0.4) * waves.mean(axis=1, keepdims=True)
    return points * radii * rng.uniform(0.6, 1.4, 3), faces


def pebbles(count, seed):
    rng = np.random.default_rng(seed)
    return [{"mesh": pebble(rng), "target": int(rng.integers(150, 500))} for _ in range(count)]


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)


def edges(faces):
    return np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)


def fast(mesh, target):
    return fast_simplification.simplify(*mesh, target_count=target)


def meshopt(mesh, target):
    points, indices = mesh[0].astype(np.float32), mesh[1].astype(np.uint32).ravel()
    kept = np.zeros_like(indices)
    count = meshoptimizer.simplify(
        kept, indices, points, target_index_count=3 * target, target_error=1
    )
    used, faces = np.unique(kept[:count], return_inverse=True)
    return mesh[0][used], faces.reshape(-1, 3)


def stops_early(simplify, mesh, target):
    return simplify(mesh, 2 * target)


def goes_too_far(simplify, mesh, target):
    return simplify(mesh, target // 3)


def leaves_holes(simplify, mesh, target):
    points, faces = simplify(mesh, target)
    return points, np.delete(faces, np.s_[::60], axis=0)


def flips_faces(simplify, mesh, target):
    points, faces = simplify(mesh, target)
    return points, np.where(np.arange(len(faces))[:, None] % 25, faces, faces[:, ::-1])


def rounds_points(simplify, mesh, target):
    points, faces = simplify(mesh, target)
    return np.round(points * 8) / 8, faces


def shrinks(simplify, mesh, target):
    points, faces = simplify(mesh, target)
    return points * 0.95, faces


def loses_a_point(simplify, mesh, target):
    points, faces = simplify(mesh, target)
    return np.vstack([points[:1] * 0.5, points[1:]]), faces


FAULTS = [
    stops_early,
    goes_too_far,
    leaves_holes,
    flips_faces,
    rounds_points,
    shrinks,
    loses_a_point,
]


def surface(mesh):
    """Four points on each face, and the normal at each."""
    corners = mesh[0][mesh[1]]
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    weights = np.vstack([np.full(3, 1 / 3), 0.1 + 0.7 * np.eye(3)])
    return (weights @ corners).reshape(-1, 3), normals.repeat(4, axis=0)


def errors(run):
    """How far a simplified mesh is from its original, in ways that need no second simplifier."""
    (original, normals), (simple, simple_normals) = surface(run["mesh"]), surface(run.output)
    nearest = KDTree(original).query(simple)[1]
    gaps = np.abs(((simple - original[nearest]) * normals[nearest]).sum(axis=1))
    bends = 1 - (simple_normals * normals[nearest]).sum(axis=1)
    uses = np.unique(edges(run.output[1]), axis=0, return_counts=True)[1]
    # Where the reference's error is about 0, the constant is how much is harmless.
    return {
        "mean gap": gaps.mean(),
        "largest gap": gaps.max(),
        "mean bend": bends.mean(),
        "inverted faces": 0.005 + np.mean(bends > 1.5),
        "open edges": 0.5 + np.sum(uses == 1),
        "faces off target": 0.02 + abs(len(run.output[1]) / run["target"] - 1),
    }


def train(inputs):
    faulty = [functools.partial(fault, fast) for fault in FAULTS]
    # A simplifier that only keeps original points has two or three times the reference's gaps.
    return perception.Classifier.train(fast, faulty=faulty, inputs=inputs, errors=errors, slack=4)


def transformed(name, factors):
    """Flipping or scaling the input does the same to the output, give or take other choices."""

    def apply(mesh):
        return mesh[0] * factors, mesh[1][:, :: int(np.sign(np.prod(factors)))]

    def expect(source, follow_up):
        sizes = [
            {"faces": len(faces), "volume": np.linalg.det(points[faces]).sum() / 6}
            for points, faces in (apply(source.output), follow_up.output)
        ]
        return morph.close(rel=0.03)(*sizes)

    return morph.Relation(
        name, follow=lambda source: source.but(mesh=apply(source["mesh"])), expect=expect
    )


flipped = transformed("flipped", np.array([-1.0, 1, 1]))
scaled = transformed("scaled", np.full(3, 1e5))

trained = functools.cache(lambda: train(pebbles(8, seed=0)))
UNSEEN = {
    "mesh": morph.each([one["mesh"] for one in pebbles(6, seed=1)]),
    "target": morph.each([300]),
}


def test_an_independent_simplifier_passes_both_stages():
    report = morph.check(meshopt, trained().then(flipped, scaled), **UNSEEN)
    report.raise_if_failed()
    assert "rejected 0 of 6 outputs" in report["classifier"].summary.explanation


def test_the_classifier_rejects_its_faulty_variants():
    for fault in FAULTS:
        report = morph.check(functools.partial(fault, meshopt), trained().then(), **UNSEEN)
        assert report["classifier"].status == "violated", fault.__name__


def test_fast_simplification_depends_on_units():
    """A real fault of version 0.2.0, which the classifier cannot see in a mesh of radius 1."""
    sphere = {"mesh": morph.each([icosphere(4)]), "target": morph.each([500])}
    report = morph.check(fast, trained().then(flipped, scaled), **sphere)
    assert [verdict.status for verdict in report.values()] == ["held", "held", "violated"]
    assert [len(run.output[1]) for run in report["scaled"].witness.runs] == [500, 5120]
