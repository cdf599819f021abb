"""How drivers name widgets, and how much virtual time they let pass."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from morph.gui._event import plain

VERSION = 3  # of the baseline format, which fixes what drivers read and what they call it
SOON = 450  # milliseconds: timers due so soon after an event are part of it
LONG = 5000  # milliseconds that a "wait" event lets pass
MOST_TIMERS = 250  # fired for one event, so that an animation is not taken for a hang
_QT_FONT = re.compile(
    r"(?P<family>.*?),(?P<pt>[-\d.]+),(?P<px>-?\d+),\d+,(?P<weight>\d+),(?P<italic>\d),"
    r"(?P<underline>\d),(?P<struck>\d),(?P<fixed>\d),\d,(?P<capitals>\d),\d,"
    r"(?P<spacing>[-\d.]+),(?P<gaps>[-\d.]+),(?P<stretch>\d+),.*"
)


def font_in_words(text: str) -> str:
    """Return a font as "Serif 9pt bold", given Qt's own text for it, which each release extends."""
    if (font := _QT_FONT.fullmatch(text)) is None:
        return text
    words = [font["family"], f"{font['pt']}pt" if font["px"] == "-1" else f"{font['px']}px"]
    words += {"400": [], "700": ["bold"]}.get(font["weight"], [f"weight={font['weight']}"])
    for name, value in list(font.groupdict().items())[4:]:
        if value != "0":
            words.append(name if value == "1" else f"{name}={value}")
    return " ".join(words)


def name_from(label: str) -> str:
    """For toolkits whose labels have no mnemonic marks. A label such as "." is a name too."""
    return plain(label.replace("&", "&&")) or label.strip()


def numbered(names: Iterable[str], mark: str = " #") -> Iterator[str]:
    """The names, with " #2", " #3" and so on after those that came before."""
    counts: Counter[str] = Counter()
    used = set()
    for name in names:
        unique = name
        while unique in used:
            counts[name] += 1
            unique = f"{name}{mark}{counts[name] + 1}"
        used.add(unique)
        yield unique
