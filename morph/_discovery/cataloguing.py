"""Try the catalogue's relations on one function, in a probe's child."""

from __future__ import annotations

import os
from typing import Any

from hypothesis import strategies

import morph
from morph._base.errors import UsageError
from morph._discovery.search import discover_here
from morph._engine.engine import Engine
from morph._probe.session import Session
from morph._process.child import Channel, Child, Died, TimedOut
from morph._process.forks import limit_resources
from morph._process.guard import Guard


class CatalogueSession(Session):
    def catalogue(
        self, folder: str, seconds: float, engine: dict[str, Any], sources: list[str]
    ) -> dict[str, Any]:
        """Return the report's lines, in two forms, and its "test", or the "problem" with them."""
        subject, name = self.loaded, self.target.name
        is_class_alone = isinstance(subject, type) and not sources
        if is_class_alone or not callable(subject):
            return {}

        def answer(session: Channel) -> None:
            def on_attempt(attempt: str) -> None:
                session.send({"problem": f"{name} tried to {attempt}, which was stopped."})

            Guard.listener = on_attempt
            limit_resources(seconds)
            os.chdir(folder)  # the function may read files there
            found: dict[str, Any] = {}
            try:
                report = discover_here(subject, Engine(**engine), dict(map(_source, sources)))
                found["lines"] = list(report._lines())
                found["lines_after_findings"] = list(report._lines_after_findings())
                found["test"] = report.as_test()
            except UsageError as error:
                found["problem"] = str(error)
            session.send(found)

        with Child.fork(answer, leads_group=False) as fork:
            try:
                return dict(fork.receive(seconds))
            except (Died, TimedOut):
                return {"problem": f"{name} did not return, or its process died."}


def _source(text: str) -> tuple[str, Any]:
    """Return the argument's name and the source that follow `--source`."""
    name, equals, code = text.partition("=")
    if not equals or not name.strip().isidentifier():
        raise UsageError(f"--source takes NAME=STRATEGY, such as 'x=st.integers()', not {text!r}.")
    try:
        scope = {"st": strategies, "morph": morph, "relations": morph.relations}
        return name.strip(), eval(code, scope)  # the user's own code, as with `python -c`
    except Exception as error:
        raise UsageError(f"--source {text!r} raised {type(error).__name__}: {error}") from None


serve = CatalogueSession.serve
