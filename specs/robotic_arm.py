"""Chan and Tse's robotic arm: once home, it must have forgotten how the last chip went."""

from hypothesis import strategies as st

import morph
from morph import objects, scripts


class Arm:
    def __init__(self):
        self.position = "home"
        self.is_holding = False
        self._log = []

    def pick(self):
        self._move("feeder", is_holding=True)

    def place(self, slot):
        if not self.is_holding:
            raise RuntimeError("there is no chip to place")
        self._move(f"slot {slot}", is_holding=False)

    def discard(self):
        self._move("bin", is_holding=False)

    def go_home(self):
        self._move("home", is_holding=self.is_holding)

    def _move(self, position, is_holding):
        self.position, self.is_holding = position, is_holding
        self._log.append(position)


class RemembersTrouble(Arm):
    """It looks the same at home, but drops the next chip in the bin too."""

    _had_trouble = False

    def discard(self):
        super().discard()
        self._had_trouble = True

    def place(self, slot):
        super().place(slot)
        if self._had_trouble:
            self.position, self._had_trouble = "bin", False


slots = st.integers(1, 4)


def interface(cls):
    return objects.Interface(
        cls,
        operations={"pick": [], "place": [slots], "discard": [], "go_home": []},
        observers=["position", "is_holding"],
    )


forgets = scripts.equivalent(
    lambda arm: arm.pick().discard().go_home(),
    lambda arm, slot: arm.pick().place(slot).go_home(),
    name="forgets the last chip",
    draw={"slot": slots},
)
picks = objects.distinct(
    "picks a chip",
    lambda arm: arm.pick().go_home(),
    lambda arm: arm.go_home(),
    when=lambda arm: not arm.is_holding,
)


def check(cls, engine):
    return engine.check(interface(cls), forgets, picks)


CORRECT = [Arm]
FAULTY = [RemembersTrouble]


@morph.holds(forgets, picks)
def test_arm():
    return interface(Arm)


def test_an_arm_that_remembers_is_caught():
    report = morph.Engine(shrink_calls=0).check(interface(RemembersTrouble), forgets)
    assert report["forgets the last chip"].status == "violated"
