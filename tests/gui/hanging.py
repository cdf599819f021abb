"""A time-out that comes once an application hangs, and never because the machine is slow."""

import time

from morph.extend.system import Child, TimedOut


def hanger(monkeypatch, folder):
    """Return a function that hangs, and a list of the time limits that this made run out."""
    sign, limits = folder / "hangs", []

    def hang():
        sign.touch()
        time.sleep(600)

    receive_bytes = Child.receive_bytes

    def receive_until_it_hangs(child, seconds=None):
        while seconds is not None:
            try:
                return receive_bytes(child, 0.01)
            except TimedOut:
                if sign.exists():
                    sign.unlink()
                    limits.append(seconds)
                    raise
        return receive_bytes(child)

    monkeypatch.setattr(Child, "receive_bytes", receive_until_it_hangs)
    return hang, limits
