"""Ready-made relations. Each takes the names of the arguments that it changes."""

from morph.relations._arithmetic import additive, monotone, negate, scale, shift
from morph.relations._calls import (
    deterministic,
    idempotent,
    involution,
    matches,
    round_trip,
    vary,
)
from morph.relations._order import permute, reverse, swap
from morph.relations._storage import convert, dtype, layout

__all__ = [
    "additive",
    "convert",
    "deterministic",
    "dtype",
    "idempotent",
    "involution",
    "layout",
    "matches",
    "monotone",
    "negate",
    "permute",
    "reverse",
    "round_trip",
    "scale",
    "shift",
    "swap",
    "vary",
]
