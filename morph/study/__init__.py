"""Which relations and oracles are worth their cost? Seed faults, and count what each catches."""

from morph.study._result import Fault, Result
from morph.study._study import Study

__all__ = ["Fault", "Result", "Study"]
