"""`all_node_cuts` misses cuts, depending on the order in which the graph was built.

https://github.com/networkx/networkx/issues/6533
"""

import networkx as nx

from morph import relations

PINS = {"bad": ["networkx==3.2.1"], "good": ["networkx==3.3"]}
SOURCES = 300


def check(engine):
    return engine.check(
        lambda graph: set(map(frozenset, nx.all_node_cuts(graph))),
        relations.layout("graph"),
        graph=relations.graphs(min_nodes=2, connected=True),
    )
