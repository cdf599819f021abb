"""A strategy for networkx graphs of every density."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from random import Random
from typing import Any

from hypothesis import strategies as st

from morph import UsageError
from morph.extend.options import refusal, whole_number

_MOST_NODES = 1000
_DRAWN_ONE_BY_ONE = 12  # the edges of later nodes come from a seed
_DENSITIES = (0.5, 0.1, 0.2, 0.35, 0.5, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 0.05, 0, 1, 0.6)
_WEIGHTS = (1, 1, 2, 2, 3, 5, 10, 100)


def graphs(
    *,
    min_nodes: int = 1,
    max_nodes: int = 10,
    directed: bool = False,
    connected: bool = False,
    weighted: bool | st.SearchStrategy[Any] = False,
) -> st.SearchStrategy[Any]:
    """networkx graphs, from empty to complete, whose nodes and edges were added in any order.

    The nodes are numbered from 0, and there are no self-loops.
    connected: every node can be reached from every other, also if the graph is directed.
    weighted: each edge has a "weight", a small positive integer or a value of this strategy.
    """
    whole_number(
        "graphs", "max_nodes", max_nodes, whole_number("graphs", "min_nodes", min_nodes, 0)
    )
    if max_nodes > _MOST_NODES:
        raise refusal("graphs", "max_nodes", f"at most {_MOST_NODES:,}", max_nodes)
    if not isinstance(weighted, bool | st.SearchStrategy):
        raise refusal("graphs", "weighted", "True, False or a strategy of weights", weighted)
    try:
        import networkx as nx
    except ModuleNotFoundError:
        raise UsageError("graphs() needs networkx: pip install networkx.") from None
    near = min(max_nodes, _DRAWN_ONE_BY_ONE)
    length = 6 + near + near * (near - 1) // (1 if directed else 2) * (2 if weighted is True else 1)
    # One draw for all. Of many, Hypothesis would change just one for most of its examples.
    rolls = st.binary(min_size=length, max_size=length)

    # Named and called like this function, so that the strategy's repr is the call that made it.
    @st.composite
    def graphs(draw: st.DrawFn, /, **_: Any) -> Any:
        drawn = draw(rolls)
        random = Random(seed := int.from_bytes(drawn[-4:]))
        dice = itertools.chain(drawn[:-4], iter(lambda: random.randrange(256), None))
        plain = nx.DiGraph() if directed else nx.Graph()
        _fill(plain, dice, min_nodes, max_nodes, has_weights=weighted is True)
        if connected and len(plain) > 1:
            parts = nx.strongly_connected_components if directed else nx.connected_components
            firsts = sorted(map(min, parts(plain)))
            plain.add_edges_from(itertools.pairwise(firsts))
            if directed and len(firsts) > 1:
                plain.add_edge(firsts[-1], firsts[0])
        plain = nx.convert_node_labels_to_integers(plain)
        nodes, edges = list(plain), list(plain.edges(data=True))
        if weighted is not False:
            pool = [1] if weighted is True else [draw(weighted) for _ in edges[:200]]
            for (_u, _v, data), weight in zip(edges, itertools.cycle(pool)):
                data.setdefault("weight", weight)
        if seed:
            random.shuffle(nodes)
            random.shuffle(edges)
        graph = type(plain)()
        graph.update(edges, nodes)
        return graph

    options = {"directed": directed, "connected": connected, "weighted": weighted}
    given = {name: value for name, value in options.items() if value is not False}
    return graphs(min_nodes=min_nodes, max_nodes=max_nodes, **given)


def _fill(graph: Any, dice: Iterator[int], least: int, most: int, *, has_weights: bool) -> None:
    """Add nodes and edges by rolls from 0 to 255. Shrinking one to 0 drops just its own."""
    # There are few small graphs, so they get few of the rolls.
    count = least + int((most + 1 - least) * (next(dice) / 256) ** 0.6)
    density = _DENSITIES[next(dice) % len(_DENSITIES)]
    dropped = [node for node in range(min(most, _DRAWN_ONE_BY_ONE)) if not next(dice)]
    graph.add_nodes_from(range(count))
    for node in range(count):
        pairs = [(other, node) for other in range(node)]
        for pair in pairs + [pair[::-1] for pair in pairs if graph.is_directed()]:
            roll = next(dice)
            data = {"weight": _WEIGHTS[next(dice) % len(_WEIGHTS)]} if has_weights else {}
            if roll >= 256 * (1 - density):
                graph.add_edge(*pair, **data)
    graph.remove_nodes_from([node for node in dropped if node < count][: count - least])
