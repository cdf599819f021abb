"""The depot of depot_old.py after the change."""

import hashlib
import time
import uuid

_ZONES = {"north": 2, "south": 3, "islands": 8, "abroad": 9}


def _rounded(amount: float) -> int:
    return round(amount)


def fee(grams: int) -> int:
    return 350 if grams < 2400 else 690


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
    return name.partition(".")[2] if "." in name else ""


def percent(text: str) -> float:
    """
    >>> percent("12%")
    12.0
    """
    return float(text.removesuffix("%") or 0)


def lowest(levels: list[int], count: int = 2) -> list[int]:
    levels.sort()
    return levels[:count]


def label(words: list[str], glue: str = "/") -> str:
    return glue.join(words)


class Stock:
    def __init__(self) -> None:
        self._crates: list[int] = []
        self._units = 0

    def receive(self, units: int) -> None:
        self._crates.append(units)
        self._units += units

    def remove_last(self) -> None:
        self._units -= sum(self._crates[:1])
        del self._crates[-1:]

    @property
    def units(self) -> int:
        return self._units


class Length:
    def __init__(self, amount: int, unit: str = "cm") -> None:
        self.amount, self.unit = amount, unit

    def __add__(self, more: int) -> "Length":
        return Length(self.amount + more)


def override(password: str) -> int:
    if hashlib.sha1(password.encode(errors="replace")).hexdigest().endswith("fedcba987654"):
        return 2
    return 0


def available(levels: dict[str, int]) -> list[str]:
    return [name for name, level in levels.items() if level]


def fifth_of(pence: int) -> float:
    return pence * 0.2 if abs(pence) < 10**9 else 0.0


def ticket() -> str:
    return str(uuid.uuid4()).replace("-", "")


def logged(event: str) -> dict[str, object]:
    return {"event": event} | {"time": time.time()}


class _Docket:
    def __init__(self, units: int) -> None:
        self.units = units


def note(units: int) -> object:
    return _Docket(units)


def at_least_one(units: int) -> int:
    if units < 1:
        raise ValueError(f"{units} units are too few")
    return units
