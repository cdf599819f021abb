"""Ready-made relations. Each takes the names of the arguments that it changes."""

from morph.extend import record_calls as _record_calls
from morph.relations._arithmetic import additive, monotone, negate, shift
from morph.relations._arrays import arrays
from morph.relations._calls import deterministic, idempotent, involution, matches, round_trip, vary
from morph.relations._chain import chain
from morph.relations._graphs import graphs
from morph.relations._labels import relabel
from morph.relations._media import brightness, flip, noise, rotate
from morph.relations._order import permute, reverse, swap
from morph.relations._paging import paging
from morph.relations._parts import batch, insert, repeat, split, subset, weights
from morph.relations._scale import scale
from morph.relations._services import partition, undo
from morph.relations._storage import convert, dtype, layout
from morph.relations._tables import tables
from morph.relations._text import normal_form, recase, replace, typo, whitespace

__all__ = [
    "additive",
    "arrays",
    "batch",
    "brightness",
    "chain",
    "convert",
    "deterministic",
    "dtype",
    "flip",
    "graphs",
    "idempotent",
    "insert",
    "involution",
    "layout",
    "matches",
    "monotone",
    "negate",
    "noise",
    "normal_form",
    "paging",
    "partition",
    "permute",
    "recase",
    "relabel",
    "repeat",
    "replace",
    "reverse",
    "rotate",
    "round_trip",
    "scale",
    "shift",
    "split",
    "subset",
    "swap",
    "tables",
    "typo",
    "undo",
    "vary",
    "weights",
    "whitespace",
]

_record_calls(__name__)
