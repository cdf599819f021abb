"""`matmul` leaves part of its result unfilled when asked for Fortran order.

https://github.com/numpy/numpy/issues/29164
"""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from morph import relations

PINS = {"bad": ["numpy==2.3.0"], "good": ["numpy==2.3.1"]}


def check(engine):
    shapes = mutually_broadcastable_shapes(signature=np.matmul.signature, max_side=4)
    operands = shapes.flatmap(
        lambda both: st.tuples(*(relations.arrays(shape=one) for one in both.input_shapes))
    )
    return engine.check(
        lambda operands, order="C": np.matmul(*operands, order=order),
        relations.vary("order", ["C", "F"]),
        operands=operands,
    )
