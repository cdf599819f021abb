"""Tell whether a test has changed this process in ways that a fresh interpreter would lack."""

from __future__ import annotations

import inspect
import os
import sys
from typing import Any

from morph._values.kinds import instances_of

# The fixtures and patches of these packages change nothing that a subject sees.
_RUNNERS = ("_pytest", "pytest_asyncio", "anyio", "hypothesis", "morph")


def active_patch() -> str | None:
    """Return words for a patch or a test database that is in force, if there is one."""
    django_tests = getattr(sys.modules.get("django.test.utils"), "_TestState", None)
    if hasattr(django_tests, "saved_data"):
        return "Django's test settings"
    for patch in _instances("unittest.mock", "_patch"):
        if hasattr(patch, "temp_original"):
            return f"the patch of {patch.attribute}"
    for patch in _instances("_pytest.monkeypatch", "MonkeyPatch"):
        for owner, name, _ in patch._setattr:
            if not _is_a_runners(owner):
                return f"the patch of {name}"
        for mapping, key, _ in patch._setitem:
            if mapping is not os.environ:  # which a new process inherits
                return f"the patch of {key!r}"
    return None


def active_set_up() -> str | None:
    """Return words for a patch, or for a fixture that has something to undo, if there is one."""
    for fixture in _instances("_pytest.fixtures", "FixtureDef"):
        function = fixture.func
        is_open = fixture.cached_result is not None and inspect.isgeneratorfunction(function)
        # A plug-in's automatic fixtures are there in every test, whether or not it uses them.
        is_idle = getattr(fixture, "_autouse", False) and "-packages" in inspect.getfile(function)
        if is_open and not is_idle and not _is_a_runners(function):
            return f"the fixture {fixture.argname}"
    return active_patch()


def _instances(module: str, name: str) -> list[Any]:
    """Return all living objects of a class, which has none unless its module is loaded."""
    kind = getattr(sys.modules.get(module), name, None)
    return [] if kind is None else instances_of(kind)


def _is_a_runners(thing: object) -> bool:
    module = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", "")
    return str(module).partition(".")[0] in _RUNNERS
