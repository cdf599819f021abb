"""A time-out that comes once an application hangs, and never because the machine is slow."""

import time
from multiprocessing.connection import Connection, wait


def hanger(monkeypatch, folder):
    """Return a function that hangs, and a list of the time limits that this made run out."""
    sign, limits = folder / "hangs", []

    def hang():
        sign.touch()
        time.sleep(600)

    def poll(connection, seconds):
        while not wait([connection], 0.01):
            if sign.exists():
                sign.unlink()
                limits.append(seconds)
                return False
        return True

    monkeypatch.setattr(Connection, "poll", poll)
    return hang, limits
