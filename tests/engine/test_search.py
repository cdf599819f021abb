import asyncio
import collections
import functools
import itertools
import math
import queue
import random
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import Phase, assume, event, given, note, settings, target
from hypothesis import strategies as st

import morph
from morph import Relation, check

numbers = st.integers(-1000, 1000)
lists = st.lists(numbers, max_size=8)
negated = Relation("negated", follow=lambda source: source.but(x=-source["x"]))
reversed_ = Relation("reversed", follow=lambda source: source.but(xs=source["xs"][::-1]))
periodic = Relation(
    "periodic",
    draw={"turns": st.integers(-5, 5)},
    follow=lambda source, turns: source.but(x=source["x"] + math.tau * turns),
    expect=morph.same(morph.close(abs=1e-9)),
)


def shifted(by):
    return Relation(f"shifted {by}", follow=lambda source: source.but(x=source["x"] + by))


def only(report):
    (verdict,) = report.values()
    return verdict


def test_a_correct_subject_holds():
    report = check(math.sin, periodic, x=st.floats(-10, 10))
    verdict = report["periodic"]
    assert (verdict.status, verdict.trials, verdict.witness) == ("held", 100, None)
    assert report.ok and report and verdict.example.holds
    report.raise_if_failed()


def test_sources_and_parameters_shrink_together_and_replay():
    report = check(lambda x: x - x**3 / 6, periodic, x=st.floats(-10, 10))
    witness = report["periodic"].witness
    assert (witness.runs[0].inputs, witness.parameters) == ({"x": 0.0}, {"turns": 1})
    assert not report and not witness.holds and not witness.replay().holds
    assert witness.replay(math.sin).holds
    assert witness.replay(lambda angle: math.cos(angle)).holds
    assert witness.replay(parameters={"turns": 0}).holds
    assert witness.replay(inputs={"x": 2.0}).runs[0]["x"] == 2.0
    with pytest.raises(morph.Violation) as caught:
        report.raise_if_failed()
    assert caught.value.report is report and isinstance(caught.value, AssertionError)


def test_n_relations_share_one_source_run():
    calls = []
    report = check(lambda x: calls.append(x) or 1, *map(shifted, range(1, 9)), x=st.integers())
    assert report.ok and len(calls) == 100 * (1 + 8)


def test_one_violation_hides_no_other():
    report = check(lambda x: x % 2, *map(shifted, range(1, 9)), x=numbers)
    for by in range(1, 9):
        verdict = report[f"shifted {by}"]
        if by % 2:
            assert verdict.status == "violated" and verdict.witness.runs[0]["x"] == 0
        else:
            assert (verdict.status, verdict.trials) == ("held", 100)


def test_a_relation_whose_draws_give_up_starves_no_other():
    starved = periodic.but(name="starved", draw={"turns": st.nothing()})
    report = check(math.sin, starved, periodic, x=st.floats(-10, 10))
    assert [verdict.status for verdict in report.values()] == ["vacuous", "held"]
    assert report["periodic"].trials == 100


def test_two_sources_and_a_follow_up_that_reads_outputs():
    merged = Relation(
        "merged",
        sources=2,
        follow=lambda a, b: a.but(xs=[a.output, b.output]),
        expect=lambda a, b, both: both.output == sum(a["xs"] + b["xs"]),
    )
    assert check(lambda xs: sum(xs), merged, reversed_, xs=lists).ok
    witness = only(check(lambda xs: sum(set(xs)), merged, xs=lists)).witness
    assert len(witness.runs) == 3 and sum(len(run["xs"]) for run in witness.runs[:2]) == 2


def test_follow_ups_in_stages_see_earlier_runs():
    def twice(source):
        once = yield source.but(x=source.output)
        yield [once.but(x=once.output)]

    relation = Relation("stages", follow=twice, expect=lambda a, b, c: c.output == a["x"] + 3)
    assert check(lambda x: x + 1, relation, x=numbers).ok
    assert not check(lambda x: x + 2, relation, x=numbers).ok


def test_a_case_can_run_on_another_function():
    agrees = Relation("agrees", follow=lambda source: morph.Case(source.inputs, subject=abs))
    assert check(lambda n: max(n, -n), agrees, n=numbers).ok
    assert only(check(lambda n: n, agrees, n=numbers)).witness.runs[0]["n"] == -1


def test_draws_can_depend_on_sources():
    dropped = Relation(
        "dropped",
        draw={"at": lambda case: st.integers(0, len(case["xs"]) - 1)},
        follow=lambda source, at: source.but(xs=source["xs"][:at] + source["xs"][at + 1 :]),
        expect=lambda source, less, at: source.output - less.output == source["xs"][at],
    )
    assert check(lambda xs: sum(xs), dropped, xs=st.lists(numbers, min_size=1)).ok
    broken = only(check(lambda xs: sum(xs), dropped, xs=lists))
    assert broken.status == "broken" and broken.witness.runs[0]["xs"] == []


def test_arguments_can_depend_on_each_other():
    def dot(ys, xs):
        return sum(x * y for x, y in zip(xs, ys, strict=True))

    swapped = Relation("swapped", follow=lambda run: run.but(xs=run["ys"], ys=run["xs"]))
    same_length = lambda xs: st.lists(numbers, min_size=len(xs), max_size=len(xs))  # noqa: E731
    assert check(dot, swapped, ys=same_length, xs=lists).ok


def test_shared_strategies_reach_drawn_parameters():
    size = st.shared(st.integers(1, 50), key="size")
    relation = Relation(
        "shared",
        draw={"n": size},
        follow=lambda source: source.but(x=0),
        expect=lambda source, _, n: source["x"] == n,
    )
    assert check(lambda x: x, relation, x=size).ok


def test_sources_are_inferred_from_type_hints():
    def first(xs: "list[int]", default=0):
        return xs[0] if xs else default

    assert only(check(first, reversed_)).witness.runs[0].inputs in ({"xs": [0, 1]}, {"xs": [1, 0]})


def test_defaults_can_be_read_and_changed():
    doubled = Relation("doubled", follow=lambda source: source.but(n=source["n"] * 2))
    assert only(check(lambda x, n=3: x * n, doubled, x=numbers)).witness.runs[1]["n"] == 6


@pytest.mark.parametrize(
    ("subject", "sources"),
    [
        (math.log, {"x": st.floats(1, 9)}),
        (hex, {"x": numbers}),
        (np.cos, {"x": st.floats(1, 9)}),
        (lambda a=1, x=2, /, *rest: x + a, {"x": numbers}),
        (lambda **named: named["x"], {"x": numbers}),
    ],
)
def test_any_signature_can_be_called(subject, sources):
    assert only(check(subject, shifted(1), **sources)).status == "violated"


def test_few_sources_still_meet_many_parameters():
    relation = Relation(
        "rare", draw={"k": st.integers(0, 30)}, follow=lambda source, k: source.but(x=k)
    )
    witness = only(check(lambda x: x == 17, relation, x=st.just(0))).witness
    assert witness.parameters == {"k": 17}


def test_st_randoms_can_be_drawn_and_replayed():
    shuffled = Relation(
        "shuffled",
        draw={"rng": st.randoms()},
        follow=lambda source, rng: source.but(xs=rng.sample(source["xs"], len(source["xs"]))),
    )
    assert check(lambda xs: sum(xs), shuffled, xs=lists).ok
    witness = only(check(lambda xs: xs, shuffled, xs=lists)).witness
    assert witness.replay().runs[1].inputs == witness.runs[1].inputs


def test_global_generators_differ_from_case_to_case():
    first_draws = set()

    def subject(x):
        first_draws.add((random.random(), np.random.rand()))
        return 0

    before = random.getstate()
    check(subject, shifted(1), x=st.integers())
    morph.Engine(max_examples=3).check(abs, shifted(1), x=st.integers())
    assert random.getstate() == before
    assert len({a for a, _ in first_draws}) == len({b for _, b in first_draws}) == 200


def test_a_seed_repeats_a_run_whatever_relations_run_beside():
    def seen(seed, *others):
        cases = []
        spy = periodic.but(when=lambda source, turns: cases.append((source["x"], turns)) or True)
        morph.Engine(seed=seed).check(math.sin, *others, spy, x=st.floats(-9, 9))
        return cases

    assert seen(1) == seen(1, periodic.but(name="other")) != seen(2)


def test_a_near_miss_is_followed_to_a_violation():
    def bump(x):
        return math.sin(x) + 1e-8 / (1 + (x - 337.7) ** 2)

    odd = Relation(
        "odd",
        follow=lambda source: source.but(x=-source["x"]),
        expect=lambda a, b: morph.close(abs=9e-9)(a.output, -b.output),
    )

    def finds(phases):
        def one(seed):
            test = morph.Engine(seed=seed).holds(odd, x=st.floats(0, 1000))(bump)
            try:
                settings(phases=phases)(test)()
            except morph.Violation:
                return True
            return False

        return sum(map(one, range(10)))

    assert finds([Phase.generate, Phase.target]) >= finds([Phase.generate]) + 3


def test_check_works_inside_a_hypothesis_test():
    @settings(max_examples=3, deadline=None)
    @given(st.integers(1, 9))
    def outer(k):
        assert not check(lambda x: x * k, negated, x=numbers).ok

    outer()


class TestEach:
    def test_every_item_runs_once(self):
        calls = []
        verdict = only(check(lambda x: calls.append(x) or 1, negated, x=morph.each(range(1, 501))))
        assert verdict.trials == 500 and calls[::2] == list(range(1, 501))

    def test_a_lazy_data_set_is_read_no_further_than_needed(self):
        items = itertools.count()
        verdict = only(check(lambda x: x == 7, negated, x=morph.each(items)))
        assert verdict.witness.runs[0]["x"] == 7 and next(items) == 8

    def test_parameters_shrink_but_the_item_stays(self):
        verdict = only(check(lambda x: x > 100, periodic, x=morph.each(iter([1.0, 95.0]))))
        assert (verdict.witness.runs[0]["x"], verdict.witness.parameters) == (95.0, {"turns": 1})

    def test_it_mixes_with_strategies_and_other_data_sets(self):
        seen = set()
        subject = lambda x, a, b: seen.add((a, b)) or 1  # noqa: E731
        assert check(subject, negated, x=numbers, a=morph.each("pq"), b=morph.each([1, 2])).ok
        assert seen == set(itertools.product("pq", [1, 2]))

    @pytest.mark.parametrize("items", [[1], [1, 2], [1, 2, 3, 4]])
    def test_each_item_leads_one_trial_of_several_sources(self, items):
        leaders = []
        relation = Relation(
            "three", sources=3, follow=lambda a, b, c: leaders.append(a["x"]) or a.but(x=0)
        )
        check(lambda x: 1, relation, x=morph.each(items))
        assert leaders == items


class TestAwkwardSubjects:
    def test_mutated_arguments(self):
        def drain(xs):
            total = sum(xs)
            xs.clear()
            return total

        def pop_first(xs):
            return xs.pop(0) if xs else 0

        assert check(drain, reversed_, xs=lists).ok
        assert len(only(check(pop_first, reversed_, xs=lists)).witness.runs[0]["xs"]) == 2

    def test_callbacks_that_mutate_spoil_no_other_relation(self):
        def grow(source):
            source["xs"].append(0)
            return source.but()

        def sort_outputs(a, b):
            a.output.clear()
            return True

        vandal = Relation("vandal", follow=grow, expect=sort_outputs)
        assert check(lambda xs: sorted(xs), vandal, reversed_, xs=lists).ok

    def test_a_reused_output_buffer(self):
        buffer = np.zeros(1)

        def subject(x):
            buffer[0] = x
            return {"out": buffer}

        assert only(check(subject, negated, x=numbers)).status == "violated"

    def test_outputs_that_compare_by_identity(self):
        class Box:
            value = 0

        box = Box()

        def reused(x):
            box.value = x
            return box

        identical = negated.but(expect=lambda a, b: a.output is b.output is box)
        assert check(lambda x: box, identical, x=numbers).ok
        assert not check(reused, negated.but(expect=lambda a, b: a.output == b.output), x=numbers)
        assert not check(reused, negated, x=numbers).ok

    def test_generators(self):
        assert check(lambda xs: (x for x in sorted(xs)), reversed_, xs=lists).ok
        assert check(lambda xs: (1, iter(sorted(xs))), reversed_, xs=lists).ok
        assert only(check(lambda xs: iter(xs), reversed_, xs=lists)).status == "violated"

    def test_an_endless_generator_is_refused(self):
        verdict = only(check(lambda x: itertools.count(), negated, x=morph.each([1])))
        assert "islice" in verdict.witness.error.message

    @pytest.mark.parametrize("inside_loop", [False, True])
    def test_async_subjects(self, inside_loop):
        async def square(x):
            await asyncio.sleep(0)
            assume(x != 3)
            return x * x

        async def stream(x):
            yield x

        def both():
            return [only(check(f, negated, x=numbers)).status for f in (square, stream)]

        async def nested():
            return both()

        threads = threading.active_count()
        assert (asyncio.run(nested()) if inside_loop else both()) == ["held", "violated"]
        assert threading.active_count() == threads

    def test_uncopyable_inputs_have_an_escape(self):
        sources = {"x": numbers, "lock": st.builds(threading.Lock)}
        with pytest.raises(morph.UsageError, match="uncopied='lock'"):
            check(lambda x, lock: 1, negated, **sources)
        assert morph.Engine(uncopied="lock").check(lambda x, lock: 1, negated, **sources).ok

    def test_a_wrong_value_that_varies_is_a_violation(self):
        counter = itertools.count(1)
        verdict = only(check(lambda x: next(counter) if x > 5 else 0, negated, x=numbers))
        assert verdict.status == "violated"

    def test_a_failure_that_never_recurs_is_still_reported(self):
        counter = itertools.count()
        verdict = only(check(lambda x: next(counter) == 41, shifted(1), x=numbers))
        assert verdict.status == "violated"

    @pytest.mark.parametrize("source", [numbers, morph.each(range(9))])
    def test_hypothesis_calls_work_in_the_subject(self, source):
        def subject(x):
            note(x)
            event("called")
            assume(x % 2)
            return 1

        verdict = only(check(subject, negated, x=source))
        assert verdict.status == "held" and verdict.skipped


class TestNothingPassesSilently:
    @pytest.mark.parametrize(
        ("subject", "relation", "cause"),
        [
            (abs, negated.but(when=lambda source: False), "`when` was false"),
            (abs, negated.but(follow=lambda source: []), "no case"),
            (abs, negated.but(follow=lambda source: source.but(x=source["x"] + 0)), "differed"),
            (lambda x: None, negated, "every output was None"),
            (lambda x: np.full(2, np.nan), negated, "every output was NaN"),
            (lambda x: assume(False), negated, "assume"),
        ],
    )
    def test_vacuous(self, subject, relation, cause):
        report = morph.Engine(max_examples=10).check(subject, relation, x=numbers)
        assert only(report).status == "vacuous" and not report.ok
        assert cause in only(report).summary.explanation

    def test_a_reused_output_that_cannot_be_copied_is_vacuous(self):
        mailbox = queue.Queue()
        verdict = only(check(lambda x: mailbox.put(x) or mailbox, negated, x=numbers))
        assert verdict.status == "vacuous" and "very same object" in verdict.summary.explanation

    def test_a_fixture_that_is_refilled_and_returned_is_read_after_each_call(self):
        @morph.holds(negated, x=numbers)
        def test(x, results):
            results.append(x)
            return results

        with pytest.raises(morph.Violation, match="1 violated"):
            test(results=collections.deque(maxlen=1))

    def test_constants_and_cached_objects_may_be_shared(self):
        cached = functools.cache(lambda size: queue.Queue(size))
        assert check(lambda x: cached(abs(x)), negated, x=numbers).ok
        assert check(lambda x: Phase.reuse, negated, x=numbers).ok

    @pytest.mark.parametrize("source", [st.nothing(), morph.each([])])
    def test_no_source_case_is_vacuous(self, source):
        assert only(check(abs, negated, x=source)).status == "vacuous"

    def test_a_copied_array_is_no_difference_but_its_layout_is(self):
        arrays = morph.each([np.ones((2, 3))])
        copied = Relation("copied", follow=lambda run: run.but(a=run["a"].copy()))
        turned = Relation("turned", follow=lambda run: run.but(a=np.asfortranarray(run["a"])))
        report = check(lambda a: a.sum(), copied, turned, a=arrays)
        assert [verdict.status for verdict in report.values()] == ["vacuous", "held"]

    def test_a_determinism_check_says_that_it_repeats(self):
        again = Relation("again", follow=lambda source: source.but(), repeats=True)
        assert check(abs, again, x=numbers).ok
        assert only(check(lambda x: random.random(), again, x=numbers)).witness.runs[0]["x"] == 0

    @pytest.mark.parametrize(
        "answer", [None, 0.5, 0.0, "yes", [True], (False, "why"), iter([False]), np.ones(2, bool)]
    )
    def test_expect_must_give_a_truth_value(self, answer):
        verdict = only(check(abs, negated.but(expect=lambda a, b: answer), x=numbers))
        assert verdict.status == "broken" and "`expect` returned" in verdict.witness.error.message

    def test_numpy_truth_values_count(self):
        relation = negated.but(expect=lambda a, b: np.isclose(a.output, b.output))
        assert check(abs, relation, x=numbers).ok
        assert only(check(lambda x: x, relation, x=numbers)).status == "violated"

    @pytest.mark.parametrize("part", ["follow", "expect", "when"])
    def test_a_relation_that_raises_is_broken(self, part):
        report = check(abs, negated.but(**{part: lambda *runs: 1 / 0}), shifted(0.0), x=numbers)
        assert report["negated"].status == "broken" and report["shifted 0.0"].status == "held"

    @pytest.mark.parametrize("error", [ValueError, SystemExit, pytest.fail.Exception])
    def test_a_subject_that_raises_has_crashed(self, error):
        def fragile(x):
            if x > 40:
                raise error("too big")
            return 0

        verdict = only(check(fragile, shifted(-1), x=numbers))
        assert verdict.status == "crashed" and verdict.witness.runs[0]["x"] == 41
        assert "in fragile" in verdict.witness.error.traceback
        assert "_engine" not in verdict.witness.error.traceback

    def test_shrinking_keeps_the_kind_of_failure(self):
        def subject(x, k):
            return k * x / (k > 0)

        relation = Relation(
            "k", draw={"k": st.integers(0, 10**6)}, follow=lambda run, k: run.but(k=k)
        )
        verdicts = [
            only(morph.Engine(seed=seed).check(subject, relation, x=st.just(1), k=st.just(1)))
            for seed in range(8)
        ]
        found = {(one.status, one.witness.parameters["k"]) for one in verdicts}
        assert ("violated", 2) in found and found <= {("violated", 2), ("crashed", 0)}

    def test_invalid_input_is_skipped_unless_only_the_follow_up_is(self):
        engine = morph.Engine(invalid=ValueError)
        root = lambda x: math.sqrt(x) * 0  # noqa: E731
        verdict = only(engine.check(root, shifted(1), x=numbers))
        assert verdict.status == "held" and verdict.skipped
        verdict = only(engine.check(root, shifted(-1), x=numbers))
        assert verdict.status == "violated" and verdict.witness.runs[0]["x"] == 0

    def test_a_known_failure_must_fail(self):
        known = negated.but(known_failure="sign bug")
        assert check(lambda x: x, known, x=numbers).ok
        assert not check(abs, known, x=numbers).ok

    def test_ctrl_c_stops_at_once_and_shows_what_was_found(self, capsys):
        calls = itertools.count(1)

        def subject(x):
            if next(calls) == 30:
                raise KeyboardInterrupt
            return x % 2

        with pytest.raises(KeyboardInterrupt):
            check(subject, shifted(1), shifted(2), x=numbers)
        shown = capsys.readouterr().err
        assert next(calls) == 31 and "violated  shifted 1" in shown and "interrupted" in shown


@pytest.mark.parametrize("container", [list, tuple, set, dict.fromkeys])
def test_objects_in_an_output_keep_their_identity(container):
    class City:
        pass

    cities = [City(), City()]
    alike = negated.but(expect=lambda a, b: a.output == b.output)
    engine = morph.Engine(max_examples=10, seed=1)
    assert engine.check(lambda x: container(cities), alike, x=numbers).ok
    report = engine.check(lambda x: container([cities[x > 0]]), alike, x=numbers)
    assert only(report).status == "violated"


def test_a_lazy_data_set_may_refill_one_buffer():
    def frames():
        buffer = np.zeros(1)
        for buffer[0] in range(6):
            yield buffer

    report = morph.Engine(batch=10).check(
        lambda x: [frame[0] == 2 for frame in x], negated, x=morph.each(frames())
    )
    assert only(report).witness.runs[0]["x"] == [2]


def test_stages_may_change_one_list_delegate_and_return():
    def follow(source):
        xs = source["xs"]
        for _ in range(2):
            xs.append(0)
            yield source.but(xs=xs)
        yield from [source.but(xs=[1]), source.but(xs=[2])]
        return source.but(xs=[3])

    relation = Relation("grows", follow=follow)
    runs = only(check(lambda xs: sum(xs), relation, xs=morph.each([[]]))).witness.runs
    assert [run["xs"] for run in runs] == [[], [0], [0, 0], [1], [2], [3]]


@pytest.mark.parametrize("source", [numbers, morph.each(range(5))])
def test_a_subject_may_call_target(source):
    assert morph.Engine(max_examples=10).check(lambda x: target(abs(x)), negated, x=source).ok


def test_a_panic_in_a_rust_extension_is_a_crash():
    class PanicException(BaseException):  # PyO3 makes one such class per extension
        pass

    def subject(x):
        if x > 5:
            raise PanicException("index out of bounds")
        return 0

    verdict = only(morph.Engine(seed=1).check(subject, negated, x=st.integers(0, 1000)))
    assert (verdict.status, verdict.witness.runs[0]["x"]) == ("crashed", 6)


def test_a_fixture_may_be_the_output_buffer():
    @morph.holds(negated, x=morph.each([1]))
    def test(x, out):
        return np.add(x, 0, out=out)

    with pytest.raises(morph.Violation, match="1 violated"):
        test(out=np.zeros(1))


def test_a_violation_outlives_a_crash_during_its_shrinking(tmp_path):
    (tmp_path / "frail.py").write_text(
        "import os, traceback, morph\n"
        "from hypothesis import settings, strategies as st\n"
        "settings.load_profile('default')\n"
        "def frail(n):\n"
        "    if any(frame.name == 'shrink' for frame in traceback.extract_stack()):\n"
        "        os._exit(9)\n"
        "    return n\n"
        "print(morph.Engine().check(frail, morph.relations.matches(abs), n=st.integers()))\n"
    )
    first, second = (
        subprocess.run([sys.executable, "frail.py"], cwd=tmp_path, capture_output=True, text=True)
        for _ in range(2)
    )
    assert first.returncode == 9
    assert "violated" in second.stdout and "not shrunk" in second.stdout
