"""What a test runner brings to a check: its event loop, and its set-up around each example."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Coroutine
from typing import Any

import attrs

Pending = Coroutine[Any, Any, Any]


@attrs.frozen
class Host:
    # Runs a coroutine to its end on the runner's loop, and returns its result.
    run_async: Callable[[Pending], Any] | None = None
    # Calls a function of no arguments between the test case's set-up and tear-down.
    around_trial: Callable[[Callable[[], Any]], Any] | None = None


def inner_test_for(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return what to show a test runner as the function inside a Hypothesis test.

    pytest-asyncio and anyio replace an async one with a function that runs it on their loop.
    """

    async def await_it(*, pending: Pending, results: list[Any]) -> None:
        results.append(await pending)

    return await_it if inspect.iscoroutinefunction(function) else function


def host_of(inner_test: Callable[..., Any], original: Callable[..., Any], case: Any) -> Host:
    """Return the host of a test. `case` is its `self`, if it is a method."""

    def run_in_plugin(pending: Pending) -> Any:
        results: list[Any] = []
        inner_test(pending=pending, results=results)
        return results[0]

    run_async = None
    if inner_test is not original:
        run_async = run_in_plugin
    elif runner := getattr(case, "_asyncioRunner", None):  # an IsolatedAsyncioTestCase
        run_async = runner.get_loop().run_until_complete
    return Host(run_async, _around_trial(case))


def _around_trial(case: Any) -> Callable[[Callable[[], Any]], Any] | None:
    if hasattr(case, "execute_example"):

        def executed(trial: Callable[[], Any]) -> Any:
            results: list[Any] = []
            case.execute_example(lambda: results.append(trial()))
            return results[-1]

        return executed
    if not hasattr(case, "setup_example") and not hasattr(case, "teardown_example"):
        return None

    def set_up(trial: Callable[[], Any]) -> Any:
        token = getattr(case, "setup_example", lambda: None)()
        try:
            return trial()
        finally:
            getattr(case, "teardown_example", lambda _: None)(token)

    return set_up
