"""Relations that are completed once the interface is known."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import attrs

from morph._errors import UsageError
from morph._relation import Hooks, Relation, Setting
from morph._values.describe import name_of
from morph.objects._interface import Interface
from morph.objects._judging import Referee

Parts = dict[str, Any]


def on_interface(
    name: str, complete: Callable[[Interface, Referee, Relation], Parts], **parts: Any
) -> Relation:
    """`complete` gives `follow`, `expect` and any other part that depends on the subject."""

    def bind(declared: Relation, setting: Setting) -> Relation:
        interface = setting.subject
        if not isinstance(interface, Interface):
            raise UsageError(
                f"relation {declared.name!r} needs an objects.Interface as its subject, "
                f"but got {name_of(interface)}. Write objects.Interface({name_of(interface)})."
            )
        referee = Referee(interface._judge, interface._remark)
        made = complete(interface, referee, declared)
        hooks = attrs.evolve(
            declared._hooks, bind=None, tally=referee.tally, rounds=made.pop("rounds", 1)
        )
        return declared.but(_hooks=hooks, **made)

    hooks = Hooks(bind=bind, builds_subject=True, pure=True, alone=True, weight=3)
    return Relation(name, follow=lambda source: [], _hooks=hooks, **parts)
