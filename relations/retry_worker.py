"""An asyncio payment worker behind a broker that may deliver a message twice.

The gateway sometimes takes the money and then loses its reply, so the worker retries. Only an
idempotency key makes that safe. No test here says what any balance should be.
"""

import asyncio
import random
from collections import Counter

from hypothesis import strategies as st

import morph
from morph import events


class Gateway:
    def __init__(self, loss):
        self.loss = loss
        self.taken = Counter()
        self.keys = set()

    async def charge(self, key, order):
        await asyncio.sleep(random.uniform(0.05, 2))
        if key not in self.keys:
            self.keys.add(key)
            self.taken[order] += 10 * order
        if random.random() < self.loss:
            await asyncio.sleep(3600)  # the reply never comes


class Payments:
    def __init__(self, loss=0.3):
        self.gateway = Gateway(loss)
        self.inbox = asyncio.Queue()
        self.paid = set()
        self.workers = [asyncio.create_task(self.work()) for _ in range(2)]

    async def deliver(self, order):
        await self.inbox.put(order)

    async def work(self):
        while True:
            order = await self.inbox.get()
            attempt = 0
            while order not in self.paid:
                try:
                    await asyncio.wait_for(self.gateway.charge(self.key(order, attempt), order), 30)
                    self.paid.add(order)
                except TimeoutError:
                    attempt += 1
                    await asyncio.sleep(min(2**attempt, 60))

    def key(self, order, attempt):
        return order


class FreshKeyPayments(Payments):
    """The fault: each retry has a key of its own, so the gateway charges again."""

    def key(self, order, attempt):
        return order, attempt


def system(factory):
    return events.asyncio(
        factory,
        operations={"deliver": [st.integers(1, 5)]},
        view=lambda payments: dict(payments.gateway.taken),
        count=["gateway.charge"],
    )


RELATIONS = [
    events.idempotent("deliver", late=True),
    events.commute("deliver"),
    events.similar("loss", st.sampled_from([0.0, 0.5])),
]


@morph.Engine(max_examples=40).holds(RELATIONS)
def test_payments():
    return system(Payments)


def test_a_retry_with_a_fresh_key_is_caught():
    report = morph.Engine(shrink_calls=10).check(system(FreshKeyPayments), RELATIONS)
    assert [verdict.status for verdict in report.values()] == ["violated"] * 3
    assert report["similar loss"].witness.replay(system(Payments)).holds
