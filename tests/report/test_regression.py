import copy
import dataclasses
import datetime
import enum
import importlib
import math
import sys
from decimal import Decimal
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from IPython.core.interactiveshell import InteractiveShell

import morph
from morph import events, gui, objects, scripts
from morph._report import regression

ENGINE = morph.Engine(seed=0)


@pytest.fixture(autouse=True)
def no_rehearsal(monkeypatch):
    """These tests run the code themselves. `test_rehearsal.py` covers the run in a child."""
    monkeypatch.setattr(regression, "problem_with", lambda code, trial: None)


class Suit(enum.Enum):
    clubs = 1


@dataclasses.dataclass
class Card:
    suit: Suit
    rank: int


def run_test(code, **names):
    exec(code, names)
    (test,) = [item for name, item in names.items() if name.startswith("test_")]
    test()


def test_the_test_fails_on_the_fault_and_passes_on_the_mend():
    def sine(x):
        return x - x**3 / 6

    periodic = morph.Relation(
        'periodic"\nraise SystemExit',
        draw={"turns": st.integers(-5, 5)},
        follow=lambda run, turns: run.but(x=run["x"] + math.tau * turns),
        expect=morph.same(morph.close(abs=1e-9)),
        known_failure="too few terms",
    )
    (verdict,) = ENGINE.check(sine, periodic, x=st.floats(-10, 10)).values()
    code = verdict.witness.as_test()
    with pytest.raises(morph.Violation, match="turns = 1"):
        run_test(code, sine=sine, periodic=periodic)
    run_test(code, sine=math.sin, periodic=periodic)
    assert "from math import sin\n" in verdict.witness.replay(math.sin).as_test()


def test_several_sources_of_several_arguments_stay_paired():
    def area(width, height):
        return width * height + (width == 7)

    rules = [
        morph.Relation(
            "additive",
            sources=2,
            follow=lambda one, other: one.but(width=one["width"] + other["width"]),
            expect=lambda one, other, both: (
                both.output == one.output + other["width"] * one["height"]
            ),
        )
    ]
    report = ENGINE.check(area, rules, width=st.integers(1, 6), height=st.integers(1, 6))
    code = report["additive"].witness.as_test()
    with pytest.raises(morph.Violation, match="width = 7"):
        run_test(code, area=area, rules=rules)
    run_test(code, area=lambda width, height: width * height, rules=rules)


@pytest.mark.parametrize(
    "value",
    [
        "'\"\n\x1b\ud800",
        [math.nan, -math.inf, 1j, b"\0", frozenset({1}), set(), (1,), range(3)],
        np.asfortranarray(np.eye(2, 3, dtype=np.int8)),
        {Fraction(1, 3): Decimal("0.10")},
        datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC),
        Card(Suit.clubs, 3),
        [scripts.step("put", "a", Fraction(1, 2)), events.wait(3), events.checkpoint()],
        [gui.click("ok"), gui.type("name", "a'b")],
        pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}, index=[5, 6]),
        nx.Graph([(0, 1, {"weight": 2}), (1, 2)]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_input_is_rebuilt(value):
    seen = []

    def subject(x, side):
        seen.append(x)
        return side

    relation = morph.Relation("other side", follow=lambda run: run.but(side=1))
    report = ENGINE.check(subject, relation, x=morph.each([value]), side=morph.each([0]))
    code = report["other side"].witness.as_test()
    seen.clear()
    with pytest.raises(morph.Violation):
        run_test(code, subject=subject, relation=relation, Card=Card, Suit=Suit)
    assert type(seen[0]) is type(value) and morph.equal()(seen[0], value)


def test_an_interface_is_written_as_its_call():
    class Stack(list):
        def __copy__(self):
            return Stack(self[:1])

    stack = objects.Interface(Stack, {"append": [st.just(0)]}, {"__len__": []}, max_steps=5)
    copied = objects.survives(copy.copy)
    code = ENGINE.check(stack, copied)[copied.name].witness.as_test()
    with pytest.raises(morph.Violation, match="violated"):
        run_test(code, stack=stack, copied=copied)


def test_a_repr_that_is_not_the_value_is_not_run(capsys):
    class Odd:
        def __repr__(self):
            return "print('ran')"

    relation = morph.Relation("other", follow=lambda run: run.but(x=1))
    report = ENGINE.check(lambda x: x == 1, relation, x=morph.each([Odd()]))
    assert "x=morph.each([restored(Odd, {})])" in report["other"].witness.as_test()
    assert "@example" not in repr(report) and not capsys.readouterr().out


CELLS = [
    """
import collections, dataclasses, enum, functools, re, threading, xml.dom
import numpy as np
import morph
from hypothesis import strategies as st
from morph import comparators, relations

WEIGHTS = np.array([1, 2])

@dataclasses.dataclass
class Order:
    prices: list

@functools.cache
def weight(at, scale=int(WEIGHTS[0])):
    return int(WEIGHTS[at]) * scale * xml.dom.Node.ELEMENT_NODE

def total(order):
    return sum(price * weight(at) for at, price in enumerate(order.prices))

def first(xs, lock=None):
    return xs[0]

WORD, LEAST = re.compile("[a-z]+", re.I), 4
Point = collections.namedtuple("Point", "x y", defaults=[0])
Side = enum.Enum("Side", "left right")

class Basket:
    def __init__(self, weight):
        self.weight = weight

    def top(self, xs):
        return self.weight * xs[0]

def top(xs):
    return WORD.search(f"{xs[0]}a").start() + xs[0]

def logged(function):
    return lambda xs: function(xs)

@logged
def head(xs):
    return xs[0]

@np.vectorize(signature="(n)->()")
def last(xs):
    return xs[-1]

def queried(xs):
    import pandas
    return pandas.DataFrame({"x": xs}).query("x >= @LEAST").index.tolist()
""",
    """
orders, lists = morph.each([Order([3, 4])]), morph.each([[3, 4]])
backwards = [
    morph.Relation(
        "backwards",
        follow=lambda run, step=step: run.but(order=Order(run["order"].prices[::step])),
        expect=morph.same(comparators.through(abs, morph.close(abs=0.5))),
    )
    for step in [-1]
]
""",
]


def in_a_notebook(cells, tmp_path, monkeypatch):
    """Run cells, and return the notebook's variables."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell()
    for cell in cells:
        shell.run_cell(cell, store_history=True).raise_error()
    return shell.user_ns


def kept_in_a_notebook(check, tmp_path, monkeypatch):
    """Return the test that a notebook writes for a check's witness."""
    last = f"(verdict,) = {check}.values()\ncode = verdict.witness.as_test()"
    return in_a_notebook([*CELLS, last], tmp_path, monkeypatch)["code"]


@pytest.mark.parametrize(
    ("check", "written"),
    [
        ("total, backwards, order=orders", "class Order:"),
        ("first, relations.permute('xs').but(name='p'), xs=lists", "relations.permute('xs').but("),
        ("first, relations.vary('xs', st.just([5])), xs=lists", "'xs', st.just([5])"),
        ("first, relations.matches(lambda xs: max(xs)), xs=lists", "matches(lambda xs: max(xs))"),
        ("functools.partial(first), relations.reverse('xs'), xs=lists", "partial(first)"),
        ("top, relations.reverse('xs'), xs=lists", "re.compile('[a-z]+', 2)"),
        ("head, relations.reverse('xs'), xs=lists", "@logged\n    def head(xs):"),
        ("last, relations.reverse('xs'), xs=lists", "@np.vectorize("),
        (
            "first, relations.reverse('xs'), xs=morph.each([[__import__('sympy').S('x**2'), 1]])",
            "Pow(Symbol('x'), Integer(2))",
        ),
        ("queried, relations.reverse('xs'), xs=lists", "LEAST = 4"),
        ("Basket(2).top, relations.reverse('xs'), xs=lists", "class Basket:"),
        (
            "first, relations.reverse('xs'), xs=morph.each([[Point(Basket(1)), Point(Side.left)]])",
            "namedtuple('Point', ['x', 'y'], defaults=[0])",
        ),
    ],
)
def test_a_notebooks_test_runs_with_nothing_but_itself(check, written, tmp_path, monkeypatch):
    code = kept_in_a_notebook(f"morph.check({check})", tmp_path, monkeypatch)
    assert written in code and "fill in" not in code
    with pytest.raises(morph.Violation, match="1 violated"):
        run_test(code, __name__=__name__)


SHELF = """
import functools, morph

titles = []

def reset():
    titles[:] = ["a", "b"]

def create(title):
    titles.append(title)
    return title

class Shelf(morph.extend.Subject):
    def reset(self):
        self.titles = ["a", "b"]

    def create(self, title):
        self.titles.append(title)
        return title

    def remove(self, title):
        self.titles.remove(title)

    def listed(self, start):
        return self.titles[start:]

def listed(start, titles=titles):
    return titles[start:]

def check(subject, reset, create, remove):
    undo = morph.relations.undo(create, remove, ["a"])
    (verdict,) = morph.Engine(reset=reset).check(subject, undo, start=morph.each([0])).values()
    return verdict.witness.as_test()
"""


@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize(
    "check",
    [
        "check(listed, reset, create, titles.remove)",
        "(lambda it: check(it.listed, it.reset, it.create, it.remove))(Shelf())",
    ],
)
def test_parts_that_share_an_object_still_do(check, is_imported, tmp_path, monkeypatch):
    if is_imported:
        (tmp_path / f"{tmp_path.name}.py").write_text(SHELF)
        monkeypatch.syspath_prepend(tmp_path)
        code = eval(check, vars(importlib.import_module(tmp_path.name)))
    else:
        code = in_a_notebook([SHELF, f"code = {check}"], tmp_path, monkeypatch)["code"]
    with pytest.raises(morph.Violation, match="1 violated"):
        run_test(code, __name__=__name__)


def test_what_has_no_code_is_named_at_the_top_and_fails_the_test(tmp_path, monkeypatch):
    check = "morph.check(lambda xs: first(xs, lock), relations.reverse('xs'), xs=lists)"
    code = kept_in_a_notebook(f"((lock := threading.Lock()) and {check})", tmp_path, monkeypatch)
    assert code.index("fill in: <unlocked") < code.index("def ")
    with pytest.raises(AssertionError, match="Fill in lock, which has no code"):
        run_test(code)
    with pytest.raises(morph.Violation):
        run_test(code, lock=None)


def test_an_importable_relation_is_imported(tmp_path, monkeypatch):
    (tmp_path / "house_rules.py").write_text(
        "import morph\nRULES = [morph.relations.reverse('xs')]\ndef test_it(xs): return xs[0]"
    )
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("house_rules")
    (verdict,) = ENGINE.check(module.test_it, module.RULES, xs=morph.each([[1, 2]])).values()
    code = verdict.witness.as_test()
    assert "from house_rules import RULES\n" in code
    with pytest.raises(morph.Violation):
        run_test(code)


@pytest.mark.parametrize(
    "relation",
    [
        morph.stochastic.tolerate(morph.relations.reverse("xs"), rate=0.1),
        morph.stochastic.in_distribution([morph.relations.reverse("xs")])[0],
        morph.relations.insert("xs", st.integers(0, 9).map(lambda n: 2 * abs(n))),
    ],
    ids=["tolerate", "in_distribution", "mapped strategy"],
)
def test_wrapped_relations_and_mapped_strategies_need_no_blank(relation):
    report = ENGINE.check(lambda xs: (xs[0], len(xs)), relation, xs=morph.each([[1, 2]]))
    with pytest.raises(morph.Violation):
        run_test(report[relation.name].witness.as_test())


def test_a_fault_that_depends_on_strides_is_kept():
    turned = morph.each([np.arange(24).reshape(2, 3, 4).transpose(1, 0, 2)])
    relation = morph.relations.matches(lambda a: a.ravel())
    witness = ENGINE.check(lambda a: a.ravel("K"), relation, a=turned)[relation.name].witness
    with pytest.raises(morph.Violation):
        run_test(witness.as_test())
