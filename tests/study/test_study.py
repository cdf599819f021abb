import importlib
import json
import statistics
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import strategies as st

import morph
from morph import Relation
from morph.study import Result, Study

SPREAD = '''
import functools

def spread(xs):
    """The range of the numbers."""
    if len(xs) > 4:
        xs = sorted(xs)
        return xs[-1] - xs[0]
    return max(xs) - min(xs)

@functools.cache
def halvings(x):
    count = 0
    while x > 1:
        x //= 2
        count += 1
    return count

def never_called(x):
    return x + 1
'''
LISTS = st.lists(st.integers(-50, 50), min_size=1, max_size=7)
permuted = Relation("reversed", follow=lambda run: run.but(xs=run["xs"][::-1]))
shifted = Relation("shifted", follow=lambda run: run.but(xs=[x + 3 for x in run["xs"]]))
widened = Relation(
    "widened",
    follow=lambda run: run.but(xs=[*run["xs"], max(run["xs"]) + 1]),
    expect=lambda narrow, wide: wide.output == narrow.output + 1,
)
RELATIONS = [permuted, shifted, widened]
ENGINE = morph.Engine(max_examples=30, seed=1)


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    (folder / "studied.py").write_text(SPREAD)
    sys.path.insert(0, str(folder))
    yield importlib.import_module("studied")
    sys.path.remove(str(folder))
    assert (folder / "studied.py").read_text() == SPREAD


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store") / "spread.jsonl"


@pytest.fixture(scope="module")
def result(module, store):
    return Study(module, engine=ENGINE, store=store).run(module.spread, RELATIONS, xs=LISTS)


def table(result):
    return result.to_pandas().to_dict("records")


def test_relations_are_ranked_and_survivors_shown(module, result):
    scores = result.scores
    assert scores["widened"] > scores["shifted"] > scores["reversed"] == 0
    assert result.subset == ["widened"]
    # Either branch is right for any length, so these change nothing.
    assert result.survivors and all("len(xs)" in fault.diff for fault in result.survivors)
    assert "+    if len(xs) >= 4:" in repr(result) and "<table" in result._repr_html_()
    assert not any("x + 1" in fault.diff for fault in result.faults)
    assert module.spread([1, 5]) == 4


def test_skipping_unreached_tests_leaves_the_table_as_it_is(module, result):
    study = Study(
        module, engine=morph.Engine(max_examples=30, seed=1, workers=2), skip_unreached=False
    )
    every = study.run(module.spread, RELATIONS, xs=LISTS)
    assert table(every) == table(result) and every._runs > result._runs


def test_an_interrupted_study_resumes(module, result, store, tmp_path):
    lines = store.read_text().splitlines()
    cut = tmp_path / "cut.jsonl"
    cut.write_text("\n".join(lines[:-4])[:-9])
    with pytest.raises(morph.UsageError, match="Run it again to resume"):
        Result.load(cut)
    resumed = Study(module, engine=ENGINE, store=cut).run(module.spread, RELATIONS, xs=LISTS)
    assert table(resumed) == table(Result.load(cut)) == table(result)
    assert len(cut.read_text().splitlines()) == len(lines) - 4 + 1 + 5  # a plan, and what was lost


def test_a_changed_relation_reuses_no_stored_verdict(module, result, store, tmp_path):
    copy = tmp_path / "copy.jsonl"
    copy.write_text(store.read_text())
    weaker = [permuted, shifted, widened.but(expect=lambda narrow, wide: wide.output > -(10**6))]
    again = Study(module, engine=ENGINE, store=copy).run(module.spread, weaker, xs=LISTS)
    assert again.scores["widened"] < result.scores["widened"]


def test_hangs_time_out_and_caches_hide_nothing(module):
    doubled = Relation(
        "doubled",
        follow=lambda run: run.but(x=2 * run["x"]),
        expect=lambda small, large: large.output == small.output + 1,
    )
    study = Study(module.halvings, engine=morph.Engine(timeout=1))
    result = study.run(module.halvings, doubled, x=morph.each([2, 2, 4, 5, 6]))
    rows = result.to_pandas()

    def column(change):
        (fault,) = [one for one in result.faults if one.diff.endswith(change)]
        return list(rows[rows.fault == fault.name].doubled)

    assert column("x //= 1") == ["hang"] * 5 and column("count += 2") == [1] * 5


def test_versions_of_the_users_own():
    versions = {
        "drops the first": lambda xs: max(xs[1:] or xs) - min(xs),
        "crashes": lambda xs: 1 / 0,
        "correct": lambda xs: max(xs) - min(xs),
    }
    result = Study(faults=versions, engine=ENGINE).run(versions["correct"], RELATIONS, xs=LISTS)
    assert [fault.name for fault in result.survivors] == ["correct"]
    assert result.cleaning["crashes"] == 30 and result.scores["reversed"] == pytest.approx(2 / 3)


def test_faults_reach_a_function_of_the_standard_library():
    relation = Relation("shifted", follow=lambda run: run.but(data=[x + 3 for x in run["data"]]))
    study = Study(statistics, faults=8, engine=morph.Engine(max_examples=10))
    result = study.run(statistics.variance, relation, data=LISTS.filter(lambda xs: len(xs) > 1))
    assert len(result.faults) == 8 and result.scores["shifted"] > 0


def test_object_laws_can_be_studied(tmp_path, monkeypatch):
    from morph import objects

    (tmp_path / "studied_stack.py").write_text(
        textwrap.dedent("""
        class Stack:
            def __init__(self):
                self.items = []
            def push(self, item):
                self.items.append(item)
            def top(self):
                return self.items[-1]
            def copy(self):
                twin = Stack()
                twin.items = list(self.items)
                return twin
        """)
    )
    monkeypatch.syspath_prepend(tmp_path)
    kind = importlib.import_module("studied_stack").Stack
    stack = objects.Interface(kind, operations={"push": [st.integers(0, 9)]}, observers={"top": []})
    study = Study(kind.copy, engine=morph.Engine(max_examples=10))
    result = study.run(stack, objects.survives(kind.copy))
    assert list(result.scores.values()) == [1.0]


@pytest.mark.parametrize(
    ("message", "misuse"),
    [
        ("has no faults", lambda: Study()),
        ("has no faults", lambda: Study(statistics, faults=0)),
        ("no Python source", lambda: Study(max).run(max, permuted, xs=LISTS)),
        ("into one file", lambda: Study([statistics, json]).run(max, permuted, xs=LISTS)),
        ("hold without a fault", lambda: Study(statistics).run(max, shifted, xs=LISTS)),
        ("reach no line", lambda: Study(statistics, engine=ENGINE).run(max, permuted, xs=LISTS)),
    ],
)
def test_misuse(message, misuse):
    with pytest.raises(morph.UsageError, match=message):
        misuse()


def test_a_file_that_is_no_study_is_left_alone(tmp_path):
    notes = Path(tmp_path, "notes.txt")
    notes.write_text("mine")
    with pytest.raises(morph.UsageError, match="not a study"):
        Study(statistics, store=notes).run(max, permuted, xs=LISTS)
    assert notes.read_text() == "mine"


def test_a_subject_that_keeps_state_between_runs_is_refused(tmp_path):
    def subject(xs):
        with open(tmp_path / "calls", "a") as file:
            file.write(".")
            return xs[0] if file.tell() > 4 else 0

    study = Study(faults={"same": subject})
    with pytest.raises(morph.UsageError, match="only 0 of 2 tests pass reliably"):
        study.run(subject, permuted, xs=morph.each([[1, 2], [3, 4]]))


def test_faults_show_in_small_quantities_and_in_arguments():
    def energy(xs):
        return sum(xs) * 1.602e-19

    faults = {"drops": lambda xs: energy(xs[1:]), "empties": lambda xs: (energy(xs), xs.clear())[0]}
    study = Study(faults=faults, engine=morph.Engine(max_examples=5))
    lists = morph.each([[1.1, 2.3], [4.7, 9.1]])
    result = study.run(energy, permuted, morph.relations.matches(energy), xs=lists)
    assert result.scores == {"reversed": 0.5, "matches(energy)": 1}
