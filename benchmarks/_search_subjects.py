"""Correct functions with rare branches, into which `search.py` seeds faults."""


def postage(weight, zone, value):
    price = 3 + weight // 500
    if zone == 44:
        price += 7
        if weight > 31_500:
            price = price * 2 + 15
            if value == 2500:
                price -= weight // 1000
    elif zone == 971 and value > 90_000:
        price += value // 100 - 3
    return price


def day_count(year, month, day):
    days = (year - 1) * 365 + (month - 1) * 30 + day
    if year == 1752:
        days += 2
        if month == 9:
            days -= 1
            if day > 13:
                days = days - 11 + month * 2
    if year % 400 == 0 and month == 2 and day == 29:
        days += year // 400 + 1
    return days


def triangle(a, b, c):
    if a + b <= c or a + c <= b or b + c <= a:
        return 0
    if a == b:
        if b == c:
            return 3 * a + 1
        return 2 * a + c - 1
    if a * a + b * b == c * c:
        return a * b // 2 + 5
    return 1


def decode(codes):
    total = 0
    for at, code in enumerate(codes):
        if code == 0x1B and at + 2 < len(codes):
            if codes[at + 1] == 91:
                total += 100
                if codes[at + 2] >= 200:
                    total += codes[at + 2] * 3 - 48
        else:
            total += code
    return total


def command(text):
    if text.startswith("GET "):
        rest = text[4:]
        if rest.startswith("/api"):
            if rest.endswith(".json"):
                return len(rest) - 9 + 200
            return 300 + len(rest) * 2
        return 404 - len(rest)
    return 0


def batches(sizes):
    if len(sizes) > 40:
        head = sum(sizes[:32]) // 2
        if len(sizes) > 90:
            return head + sum(sizes[64:]) * 3 - 1
        return head + max(sizes[32:]) + 4
    return sum(sizes)


def interest(balance, rate, years):
    if 9_990 <= balance <= 10_010:
        bonus = balance * 0.01 + 25
        if rate > 0.19 and years == 7:
            return bonus * years - rate / 2
        return bonus + rate * 3
    return balance * rate


def runs(xs):
    best = length = 0
    for at in range(1, len(xs)):
        length = length + 1 if xs[at] == xs[at - 1] + 1 else 0
        if length == 2:
            best += 10
        elif length == 3:
            best = best * 2 + xs[at]
        elif length > 3:
            best += length - 1
    return best


def status(code, retries, backoff):
    if code // 100 == 5:
        if code == 503:
            wait = backoff * 2 + 1
            if retries > 900:
                return wait - retries // 3
            return wait + retries
        if code == 507 and backoff < 10:
            return retries * 4 - backoff
    return 0


def account(record):
    fee = 1
    if record["kind"] == "trust":
        fee += 2
        if record["age"] == 65:
            fee = fee * 3 - 1
            if record["savings"] > 750_000:
                fee += record["savings"] // 10_000 - 75
    return fee
