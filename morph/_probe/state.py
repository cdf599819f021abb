"""What the probe knows of one subject."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from morph._code.recipes import Call, Slot
from morph._engine.coverage import Branch
from morph._probe.files import FileArgument
from morph._probe.pool import Pool

OUT_OF_TIME = "the time ran out first"


@dataclass
class State:
    """All that is known of a subject. It travels from one fork to the next."""

    given: list[Call] = field(default_factory=list)  # from examples, and not yet tried
    examples: list[Call] = field(default_factory=list)
    corners: list[Call] = field(default_factory=list)  # still to be tried
    # Calls that the tool wants varied as often as the examples are.
    openers: list[Call] = field(default_factory=list)
    corpus: list[Call] = field(default_factory=list)  # each reached something new
    reached: set[Branch] = field(default_factory=set)
    # The types of the arguments in calls that returned.
    accepted: set[Hashable] = field(default_factory=set)
    files: dict[Slot, FileArgument] = field(default_factory=dict)
    offers: Pool = field(default_factory=Pool)
    returned: int = 0
    refused: int = 0
    idle: int = 0  # calls since the last new branch
    slices: int = 0
    spent: float = 0.0  # seconds
    level: int = 0  # how many calls were too slow; each makes later calls smaller
    patience: float = 0.04  # seconds for a call
    remembers: bool = False  # a repeated call took another way through the code
    trusts_names: bool = True  # until the types that its parameters' names suggest are refused
    is_mutator: bool = False
    is_stopped: bool = False
    was_lost: bool = False  # a call cost a slice its process
    problem: str = OUT_OF_TIME

    @property
    def was_refused_by_guard(self) -> bool:
        return self.problem.startswith("it tried")
