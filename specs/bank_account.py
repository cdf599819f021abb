"""A bank account, specified by conditional axioms."""

from hypothesis import strategies as st

import morph
from morph import objects

amount = objects.Sort("amount", st.integers(1, 1000))
account = objects.Specification(
    "Account",
    operations={"credit": [amount], "debit": [amount]},
    observers={"balance": []},
)
a, m = account.variables("a"), amount.variables("m")
account.axiom(a.debit(m), ValueError, when=m > a.balance())
account.axiom(account.new().balance(), 0)
account.axiom(a.credit(m).balance(), a.balance() + m)
account.axiom(a.debit(m).balance(), a.balance() - m, when=m <= a.balance())


class Account:
    def __init__(self):
        self._entries = []

    def credit(self, amount):
        self._entries.append(amount)

    def debit(self, amount):
        if not self._covers(amount):
            raise ValueError("insufficient funds")
        self._entries.append(-amount)

    def _covers(self, amount):
        return amount <= sum(self._entries)

    def balance(self):
        return sum(self._entries)


class ReportsTwiceItsBalance(Account):
    """It tells apart just the objects that it should, so it meets both criteria."""

    def balance(self):
        return 2 * super().balance()


class KeepsTheLastPenny(Account):
    """Wrong only for a debit of the exact balance, which random amounts hardly ever hit."""

    def _covers(self, amount):
        return amount < sum(self._entries)


def check(cls, engine):
    return engine.check(account.bind(cls), objects.satisfies(account))


CORRECT = [Account]
FAULTY = [ReportsTwiceItsBalance, KeepsTheLastPenny]


@morph.holds(objects.satisfies(account))
def test_account():
    return account.bind(Account)


def test_the_specification_is_canonical_and_complete():
    assert account.analyse()


def test_different_normal_forms_may_be_equivalent():
    twice, once = account.new().credit(1).credit(1), account.new().credit(2)
    assert not account.normally_equivalent(twice, once)
    assert account.attribute_equivalent(twice, once)


def test_only_observer_values_catch_a_doubled_balance():
    report = check(ReportsTwiceItsBalance, morph.Engine(max_examples=40, shrink_calls=0))
    assert [name for name, verdict in report.items() if not verdict.ok] == ["observer values"]


def test_a_debit_of_the_exact_balance_is_tried():
    report = check(KeepsTheLastPenny, morph.Engine(shrink_calls=0))
    assert report["observer values"].status == "violated"
