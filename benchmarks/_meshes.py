"""A classifier trained on fast-simplification, judging meshoptimizer and faulty variants of it."""

import functools

import numpy as np

import morph
from relations import mesh_simplification as example


# Kinds of fault that training never sees.
def ignores_the_shape(simplify, mesh, target):
    """Chooses its collapses on a sphere, as if the quadrics were those of another mesh."""
    sphere = example.unit(mesh[0] ** 3)
    points, faces = simplify((sphere, mesh[1]), target)
    return mesh[0][example.KDTree(sphere).query(points)[1]], faces


def is_off_by_one(simplify, mesh, target):
    points, faces = simplify(mesh, target)
    return points, np.minimum(faces, len(points) - 2)


def drifts(simplify, mesh, target):
    points, faces = simplify(mesh, target)
    return points + np.array([0.06, 0, 0]), faces


def swaps_axes(simplify, mesh, target):
    points, faces = simplify(mesh, target)
    return points[:, [1, 0, 2]], faces[:, ::-1]


def repeats_faces(simplify, mesh, target):
    points, faces = simplify(mesh, target)
    return points, np.vstack([faces[:-3], faces[:3]])


def clamps_points(simplify, mesh, target):
    points, faces = simplify(mesh, target)
    return points.clip(-0.85 * points.max(), 0.85 * points.max()), faces


UNSEEN = [ignores_the_shape, is_off_by_one, drifts, swaps_axes, repeats_faces, clamps_points]


def stages(subject, relations, case):
    """Whether the classifier caught this output, and whether the relations then did."""
    sources = {name: morph.each([value]) for name, value in case.items()}
    first, *others = morph.check(subject, relations, **sources).values()
    return first.status == "violated", any(one.status == "violated" for one in others)


def measure(training, correct, faulty, seed):
    """For each subject, the shares of its outputs that the two stages rejected."""
    classifier = example.train(example.pebbles(training, [seed, 1]))
    relations = classifier.then(example.flipped, example.scaled)
    cases = example.pebbles(correct, [seed, 2])
    shares = {"correct": np.mean([stages(example.meshopt, relations, one) for one in cases], 0)}
    for fault in [*example.FAULTS, *UNSEEN]:
        subject = functools.partial(fault, example.meshopt)
        shares[fault.__name__] = np.mean(
            [stages(subject, relations, one) for one in cases[:faulty]], 0
        )
    return shares
