import pytest
from hypothesis import strategies as st

import morph
from morph import events

OPTIONS = {"operations": {"append": [st.integers()]}, "view": list}


def empty():
    return []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "nothing to observe"),
        ({**OPTIONS, "operations": {"append": st.integers()}}, "a list of strategies"),
        ({**OPTIONS, "count": "append"}, "a list of names"),
        ({**OPTIONS, "count": ["appendix"]}, "does not exist"),
        ({**OPTIONS, "count": ["append"]}, "no function written in Python"),
        ({**OPTIONS, "seed": 1}, "no option 'seed'"),
        ({**OPTIONS, "operations": {"add": []}}, "list has no 'add'"),
        ({**OPTIONS, "view": lambda _: (n for n in ())}, "cannot be copied"),
    ],
)
def test_a_wrong_option_is_named(options, words):
    with pytest.raises(morph.UsageError, match=words):
        morph.check(events.threads(empty, **options), events.commute())


def test_a_relation_may_name_only_what_the_system_has():
    with pytest.raises(morph.UsageError, match="names 'pop'"):
        morph.check(events.threads(empty, **OPTIONS), events.idempotent("pop"))


@pytest.mark.parametrize("view", [lambda items: None, lambda items: "ok"])
def test_a_view_that_never_changes_checks_nothing(view):
    system = events.threads(empty, **{**OPTIONS, "view": view})
    report = morph.Engine(max_examples=5).check(system, events.idempotent())
    assert report["idempotent"].status == "vacuous"


def test_a_system_runs_in_a_worker_process_and_its_witness_shrinks():
    system = events.threads(list, **OPTIONS)
    witness = morph.Engine(workers=1).check(system, events.idempotent())["idempotent"].witness
    assert [run.output.state for run in witness.runs] == [[0], [0, 0]]


class Streams(list):
    def plain(self, item):
        self.append(item)
        yield

    async def awaited(self, item):
        self.append(item)
        yield


@pytest.mark.parametrize(
    ("runtime", "name"),
    [(events.threads, "plain"), (events.asyncio, "plain"), (events.asyncio, "awaited")],
)
def test_a_stimulus_that_is_a_generator_runs(runtime, name):
    system = runtime(lambda: Streams(), operations={name: [st.integers()]}, view=list)
    assert system([morph.scripts.step(name, 7)]).state == [7]


def test_the_view_of_a_law_is_neither_ignored_nor_blind():
    law = morph.scripts.idempotent("append", view=lambda items: "ok")
    report = morph.Engine(max_examples=5, seed=0).check(events.threads(empty, **OPTIONS), law)
    assert report[law.name].remarks == ("view= always gave 'ok'.",)
    with pytest.raises(morph.UsageError, match="no state to read"):
        morph.check(events.threads(empty, operations=OPTIONS["operations"], count=[empty]), law)
