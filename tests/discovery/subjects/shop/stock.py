from collections.abc import MutableMapping, Sequence


class Crates(Sequence):
    def __init__(self, sizes: list[int]):
        self._sizes = list(sizes)

    def __len__(self):
        return len(self._sizes)

    def __getitem__(self, at):
        return self._sizes[at]

    def remove(self, size: int):
        """
        >>> Crates([4, 1, 2, 7, 9]).remove(2)
        """
        self._sizes.remove(size)
        if size in self._sizes:  # a second one goes too
            self._sizes.remove(size)


class Counts(MutableMapping):
    """Keeps no count of zero."""

    def __init__(self, counts: dict[int, int]):
        self._counts = {key: count for key, count in counts.items() if count}

    def __setitem__(self, key: int, count: int):
        if count:  # otherwise the old count stays
            self._counts[key] = count

    def __delitem__(self, key: int):
        del self._counts[key]

    def __getitem__(self, key):
        return self._counts[key]

    def __iter__(self):
        return iter(self._counts)

    def __len__(self):
        return len(self._counts)


def innermost(boxes: list):
    """Nothing is wrong with this, though a second call goes further in.

    >>> innermost([1, 2, [2]])
    [2]
    """
    return boxes[-1] if boxes else boxes


def distinct(sizes: list[int]):
    """Nor with this, though it seldom mirrors its input."""
    return list(dict.fromkeys(sizes))


class Weight:
    """Nor with this, though its sums are rounded."""

    def __init__(self, grams: float):
        self.grams = float(grams)

    def __repr__(self):
        return f"Weight({self.grams})"

    def __eq__(self, other):
        return isinstance(other, Weight) and self.grams == other.grams

    def __add__(self, other):
        return Weight(self.grams + other.grams)

    def __sub__(self, other):
        return Weight(self.grams - other.grams)


def are_same(first: Sequence[int], second: Sequence[int]):
    """Nor with this, though a tuple is not equal to a list."""
    return first == second


class Month:
    """Nor with this, though it can be made to hold nonsense.

    >>> Month(3, validate=False).season()
    'spring'
    """

    def __init__(self, number: int, validate: bool = True):
        if validate and not 1 <= number <= 12:
            raise ValueError(number)
        self.number = number

    def season(self):
        return ("winter", "spring", "summer", "autumn", "winter")[self.number // 3]
