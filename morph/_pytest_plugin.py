"""The pytest plugin."""

from __future__ import annotations

from typing import Any


def pytest_runtest_setup(item: Any) -> None:
    test = getattr(item, "function", None)
    if getattr(test, "_morph_test_", False):
        from morph._engine import internals

        internals.allow_fixtures(test)
