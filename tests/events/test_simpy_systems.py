import random

import pytest
import simpy
from hypothesis import strategies as st

import morph
from morph import events
from morph.scripts import step


class Wash:
    def __init__(self, env, bays=1):
        self.env, self.bays, self.clean = env, simpy.Resource(env, bays), []

    def car(self, number):
        with self.bays.request() as turn:
            if turn in (yield turn | self.env.timeout(1000)):
                yield from self.wash(number)

    def wash(self, number):
        yield self.env.timeout(5)
        self.clean.append(number)


def system(factory, **options):
    stimuli = {"car": [st.integers(0, 9)]}
    return events.simpy(
        factory, operations=stimuli, view=lambda wash: sorted(wash.clean), **options
    )


@pytest.mark.parametrize("factory", [Wash, lambda: Wash(simpy.Environment())])
def test_a_timeout_that_lost_its_race_is_not_in_flight(factory):
    outcome = system(factory, count=["wash"])([step("car", 1), step("car", 2)])
    assert (outcome.state, outcome.time, outcome.counts) == ([1, 2], 10, {"wash": 2})


def test_relations_pass_the_model_and_catch_a_lost_car():
    class Impatient(Wash):
        def car(self, number):
            if not self.bays.queue:
                yield from super().car(number)

    relations = [
        events.commute(),
        events.more_calls("wash", after="car"),
        events.similar("bays", st.integers(1, 3), calls=["wash"]),
    ]
    engine = morph.Engine(seed=0, shrink_calls=50)
    assert morph.Engine(seed=0, max_examples=40).check(system(Wash, count=["wash"]), relations)
    report = engine.check(system(Impatient, count=["wash"]), relations)
    assert [verdict.status for verdict in report.values()] == ["violated"] * 3


def open_wash(env):
    def arrivals():
        while True:
            yield env.timeout(random.uniform(6, 9))
            env.process(wash.car(0))

    wash = Wash(env)
    env.process(arrivals())
    return wash


def test_an_open_model_needs_a_time_to_stop_at():
    with pytest.raises(events.Unsettled, match="arrivals"):
        system(open_wash, max_events=200)([])
    subject = system(open_wash, until=100)
    assert 10 <= len(subject([], 3).state) <= 16
    assert subject([], 3) == subject([], 3)


def test_a_controller_that_reads_the_clock_is_not_idle_early():
    class Delayed(Wash):
        def __init__(self, env):
            super().__init__(env)
            self.due = {}
            env.process(self.control())

        def car(self, number):
            self.due[number] = self.env.now + 20

        def control(self):
            while True:
                yield self.env.timeout(1)
                for number in [key for key, due in self.due.items() if due <= self.env.now]:
                    self.clean.append(number)
                    del self.due[number]

    assert system(Delayed)([step("car", 4)]).state == [4]
