"""All that a domain needs from the core. morph's own domains use nothing else.

A `Subject` knows its sources, resources and simpler inputs. A `Policy` takes part in checking a
relation. Neither calls a subject: they yield a `Case`, and are sent its run.

The modules `options`, `sources`, `system`, `text`, `values` and `vectors` hold helpers.
"""

from morph._base.errors import Skip, Unsuited
from morph._code.calls import record_calls
from morph._core.case import Asking, Failure, extra, in_range, together
from morph._core.comparators import recorded_comparisons, tolerance_of
from morph._core.policy import Check, Cost, Policy
from morph._core.relation import Same, call
from morph._core.subject import Subject
from morph._engine.callee import accepts
from morph._engine.engine import run_cases
from morph._engine.ledger import differs
from morph._values.comparison import HOLDS, Comparator, as_comparison

__all__ = [
    "HOLDS",
    "Asking",
    "Check",
    "Comparator",
    "Cost",
    "Failure",
    "Policy",
    "Same",
    "Skip",
    "Subject",
    "Unsuited",
    "accepts",
    "as_comparison",
    "call",
    "differs",
    "extra",
    "in_range",
    "record_calls",
    "recorded_comparisons",
    "run_cases",
    "together",
    "tolerance_of",
]
