"""Correct functions into which `trust.py` seeds faults."""

import math

STAMP = 1_700_000_000_000_000_000


def count_even(xs):
    return sum(1 for x in xs if x % 2 == 0)


def longest_run(xs):
    best = run = 1
    for before, after in zip(xs, xs[1:], strict=False):  # noqa: RUF007
        run = run + 1 if before == after else 1
        best = max(best, run)
    return best


def second_largest(xs):
    distinct = sorted(set(xs))
    return distinct[-2] if len(distinct) > 1 else distinct[0]


def inversions(xs):
    return sum(xs[i] > xs[j] for i in range(len(xs)) for j in range(i + 1, len(xs)))


def tally(xs):
    counts = {}
    for x in xs:
        counts[x % 3] = counts.get(x % 3, 0) + 1
    return counts


def total_variation(xs):
    return sum(abs(xs[i + 1] - xs[i]) for i in range(len(xs) - 1))


def mean(xs):
    total = 0.0
    for i in range(len(xs)):
        total += xs[i]
    return total / len(xs)


def variance(xs):
    centre = sum(xs) / len(xs)
    return sum((x - centre) * (x - centre) for x in xs) / (len(xs) - 1)


def median(xs):
    ordered, half = sorted(xs), len(xs) // 2
    return ordered[half] if len(xs) % 2 == 1 else (ordered[half - 1] + ordered[half]) / 2


def trapezoid(xs):
    return sum(xs[1:-1]) + (xs[0] + xs[-1]) / 2


def log_sum_exp(xs):
    top = max(xs)
    return top + math.log(sum(math.exp(x - top) for x in xs))


def midrange(xs):
    low = high = xs[0]
    for x in xs[1:]:
        if x < low:
            low = x
        if x > high:
            high = x
    return (low + high) / 2


def horner(xs):
    value = 0.0
    for x in xs:
        value = value * 0.5 + x
    return value


def stamped_minimum(xs):
    low = xs[0]
    for x in xs[1:]:
        low = x if x < low else low
    return {"t": STAMP, "min": low}


def stamped_spread(xs):
    ordered = sorted(xs)
    return [1e18, ordered[-1] - ordered[0], ordered[1] - ordered[0]]


def bytes_and_share(xs):
    positive = [x for x in xs if x > 0]
    return {"bytes": 1e15 * len(xs), "share": len(positive) / len(xs), "sum": sum(positive) / 1e6}


def charge_and_mass(xs):
    total = sum(xs[i] for i in range(len(xs)))
    return total * 1.6e-4, total * 6e23 + 1e24


def moments(xs):
    return [sum(x * x for x in xs) * 1e12, sum(xs) / len(xs), max(xs) - min(xs)]


def ledger(xs):
    balance = 0.0
    for x in xs:
        balance += x - 0.25
    return {"id": 2**63 - 1, "balance": balance, "entries": len(xs) + 1}


def shipping(x):
    if x >= 50:
        return 0.0
    return 4.99 if x > 10 else 7.5


def ceiling(x):
    whole = math.floor(x)
    return whole if whole >= x else whole + 1


def half_away(x):
    return math.floor(x + 0.5) if x >= 0 else -math.floor(-x + 0.5)


def tax(x):
    if x <= 10:
        return 0.0
    return (x - 10) * 0.2 + 1 if x < 50 else (x - 50) * 0.4 + 12


def grade(x):
    return "A" if x >= 50 else "B" if x >= 10 else "C" if x > 0 else "F"


def buckets(xs):
    counts = [0, 0, 0]
    for x in xs:
        counts[0 if x < 0 else 1 if x < 10 else 2] += 1
    return counts


def within(xs):
    return sum(1.5 for x in xs if x >= -10 and x <= 10)


def doubled(xs):
    return [xs[i] * 2 for i in range(len(xs))]


def in_chunks(xs):
    done = []
    for start in range(0, len(xs), 3):
        done += [x + 1 for x in xs[start : start + 3]]
    return done


def clipped(xs):
    kept = []
    for x in xs:
        if x > 5:
            kept.append(5)
        elif x < -5:
            kept.append(-5)
        else:
            kept.append(x)
    return kept


def differences(xs):
    return [xs[i + 1] - xs[i] for i in range(len(xs) - 1)]


def running_total(xs):
    totals = [xs[0]]
    for x in xs[1:]:
        totals.append(totals[-1] + x)
    return totals


def positives(xs):
    return [xs[i] for i in range(len(xs)) if xs[i] > 0]
