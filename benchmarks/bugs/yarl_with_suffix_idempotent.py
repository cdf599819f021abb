"""`URL.with_suffix` encodes a name that is already encoded.

https://github.com/aio-libs/yarl/pull/1468
"""

from hypothesis import strategies as st
from yarl import URL

from morph import relations

PINS = {"bad": ["yarl==1.18.3"], "good": ["yarl==1.19.0"]}


def check(engine):
    names = st.text(min_size=1).filter(lambda name: "/" not in name and name not in (".", ".."))
    return engine.check(
        lambda url: url.with_suffix(".txt"),
        relations.idempotent("url"),
        url=names.map(URL("https://example.org/dir/file").with_name),
    )
