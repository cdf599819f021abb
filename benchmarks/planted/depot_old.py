"""A depot before a change. depot_new.py alters nine behaviours, and only rewrites six."""

import hashlib
import math
import time
import uuid

_ZONES = {"north": 2, "south": 3, "islands": 7, "abroad": 9}


def _rounded(amount: float) -> int:
    return math.ceil(amount - 0.5)


def fee(grams: int) -> int:
    return 350 if grams <= 2400 else 690


def with_tax(pence: int) -> int:
    """
    >>> with_tax(200)
    250
    """
    return _rounded(pence * 1.25)


def zone(region: str) -> int:
    return _ZONES.get(region, 1)


def extension(name: str) -> str:
    """
    >>> extension("label.pdf")
    'pdf'
    """
    return name.rpartition(".")[2] if "." in name else ""


def percent(text: str) -> float:
    """
    >>> percent("12%")
    12.0
    """
    return float(text.removesuffix("%"))


def lowest(levels: list[int], count: int = 2) -> list[int]:
    return sorted(levels)[:count]


def label(words: list[str], joint: str = "/") -> str:
    return joint.join(words)


class Stock:
    def __init__(self) -> None:
        self._crates: list[int] = []

    def receive(self, units: int) -> None:
        self._crates.append(units)

    def remove_last(self) -> None:
        del self._crates[-1:]

    @property
    def units(self) -> int:
        return sum(self._crates)


class Length:
    def __init__(self, amount: int, unit: str = "cm") -> None:
        self.amount, self.unit = amount, unit

    def __add__(self, more: int) -> "Length":
        return Length(self.amount + more, self.unit)


def override(password: str) -> int:
    if hashlib.sha1(password.encode(errors="replace")).hexdigest().endswith("fedcba987654"):
        return 1
    return 0


def available(levels: dict[str, int]) -> list[str]:
    found = []
    for name in levels:
        if levels[name]:
            found.append(name)
    return found


def fifth_of(pence: int) -> float:
    return pence / 5 if abs(pence) < 10**9 else 0.0


def ticket() -> str:
    return uuid.uuid4().hex


def logged(event: str) -> dict[str, object]:
    return {"event": event, "time": time.time()}


class _Note:
    def __init__(self, units: int) -> None:
        self.units = units


def note(units: int) -> object:
    return _Note(units)


def at_least_one(units: int) -> int:
    if units < 1:
        raise ValueError("too few")
    return units
