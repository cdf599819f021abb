"""`Series.kurt` takes small moments for rounding error, and returns 0 for small values.

https://github.com/pandas-dev/pandas/pull/62405
"""

import pandas as pd
from hypothesis import strategies as st

from morph import relations

PINS = {"bad": ["pandas==2.2.3", "numpy==2.4.6"], "good": ["pandas==3.0.2", "numpy==2.4.6"]}


def check(engine):
    return engine.check(
        lambda xs: pd.Series(xs).kurt(),
        relations.scale("xs", degree=0),
        xs=st.lists(st.integers(-100, 100), min_size=4),
    )
