"""What every subject with state returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from morph._core.steps import Step


class Trace(ABC):
    """One run of a script. Each domain's trace adds what else it saw."""

    __slots__ = ()

    @property
    @abstractmethod
    def steps(self) -> Sequence[Step]:
        """The steps that were played."""

    @property
    @abstractmethod
    def state(self) -> Any:
        """What could be seen of the subject after the last step."""
