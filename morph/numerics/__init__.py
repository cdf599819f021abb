"""Relations for solvers and integrators: results must settle as the mesh is refined."""

from morph.extend import record_calls as _record_calls
from morph.numerics._adaptive import converges_adaptive
from morph.numerics._convergence import converges
from morph.numerics._manufactured import Manufactured
from morph.numerics._nodes import shared_nodes
from morph.numerics._pointwise import converges_pointwise

__all__ = ["Manufactured", "converges", "converges_adaptive", "converges_pointwise", "shared_nodes"]

_record_calls(__name__)
