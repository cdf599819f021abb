"""Nobody knows the shortest path in a random graph, but its two ends can be swapped."""

import networkx as nx
from hypothesis import strategies as st

import morph

NODES = st.integers(0, 4)


def connected_graph(ring, chords):
    graph = nx.Graph()
    graph.add_weighted_edges_from((n, (n + 1) % len(ring), w) for n, w in enumerate(ring))
    graph.add_weighted_edges_from(chord for chord in chords if chord[0] != chord[1])
    return graph


WEIGHTS = st.integers(1, 20)
SOURCES = {
    "graph": st.builds(
        connected_graph,
        st.lists(WEIGHTS, min_size=5, max_size=5),
        st.lists(st.tuples(NODES, NODES, WEIGHTS), max_size=4),
    ),
    "start": NODES,
    "end": NODES,
}


def distance(graph, start, end):
    return nx.shortest_path_length(graph, start, end, weight="weight")


def distance_by_fewest_edges(graph, start, end):
    return nx.path_weight(graph, nx.shortest_path(graph, start, end), "weight")


symmetric = morph.Relation(
    "symmetric",
    follow=lambda source: source.but(start=source["end"], end=source["start"]),
)
no_shorter_detour = morph.Relation(
    "no detour is shorter",
    draw={"via": NODES},
    follow=lambda source, via: [source.but(end=via), source.but(start=via)],
    expect=lambda direct, first, second: morph.comparators.ascending()(
        direct.output, first.output + second.output
    ),
)
RELATIONS = [symmetric, no_shorter_detour]


@morph.holds(RELATIONS, **SOURCES)
def test_distance(graph, start, end):
    return distance(graph, start, end)


def test_forgotten_weights_are_caught():
    engine = morph.Engine(max_examples=1000)
    report = engine.check(distance_by_fewest_edges, no_shorter_detour, **SOURCES)
    assert report[no_shorter_detour.name].status == "violated"
