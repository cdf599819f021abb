"""What `morph.extend` promises a domain."""

import contextlib
import graphlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import grimp
import pytest
from hypothesis import strategies as st

import morph
from morph import Comparison, Relation, extend

engine = morph.Engine(max_examples=10, seed=0)
again = Relation("again", follow=lambda run: run.but(), repeats=True)


class Doubler(extend.Subject):
    is_open, opened = False, 0

    def sources(self):
        return {"x": st.integers(0, 1000)}

    @contextlib.contextmanager
    def session(self):
        self.is_open, self.opened = True, self.opened + 1
        yield
        self.is_open = False

    def __call__(self, x):
        assert self.is_open
        return 2 * x


@pytest.mark.parametrize("options", [{}, {"timeout": 20}, {"executor": ThreadPoolExecutor(2)}])
def test_a_session_is_open_wherever_a_subject_is_called(options):
    subject, reference = Doubler(), Doubler()
    relations = again, morph.relations.matches(reference)
    assert morph.Engine(max_examples=10, **options).check(subject, relations).ok
    assert subject.opened == reference.opened == (0 if "timeout" in options else 1)
    assert not subject.is_open and not reference.is_open


def test_extra_calls_run_afresh_and_are_shown_only_if_they_crash():
    turns = itertools.count()

    def expect(run):
        first, second = yield [extend.extra(run.but()), extend.extra(run.but())]
        assert first.output != second.output
        yield extend.extra(run.but(x=-run["x"]))
        return True

    def subject(x):
        assert x > -40
        return next(turns)

    relation = Relation("extra", follow=None, expect=expect)
    witness = engine.check(subject, relation, x=st.integers(0, 1000))["extra"].witness
    assert witness.status == "crashed" and [run["x"] for run in witness.runs] == [40, -40]


def test_when_may_ask_for_calls():
    def when(run):
        return (yield run.but(x=run["x"] + 1)).output % 4 == 0

    relation = again.but(when=when)
    verdict = morph.check(Doubler(), relation, x=morph.each([1, 2, 3]))["again"]
    assert (verdict.trials, verdict.skipped, len(verdict.example.runs)) == (2, 1, 2)


class Says(extend.Policy):
    def __init__(self, word, holds=True):
        self.word, self.holds = word, holds

    def bind(self, relation, check):
        return relation.but(name=f"{relation.name} {self.word}")

    def tally(self):
        return self

    def add(self, trial):
        pass

    def conclude(self):
        return Comparison(self.holds, self.word, remarks=[f"{self.word} doubts"])


def test_policies_apply_in_order_and_each_has_its_say():
    verdict = engine.check(Doubler(), again.but(policies=[Says("a"), Says("b")]))["again a b"]
    assert verdict.ok and verdict.summary.explanation == "b\na"
    assert verdict.remarks == ("a doubts", "b doubts")
    assert not engine.check(Doubler(), again.but(policies=[Says("a", False), Says("b")])).ok


def test_a_review_sets_a_failed_trial_aside_with_its_reason():
    class OnlyOdd(extend.Policy):
        def review(self, relation, trial):
            (half,) = yield [trial.runs[0].but(x=trial.runs[0]["x"] // 2)]
            if half.output == trial.runs[0]["x"]:
                raise extend.Skip("it was even")

    never = Relation("never", follow=None, expect=lambda run: False, policies=[OnlyOdd()])
    verdict = morph.check(Doubler(), never, x=morph.each([2, 4, 5]))["never"]
    assert verdict.skips == {"it was even": 2} and verdict.witness.runs[0]["x"] == 5


def test_a_relation_without_a_follow_up_needs_an_expectation():
    with pytest.raises(morph.UsageError, match="nothing to compare"):
        Relation("alone", follow=None)


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("morph", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(graph.modules)


class Improvised(extend.Policy):
    def __init__(self, conclusion=None, **members):
        self.conclude = lambda: conclusion
        vars(self).update(members)

    def tally(self):
        return self

    def add(self, trial):
        pass


def status(*policies, subject=None):
    plus_one = Relation("r", follow=lambda run: run.but(x=run["x"] + 1), policies=policies)
    sources = {"x": morph.each([0, 2])} if subject else {}
    return engine.check(subject or Doubler(), plus_one, **sources)["r"].status


def test_a_tolerated_violation_stands_unless_its_own_tally_excuses_it():
    assert status(Improvised(tolerant=True)) == "violated"
    assert status(Improvised(tolerant=True), Improvised(True)) == "violated"
    assert status(Improvised(False, tolerant=True)) == "violated"
    assert status(Improvised(True, tolerant=True)) == "held"


def test_a_method_that_needs_no_case_may_be_a_plain_function():
    class WithFirst(Doubler):
        def first_inputs(self):
            return [{"x": -7}]

    positive = Relation("r", follow=None, expect=lambda run: run.output >= 0)
    reviewed = positive.but(policies=[Improvised(review=lambda relation, trial: None)])
    assert engine.check(WithFirst(), reviewed)["r"].witness.runs[0]["x"] == -7


def test_a_bind_that_returns_nothing_is_named():
    with pytest.raises(morph.UsageError, match=r"Improvised\.bind"):
        status(Improvised(bind=lambda relation, check: None))


def test_same_does_not_take_an_error_for_an_output_of_none():
    lets_through = Improvised(judges_error=lambda error, is_invalid: True)
    assert status(lets_through, subject=lambda x: {0: 5, 1: 5, 2: None}[x]) == "violated"
    assert status(lets_through, subject=lambda x: {0: 5, 1: 5}[x]) == "held"
