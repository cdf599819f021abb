"""Overwriting a key of a `TLRUCache` with an item that has already expired keeps the old item.

https://github.com/tkem/cachetools/blob/master/CHANGELOG.rst
"""

from cachetools import TLRUCache
from hypothesis import strategies as st

from morph import objects, scripts

PINS = {"bad": ["cachetools==7.1.4"], "good": ["cachetools==7.1.5"]}


def check(engine):
    drawn = {"key": st.integers(0, 9), "ttl": st.integers(0, 10)}
    cache = objects.Interface(
        lambda: TLRUCache(10, ttu=lambda key, ttl, now: now + ttl, timer=lambda: 0),
        operations={"__setitem__": [*drawn.values()]},
        observers={"get": [drawn["key"]], "__len__": []},
    )
    overwrite = lambda cache, key, ttl: cache.__setitem__(key, ttl)  # noqa: E731
    replace = lambda cache, key, ttl: cache.pop(key, None).__setitem__(key, ttl)  # noqa: E731
    return engine.check(cache, scripts.equivalent(overwrite, replace, name="overwrite", draw=drawn))
