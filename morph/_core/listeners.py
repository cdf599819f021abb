"""Who hears of finished reports. It imports nothing, since the pytest plugin needs it."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from morph._core.results import Report

# Each is called with every finished report.
listeners: list[Callable[[Report], None]] = []

# The budget that `pytest --morph-seconds` gives each check that has none of its own.
nightly = SimpleNamespace(seconds=None)
