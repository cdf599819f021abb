"""`top_k` reads from the wrong end of a frame that remembers being sorted.

https://github.com/pola-rs/polars/issues/20719
"""

from morph import relations

PINS = {"bad": ["polars==1.19.0"], "good": ["polars==1.20.0"]}
SOURCES = 300


def check(engine):
    return engine.check(
        lambda frame: frame.top_k(1, by="x"),
        relations.layout("frame"),
        frame=relations.tables({"x": int}, kind="polars"),
    )
