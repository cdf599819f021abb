"""The model of values: compare, copy, take apart and rebuild any value as the core does."""

from morph._code.spelling import register_spelling
from morph._code.values import literal
from morph._values.copying import clone, copied, fingerprint
from morph._values.family import Family
from morph._values.kinds import (
    ATOMS,
    compares_by_identity,
    declared_fields,
    is_a,
    is_array,
    is_sparse,
    state,
)
from morph._values.model import (
    as_array,
    from_array,
    from_items,
    is_table,
    items,
    joined,
    layouts,
    leaves,
    mapped,
    parts,
    register_family,
    replaced,
    shape,
    take,
)
from morph._values.packing import packed
from morph._values.replicas import attributes, is_bound, replica, same_state
from morph._values.snapshots import UNAWAITED, Items, Raised, Token, Unread, snapshot, unread_in
from morph._values.tolerance import DEFAULTS, Tolerance
from morph._values.validity import Refused, completed
from morph._values.walk import are_equal, close_to_reference, compare

__all__ = [
    "ATOMS",
    "DEFAULTS",
    "UNAWAITED",
    "Family",
    "Items",
    "Raised",
    "Refused",
    "Token",
    "Tolerance",
    "Unread",
    "are_equal",
    "as_array",
    "attributes",
    "clone",
    "close_to_reference",
    "compare",
    "compares_by_identity",
    "completed",
    "copied",
    "declared_fields",
    "fingerprint",
    "from_array",
    "from_items",
    "is_a",
    "is_array",
    "is_bound",
    "is_sparse",
    "is_table",
    "items",
    "joined",
    "layouts",
    "leaves",
    "literal",
    "mapped",
    "packed",
    "parts",
    "register_family",
    "register_spelling",
    "replaced",
    "replica",
    "same_state",
    "shape",
    "snapshot",
    "state",
    "take",
    "unread_in",
]
