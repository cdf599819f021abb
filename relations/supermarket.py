"""Chan & Tse's supermarket: smart pallets, delivery vans and situation-triggered middleware.

The fault is in a situation's expression, `d <= 265` for `d <= 625`, where d is the squared
distance between a van and a pallet. Unit tests of `replenish` cannot reach it.
"""

import asyncio
import random

from hypothesis import strategies as st

import morph
from morph import events, scripts

DESIRED, EPSILON = 100, 5  # a pallet's stock level, and how far it may be off
LARGEST_DELIVERY = 10
HOLD = 3  # ticks for which a situation must last


class Middleware:
    """Calls an action whenever its situation has held for `HOLD` ticks."""

    def __init__(self):
        self.rules = []
        self.task = asyncio.create_task(self.detect())

    def on(self, situation, action):
        self.rules.append({"situation": situation, "action": action, "held": 0})

    async def detect(self):
        while True:
            await asyncio.sleep(1)
            for rule in self.rules:
                rule["held"] = rule["held"] + 1 if rule["situation"]() else 0
                if rule["held"] == HOLD:
                    rule["held"] = 0
                    rule["action"]()


class Pallet:
    def __init__(self, position, ledger):
        self.position, self.ledger = position, ledger


class Van:
    def __init__(self, position, load=10_000):
        self.position, self.load = position, load

    def replenish(self, pallet):
        if self.load > 0:
            quantity = min(random.randint(1, LARGEST_DELIVERY), self.load)
            self.load -= quantity
            pallet.ledger += quantity

    def withdraw(self, pallet):
        quantity = random.randint(1, LARGEST_DELIVERY)
        self.load += quantity
        pallet.ledger -= quantity


class Supermarket:
    """Two pallets in one aisle, a van at `distance`, and another that is out of range."""

    REACH = 625

    def __init__(self, distance, stock):
        self.pallets = [Pallet(0, stock), Pallet(0, DESIRED)]
        self.vans = [Van(distance), Van(40)]
        self.middleware = Middleware()
        for van in self.vans:
            for pallet in self.pallets:
                self.connect(van, pallet)

    def connect(self, van, pallet):
        def d():
            return (van.position - pallet.position) ** 2

        def understock():
            return d() <= self.REACH and DESIRED - pallet.ledger > EPSILON

        def overstock():
            return d() <= 625 and pallet.ledger - DESIRED > EPSILON

        self.middleware.on(understock, lambda: van.replenish(pallet))
        self.middleware.on(overstock, lambda: van.withdraw(pallet))

    def take(self, pallet, quantity):
        self.pallets[pallet].ledger -= min(quantity, self.pallets[pallet].ledger)

    def put(self, pallet, quantity):
        self.pallets[pallet].ledger += quantity


class FaultySupermarket(Supermarket):
    REACH = 265


def system(factory):
    amounts = [st.integers(0, 1), st.integers(1, 30)]
    return events.asyncio(
        factory,
        operations={"take": amounts, "put": amounts},
        view=lambda market: [pallet.ledger for pallet in market.pallets],
        count=[Van.replenish, Van.withdraw],
        max_steps=3,
    )


in_zone = st.integers(0, 25)
SOURCES = {"distance": in_zone, "stock": st.integers(70, 130)}

# Any two distances inside the delivery zone are comparable, and each ledger ends within ε.
MR_SuperMkt1 = events.similar("distance", in_zone, by=morph.close(abs=2 * EPSILON))
MR_SuperMkt1 = MR_SuperMkt1.but(name="MR_SuperMkt1")

# The extra demand comes at the source's last checkpoint, since a later `put` could cancel it.
# It must exceed 2ε, or the ledger may stay within its tolerance.
ENOUGH = 2 * EPSILON + 1
MR_SuperMkt2 = morph.Relation(
    "MR_SuperMkt2",
    draw={"pallet": st.integers(0, 1), "quantity": st.integers(ENOUGH, 30)},
    follow=lambda source, pallet, quantity: [
        source.but(
            script=[*source["script"], events.checkpoint(), scripts.step(name, pallet, quantity)]
        )
        for name in ("take", "put")
    ],
    expect=lambda source, taken, put: (
        taken.output.count("replenish") > source.output.count("replenish")
        and put.output.count("withdraw") > source.output.count("withdraw")
    ),
)


@morph.Engine(max_examples=30).holds(MR_SuperMkt1, MR_SuperMkt2, **SOURCES)
def test_supermarket():
    return system(Supermarket)


def test_each_relation_catches_the_fault():
    engine = morph.Engine(shrink_calls=100)
    report = engine.check(system(FaultySupermarket), MR_SuperMkt1, MR_SuperMkt2, **SOURCES)
    assert [verdict.status for verdict in report.values()] == ["violated"] * 2
    assert report["MR_SuperMkt2"].witness.runs[0]["distance"] ** 2 > 265


# Both branches of `replenish`. The faulty supermarket has this very `Van`, so it passes too.


def test_replenish_from_a_loaded_van():
    van, pallet = Van(20, load=50), Pallet(0, 80)
    van.replenish(pallet)
    assert 80 < pallet.ledger <= 80 + LARGEST_DELIVERY
    assert van.load + pallet.ledger == 130


def test_replenish_from_an_empty_van():
    van, pallet = Van(20, load=0), Pallet(0, 80)
    van.replenish(pallet)
    assert (van.load, pallet.ledger) == (0, 80)
