import io

import networkx as nx
import numpy as np
from hypothesis import strategies as st
from rich.console import Console

import morph
from morph import exhibits

shifted = morph.Relation(
    "shifted", draw={"k": st.integers(1, 9)}, follow=lambda run, k: run.but(x=run["x"] + k)
)
replaced = morph.Relation("replaced", follow=lambda run: run.but(x=0))


def text_for(value, relation=replaced):
    return str(morph.check(lambda x: x, relation, x=morph.each([value])))


def test_a_violation_reads_in_full():
    def power(x, n):
        return x**n

    report = morph.Engine(seed=7).check(power, shifted, x=st.integers(0, 9), n=st.just(2))
    assert (
        str(report)
        == """\
power: 1 violated
  violated  shifted: 1 trial

violated  shifted
  drawn k = 1
  source
    x = 0
    n = 2
    output = 0
  follow-up
  * x = 1
    n = 2
  * output = 1
  0 vs 1, 1 apart
  pin its source: @example(x=0, n=2)

Repeat this search with @seed(7) or morph.Engine(seed=7). Replay one trial
with report['shifted'].witness.replay(subject)."""
    )


def test_objects_are_described_and_not_addressed():
    class Box:
        def __init__(self):
            self.size = 3

    assert "Graph(nodes=[0, 1], edges=[(0, 1)])" in text_for(nx.path_graph(2))
    assert "Box(size=3)" in text_for(Box()) and "0x" not in text_for([Box(), object(), len])


def test_huge_values_are_cut_short_and_fit_80_columns():
    for value in (list(range(10**5)), "y" * 10**5, np.arange(10.0**6).reshape(1000, -1)):
        lines = text_for(value).splitlines()
        assert len(lines) < 45 and max(map(len, lines)) <= 76


def test_users_text_is_neither_markup_nor_terminal_codes():
    class Loud:
        def __repr__(self):
            return "\x1b[2J[/bold]\r"

    hostile = "[red]\x1b]0;title\x07[/oops]"
    shown = [exhibits.Table(hostile, [hostile], [[hostile]]), exhibits.Code(hostile, hostile)]
    verdict = morph.Comparison(False, hostile, exhibits=[*shown, exhibits.Timeline("", [hostile])])
    relation = replaced.but(name=hostile, expect=lambda *runs: verdict)
    report = morph.check(lambda x: x, relation, x=morph.each([Loud()]))
    file = io.StringIO()
    Console(file=file, width=80).print(report)
    for text in (str(report), file.getvalue()):
        assert "[red]" in text and "[/bold]" in text and not set(text) & set("\x1b\x07\r")


def test_marked_cells_show_without_colour():
    table = exhibits.Table("meshes", ["n", "T"], [["4", "1.5"], ["8", "9.5"]], marked=[(1, 1)])
    relation = replaced.but(expect=lambda *runs: morph.Comparison(False, "no", exhibits=[table]))
    assert "    4  1.5\n    8  9.5*" in text_for(1, relation)
