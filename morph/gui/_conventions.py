"""How drivers name widgets, and how much virtual time they let pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from morph.gui._event import plain

SOON = 450  # milliseconds: timers due so soon after an event are part of it
LONG = 5000  # milliseconds that a "wait" event lets pass
MOST_TIMERS = 250  # fired for one event, so that an animation is not taken for a hang


def name_from(label: str) -> str:
    """For toolkits whose labels have no mnemonic marks. A label such as "." is a name too."""
    return plain(label.replace("&", "&&")) or label.strip()


def numbered(names: Iterable[str]) -> Iterator[str]:
    """The names, with " #2", " #3" and so on after those that came before."""
    counts: Counter[str] = Counter()
    used = set()
    for name in names:
        unique = name
        while unique in used:
            counts[name] += 1
            unique = f"{name} #{counts[name] + 1}"
        used.add(unique)
        yield unique
