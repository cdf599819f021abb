"""One law, in the same words, of an object, an event-driven system and a Qt window."""

import asyncio
import time

import pytest
from hypothesis import strategies as st

import morph
from morph import events, gui, objects, relations, scripts

engine = morph.Engine(max_examples=12, seed=0, shrink_calls=20)


class Counter:
    def __init__(self):
        self.count = 0

    def up(self):
        self.count += 1

    def down(self):
        self.count -= 1

    def reset(self):
        self.count = 0


class Faulty(Counter):
    def down(self):
        self.count = self.count // 2 - 2

    def reset(self):
        self.count = self.count // 2 + 50


def as_object(kind):
    return objects.Interface(kind, ["up", "down", "reset"], ["count"], max_steps=12)


def as_system(kind):
    class Service:
        def __init__(self):
            self.counter = kind()

        def __getattr__(self, name):
            async def handle():
                await asyncio.sleep(1)
                getattr(self.counter, name)()

            return handle

    operations = {"up": [], "down": [], "reset": []}
    return events.asyncio(Service, operations=operations, view=lambda it: it.counter.count)


def as_window(kind):
    def window():
        from PySide6 import QtWidgets

        counter, main, bar = kind(), QtWidgets.QWidget(), QtWidgets.QProgressBar()
        bar.setObjectName("count")
        bar.setRange(-1000, 1000)
        bar.setValue(0)
        layout = QtWidgets.QVBoxLayout(main)
        layout.addWidget(bar)
        for name in ("up", "down", "reset"):
            button = QtWidgets.QPushButton(name.title())
            button.clicked.connect(
                lambda *_, name=name: (getattr(counter, name)(), bar.setValue(counter.count))
            )
            layout.addWidget(button)
        return main

    return gui.qt(window, max_steps=4)


COUNT = {
    as_object: lambda counter: counter.count,
    as_system: lambda count: count,
    as_window: lambda state: state["count"]["value"],
}
LAWS = [
    scripts.equivalent(lambda it: it.up().down(), lambda it: it, name="down undoes up"),
    scripts.commute("up", "down"),
    scripts.idempotent(scripts.step("reset")),
]
every_subject = pytest.mark.parametrize("subject", COUNT)


@every_subject
def test_the_same_laws_hold_of_a_correct_subject_and_catch_a_faulty_one(subject):
    laws = [*LAWS, relations.matches(subject(Counter))]
    engine.check(subject(Counter), laws).raise_if_failed()
    assert {verdict.status for verdict in engine.check(subject(Faulty), laws).values()} == {
        "violated"
    }


@every_subject
def test_view_by_and_when_mean_the_same(subject):
    count = COUNT[subject]
    ways = lambda it: it.up().up(), lambda it: it
    report = engine.check(
        subject(Counter),
        scripts.equivalent(*ways, name="parity", view=lambda state: count(state) % 2),
        scripts.equivalent(*ways, name="count", view=count),
        scripts.equivalent(*ways, name="near", view=count, by=morph.close(abs=2)),
        scripts.equivalent("reset", [], name="at 0", when=lambda state: count(state) == 0),
        scripts.equivalent("reset", [], name="never", when=lambda state: False),
        relations.matches(subject(Faulty), view=lambda state: count(state) < 10_000),
        relations.matches(subject(Faulty), view=count).but(name="counts"),
    )
    statuses = [verdict.status for verdict in report.values()]
    assert statuses == ["held", "violated", "held", "held", "vacuous", "held", "violated"]


@every_subject
@pytest.mark.parametrize("script", [lambda it: it.up().up(), [scripts.step("up")] * 2])
def test_one_script_gives_one_kind_of_trace(subject, script):
    seen = []
    look = morph.Relation("look", follow=None, expect=lambda run: not seen.append(run))
    assert morph.check(subject(Counter), look, script=morph.each([script])).ok
    run = seen[0]
    assert isinstance(run.output, scripts.Trace) and len(run.output.steps) == 2
    assert run.but(script=[])["script"] == [] != run["script"]


@every_subject
def test_a_kept_test_of_a_law_fails_as_saved(subject):
    tested, law = subject(Faulty), LAWS[2]
    script = morph.each([lambda it: it.up().up() | it.count()]) if subject is as_object else None
    verdict = engine.check(tested, law, **({"script": script} if script else {}))[law.name]
    names = {"tested": tested, "law": law, "LAWS": LAWS}
    exec(verdict.witness.as_test(), names)
    (test,) = [value for name, value in names.items() if name.startswith("test_")]
    with pytest.raises(morph.Violation, match="violated"):
        test()


@every_subject
def test_a_law_may_give_its_parameters_any_name(subject):
    draw = dict.fromkeys(["source", "first", "second", "place", "gap", "choice"], st.just("text"))
    law = scripts.idempotent("reset", draw=draw, when=lambda _, **drawn: drawn["place"] == "text")
    morph.Engine(max_examples=3, seed=0).check(subject(Counter), law).raise_if_failed()


def test_operations_limit_what_a_gui_generates():
    app = as_window(Counter)
    app = gui.App(app._driver, operations=["Up"], max_steps=4)
    only_up = lambda run: {event.label for event in run.output.events} == {"Up"}  # noqa: E731
    assert engine.check(app, morph.Relation("up", follow=None, expect=only_up)).ok


def test_a_law_refuses_a_function_and_an_unknown_operation():
    with pytest.raises(morph.UsageError, match="needs a subject that plays scripts"):
        morph.check(abs, LAWS[0], x=st.integers())
    for subject in as_object, as_system:
        with pytest.raises(morph.UsageError, match="names 'sideways'"):
            morph.check(subject(Counter), scripts.idempotent("sideways"))


class HangsAtTwo(Counter):
    def look(self):
        time.sleep(30 if self.count == 2 else 0)


@pytest.mark.parametrize(
    "law",
    [
        objects.distinct("search", lambda it: it.up().up(), lambda it: it),
        scripts.idempotent("reset", when=lambda it: it.up() or it.up() or it.look()),
    ],
)
def test_a_time_out_covers_searches_and_preconditions(law):
    face = objects.Interface(HangsAtTwo, ["up", "reset"], ["look"])
    script = morph.each([lambda it: it | it.look()])
    verdict = morph.Engine(timeout=1, shrink_calls=0).check(face, law, script=script)[law.name]
    assert verdict.status == "crashed" and verdict.witness.error.kind == "TimeoutError"


def test_a_changed_expect_is_never_ignored():
    counter = as_object(Counter)
    with pytest.raises(morph.UsageError, match="makes its own"):
        engine.check(counter, LAWS[0].but(expect=lambda *runs: False))
    never = relations.matches(as_object(Counter)).but(expect=lambda *runs: False)
    assert engine.check(counter, never)[never.name].status == "violated"
