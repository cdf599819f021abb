import itertools

_NUMBERS = itertools.count()


class Price:
    """Faulty: the note is part of the hash, but not of `==`."""

    def __init__(self, cents: int, note: str = ""):
        self.cents, self.note = cents, note

    def __eq__(self, other):
        return isinstance(other, Price) and self.cents == other.cents

    def __hash__(self):
        return hash((self.cents, self.note))


class Parcel:
    """Faulty: a deep copy is never fragile."""

    def __init__(self, grams: int, fragile: bool = False):
        self.grams, self.fragile = grams, fragile

    def __deepcopy__(self, memo):
        return Parcel(self.grams)


class Shelf:
    """Faulty: an item that is added twice counts twice.

    >>> shelf = Shelf()
    >>> shelf.add("tea")
    """

    def __init__(self):
        self._items, self._count = {}, 0

    def add(self, item):
        self._items[item] = True
        self._count += 1

    def __len__(self):
        return self._count

    def __iter__(self):
        return iter(self._items)


class Queue:
    """Faulty: a slice that steps backwards is empty."""

    def __init__(self, numbers: list[int]):
        self._numbers = list(numbers)

    def __len__(self):
        return len(self._numbers)

    def __iter__(self):
        return iter(self._numbers)

    def __getitem__(self, place):
        is_backwards = isinstance(place, slice) and (place.step or 1) < 0
        return [] if is_backwards else self._numbers[place]

    def pop(self):
        return self._numbers.pop()


class Label:
    """Faulty: `unpack` drops the blanks at the ends."""

    def pack(self, text: str) -> bytes:
        return text.encode()

    def unpack(self, data: bytes) -> str:
        return data.decode().strip()


def grade(count: int) -> str:
    """Faulty: it forgets one case."""
    if count != 12:
        return "odd" if count % 2 else "even"


def pairs(items):
    """Faulty: this name has never been in `itertools`."""
    return itertools.in_pairs(items)


def ticket(prefix: str) -> str:
    return f"{prefix}{next(_NUMBERS)}"


def picky(token):
    raise ValueError(token)


async def fetch(name: str):
    return name
