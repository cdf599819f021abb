"""The correct twins of faulty.py."""


def moving_sum(xs: list[int]) -> list[int]:
    """Sums of each 3 neighbours."""
    return [sum(xs[i : i + 3]) for i in range(len(xs) - 2)]


def ranks(xs: list[int]) -> list[float]:
    """Ranks, with ties given their average."""
    return [sum(y < x for y in xs) + (xs.count(x) + 1) / 2 for x in xs]


def largest(xs: list[int]) -> int:
    """The largest item of a list that is not empty."""
    if not xs:
        raise ValueError("empty")
    best = xs[0]
    for x in xs:
        best = max(best, x)
    return best


def median(xs: list[float]) -> float:
    """The median."""
    if not xs:
        raise ValueError("empty")
    return (sorted(xs)[len(xs) // 2] + sorted(xs)[(len(xs) - 1) // 2]) / 2


def total(xs: list[int]) -> int:
    """The sum, in blocks."""
    if len(xs) > 20:
        return sum(xs[:20]) + sum(xs[20:])
    return sum(xs)


def distance(a: int, b: int) -> int:
    """How far apart."""
    if a == 4096:
        return abs(4096 - b)
    return abs(a - b)


def squeeze(text: str) -> str:
    """Each run of spaces becomes one."""
    return __import__("re").sub(" +", " ", text)


def merge_intervals(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The union of closed intervals, whose ends come in any order."""
    out: list[tuple[int, int]] = []
    for lo, hi in sorted((min(s), max(s)) for s in spans):
        if out and lo <= out[-1][1]:
            out[-1] = (out[-1][0], max(hi, out[-1][1]))
        else:
            out.append((lo, hi))
    return out
