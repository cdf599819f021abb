"""Relations from sympy: identities that you write, and those that an expression implies."""

from morph.extend import record_calls as _record_calls
from morph.symbolic._derive import derive
from morph.symbolic._identity import identity

__all__ = ["derive", "identity"]

_record_calls(__name__)
