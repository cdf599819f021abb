"""networkx graphs. Their items are the nodes along axis 0, and the edges along axis 1."""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any

from morph._values.family import Family
from morph._values.kinds import state

Edge = tuple[Any, ...]  # its two ends and, in a multigraph, its key


class Graphs(Family):
    def parts(self, value: Any) -> dict[Any, Any]:
        edges = {edge: value.edges[edge] for edge in _in_order_added(value)}
        return {"nodes": dict(value.nodes(data=True)), "edges": edges}

    def labels(self, value: Any) -> dict[str, Any]:
        return {"directed": value.is_directed(), "multigraph": value.is_multigraph(), **_own(value)}

    def replace(self, value: Any, changes: Mapping[Any, Any]) -> Any:
        parts = {**self.parts(value), **changes}
        return _built(value, parts["nodes"].items(), parts["edges"].items())

    def shape(self, value: Any) -> tuple[int, ...]:
        return len(value), value.number_of_edges()

    def take(self, value: Any, places: Sequence[int], axis: int) -> Any:
        nodes, edges = (list(part.items()) for part in self.parts(value).values())
        if axis:
            return _built(value, nodes, [edges[at] for at in places])
        kept = dict(nodes[at] for at in places)
        return _built(
            value, kept.items(), [e for e in edges if e[0][0] in kept and e[0][1] in kept]
        )

    def join(self, values: Sequence[Any], axis: int) -> Any:
        parts = [self.parts(graph) for graph in values]
        nodes, edges = ([item for part in parts for item in part[key].items()] for key in parts[0])
        return _built(values[0], nodes, edges)

    def layouts(self, value: Any, random: Random) -> list[Any]:
        nodes, edges = (list(part.items()) for part in self.parts(value).values())
        shuffled = [random.sample(members, len(members)) for members in (nodes, edges)]
        return [_built(value, *shuffled), _built(value, nodes[::-1], edges[::-1])]

    def _from_items(self, like: Any, items: list[Any]) -> Any:
        return _built(like, [(node, {}) for node in items], [])

    def _storage(self, value: Any) -> Any:
        places = {node: at for at, node in enumerate(value)}
        sides = [value.adj, value.pred] if value.is_directed() else [value.adj]
        return list(value), [[places[n] for n in side[node]] for side in sides for node in value]

    _details = _storage

    def _code(self, value: Any, writer: Any) -> str | None:
        nodes, edges = self.parts(value).values()
        writer.spend(len(nodes) + len(edges))
        listed = [(*edge, data) if data or len(edge) > 2 else edge for edge, data in edges.items()]
        empty = writer.call(type(value), **value.graph)
        ends = dict.fromkeys(end for edge in edges for end in edge[:2])
        if list(ends) == list(nodes) and not any(nodes.values()) and not value.is_multigraph():
            return str(writer.call(type(value), listed, **value.graph))
        rows = (
            {node: [v for u, v, *_ in edges if u == node] for node in nodes}
            if len(nodes) < 30
            else {}
        )
        is_bare = not any([*nodes.values(), *edges.values(), value.graph, value.is_multigraph()])
        if is_bare and self._storage(type(value)(rows)) == self._storage(value):
            return str(writer.call(type(value), rows))
        # No constructor takes both the nodes and the edges in a given order.
        named = [(node, data) if data else node for node, data in nodes.items()]
        filled = writer.call("g.update", listed, named)
        return f"(lambda g: {filled} or g)({empty})"


def _own(graph: Any) -> dict[str, Any]:
    """Return the attributes of the graph as a whole, without those that freeze a view."""
    public = {name: part for name, part in state(graph).items() if not name.startswith("_")}
    return {name: part for name, part in public.items() if name != "frozen" and not callable(part)}


def _built(like: Any, nodes: Iterable[Any], edges: Iterable[tuple[Edge, Any]]) -> Any:
    graph = type(like)()
    vars(graph).update(_own(like))
    graph.graph = dict(like.graph)
    graph.add_nodes_from(nodes)
    graph.add_edges_from((*edge, data) for edge, data in edges)
    return graph


def _in_order_added(graph: Any) -> list[Edge]:
    """Return the edges in an order that, if they are added in it, keeps every node's neighbours."""

    def ends(u: Any, v: Any) -> Edge:
        return (u, v) if graph.is_directed() else tuple(sorted((u, v), key=_rank))

    rows = [[ends(u, v) for v in graph.adj[u]] for u in graph]
    if graph.is_directed():
        rows += [[(u, v) for u in graph.pred[v]] for v in graph]
    every = dict.fromkeys(itertools.chain(*rows), ())
    sorter: graphlib.TopologicalSorter[Edge] = graphlib.TopologicalSorter(every)
    for before, after in itertools.chain(*map(itertools.pairwise, rows)):
        sorter.add(after, before)
    try:
        pairs = list(sorter.static_order())
    except graphlib.CycleError:  # a view, or a copy that was made row by row
        pairs = list(every)
    return (
        [(u, v, key) for u, v in pairs for key in graph[u][v]] if graph.is_multigraph() else pairs
    )


def _rank(node: Any) -> tuple[str, int, str]:
    """Order any two nodes, and equal ones such as 1 and 1.0 alike."""
    return node if isinstance(node, str) else "", hash(node), str(node)
