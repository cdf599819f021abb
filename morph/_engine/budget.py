"""Count the calls of a check, and refuse those beyond `Engine(max_calls=)`."""

from __future__ import annotations

import math

from morph._base.errors import UsageError


class OutOfCalls(UsageError):
    """The next calls would pass the bound. A check ends there, and reports what it has."""


class Budget:
    def __init__(self, most: int | None) -> None:
        self.most = most
        self.spent = 0
        self.left = math.inf if most is None else most

    def __str__(self) -> str:
        return f"Engine(max_calls={self.most})"

    def spend(self, calls: int) -> None:
        """Count calls that are about to be made. After one refusal, all are refused."""
        if calls > self.left:
            self.left = 0
            raise OutOfCalls(f"{self} allows too few calls for this.")
        self.spent += calls
        self.left -= calls
