"""`quantile` subtracts narrow integers without widening them, and they wrap round.

https://github.com/numpy/numpy/pull/30376
"""

import numpy as np
from hypothesis import strategies as st

from morph import relations

PINS = {"bad": ["numpy==2.4.6"], "good": None}


def check(engine):
    return engine.check(
        lambda a, q: np.quantile(a, q),
        relations.dtype("a"),
        a=relations.arrays(["int8", "int16", "int32"]),
        q=st.floats(0, 1),
    )
