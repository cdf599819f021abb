"""`morph.discover`: look for a function's relations in a confined worker, and fetch the report."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

import attrs
from hypothesis.configuration import set_hypothesis_home_dir

from morph._base.errors import UsageError
from morph._core.listeners import listeners
from morph._discovery.report import Discovery
from morph._discovery.search import discover_here
from morph._engine.callee import Callee
from morph._engine.calling import Caller, Lost, Stopped
from morph._engine.coverage import home_of
from morph._engine.engine import Engine
from morph._engine.pool import Pool
from morph._probe.settings import Settings
from morph._process.confinement import Confinement
from morph._values.describe import describe, name_of
from morph._values.packing import packed_around, unpacked_around

_MEND = "With unconfined=True, it runs in this process and without the guard."


def discover(
    subject: Callable[..., Any],
    engine: Engine | None = None,
    /,
    *,
    unconfined: bool = False,
    **sources: Any,
) -> Discovery:
    """Try every catalogue relation that fits the subject, and report what was observed.

    Relations that nearly always held, or that failed only under a simple condition, come first:
    each is a likely bug. Sources are given as for `check`, or come from the docstring's examples
    and from type hints. An engine brings its options, such as a seed.

    The calls run in a child process that cannot change your files, unless `unconfined` is true.
    """
    __tracebackhide__ = True
    if not isinstance(engine, Engine | None):
        raise UsageError(
            f"discover() got {describe(engine, 80)} after the subject, where only a morph.Engine "
            "can go. Give sources by name, as in discover(subject, xs=st.lists(...))."
        )
    if not isinstance(unconfined, bool):
        raise UsageError(f"unconfined takes True or False, not {describe(unconfined, 80)}.")
    if unconfined:
        report = discover_here(subject, engine or Engine(), sources)
    else:
        report = _discover_in_worker(subject, engine or Engine(), sources)
    for listener in listeners:
        listener(report._worth_showing())
    return report


def _discover_in_worker(
    subject: Callable[..., Any], engine: Engine, sources: Mapping[str, Any]
) -> Discovery:
    engine = attrs.evolve(engine, executor=None)  # whose processes nothing confines
    job = Callee(functools.partial(_packed_discovery, subject, engine, sources))
    job.name = name_of(subject)
    confinement = Confinement(
        readable=list(filter(None, (os.getcwd(), home_of(subject)))),
        variables=Settings.nearest().variables,
        folder=os.getcwd(),
    )
    pool = Pool(1, None, confinement=confinement)
    caller = Caller(job)
    pool.let_forks_inherit(caller)
    try:
        [(output, error, *_)] = pool.call(caller, [{}])
    finally:
        pool.close(gently=False)
    if isinstance(error, Stopped):
        raise UsageError(f"{job.name} tried to {error.message}, which was stopped. {_MEND}")
    if isinstance(error, Lost):
        raise UsageError(f"while discover() tried {job.name}, {error.message}.")
    if error is not None:
        raise error.exception or RuntimeError(str(error))
    report: Discovery = unpacked_around(output, _held_by_both(subject, engine, sources))
    return report


def _packed_discovery(
    subject: Callable[..., Any], engine: Engine, sources: Mapping[str, Any]
) -> bytes:
    """Make the discovery. This runs in the worker."""
    set_hypothesis_home_dir(tempfile.gettempdir())
    report = discover_here(subject, engine, sources)
    try:
        return packed_around(report, _held_by_both(subject, engine, sources))
    except Exception as error:
        raise UsageError(
            f"the inputs or outputs of {name_of(subject)} cannot leave the confined process "
            f"({error}). {_MEND}"
        ) from None


def _held_by_both(subject: object, engine: Engine, sources: Mapping[str, Any]) -> list[object]:
    """Return what the report is to refer to, and not to bring back a copy of."""
    return [subject, engine.reset, *sources.values()]
