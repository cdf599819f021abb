"""After an overwrite, a bidict's `values()` is in another order than its keys and items.

https://github.com/jab/bidict/blob/main/CHANGELOG.rst
"""

from bidict import bidict
from hypothesis import strategies as st

from morph import objects

PINS = {"bad": ["bidict==0.23.1"], "good": ["bidict==0.24.1"]}


def check(engine):
    digits = st.integers(0, 9)
    mapping = objects.Interface(
        bidict, operations={"forceput": [digits, digits]}, observers=["keys", "values", "items"]
    )
    return engine.check(mapping, objects.survives(lambda old: bidict(list(old.items()))))
