"""`triangles` compares nodes with `is`, so a self-loop counts as triangles.

https://github.com/networkx/networkx/issues/7038
"""

import networkx as nx
from hypothesis import strategies as st

from morph import relations

PINS = {"bad": ["networkx==3.2"], "good": ["networkx==3.2.1"]}


def check(engine):
    node = st.integers(0, 7)
    return engine.check(
        lambda edges: nx.triangles(nx.Graph(edges)),
        relations.relabel("edges"),
        edges=st.lists(st.tuples(node, node)),
    )
