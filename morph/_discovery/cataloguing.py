"""Try the catalogue's relations on one function, in a probe's child."""

from __future__ import annotations

import os
from typing import Any

from morph._base.errors import UsageError
from morph._discovery.search import discover
from morph._engine.engine import Engine
from morph._probe.session import Session
from morph._process.forks import Guard, in_fork


class CatalogueSession(Session):
    def catalogue(self, folder: str, seconds: float, seed: int) -> dict[str, Any]:
        """Return the report's "lines" and its "test", or the "problem" with them."""
        subject, name = self.loaded, self.target.name
        if isinstance(subject, type) or not callable(subject):
            return {}

        def answer() -> dict[str, Any]:
            os.chdir(folder)  # the function may read files there
            found: dict[str, Any] = {}
            try:
                report = discover(subject, Engine(seed=seed))
                found["lines"] = [[], *report._lines()]
                found["test"] = report.as_test()
            except UsageError as error:
                found["problem"] = str(error)
            if Guard.attempt is not None:
                return {"problem": f"{name} tried to {Guard.attempt}, which was stopped."}
            return found

        lost = {"problem": f"{name} did not return, or its process died."}
        return in_fork(answer, seconds) or lost


serve = CatalogueSession.serve
