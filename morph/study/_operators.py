"""The small changes that make a fault, one syntax node at a time.

They follow the operators of cosmic-ray and mutmut, plus the swapped arguments of Xie & Memon.
Those tools bring a database or a terminal interface along, and change files to do their work.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator
from typing import Any

_SWAPS: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div, ast.Add),
    ast.Div: (ast.Mult, ast.FloorDiv),
    ast.FloorDiv: (ast.Mult, ast.Mod),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.BitXor: (ast.BitOr,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.GtE),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.LtE),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
}
_OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any"}


def _with(node: ast.AST, **changes: Any) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(changes)
    return changed


def variants(node: ast.AST, parent: ast.AST) -> Iterator[ast.AST]:
    """Nodes that could stand in this one's place by mistake."""
    match node:
        case ast.BinOp() | ast.BoolOp() | ast.AugAssign():
            yield from (_with(node, op=other()) for other in _SWAPS.get(type(node.op), ()))
        case ast.Compare():
            for at, operator in enumerate(node.ops):
                for other in _SWAPS[type(operator)]:
                    yield _with(node, ops=[*node.ops[:at], other(), *node.ops[at + 1 :]])
        case ast.UnaryOp(op=ast.Not() | ast.USub() | ast.Invert()):
            yield node.operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield ast.Constant(value + 1)
            if value >= 1:
                yield ast.Constant(value - 1)
        case ast.Constant(value=str(value)) if not isinstance(parent, ast.Expr):
            yield ast.Constant(f"{value}?")
        case ast.Call():
            yield from _calls(node)
        case ast.Expr(value=ast.Call()) | ast.Delete():
            yield ast.Pass()
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript()]):
            yield ast.Pass()
        case ast.Break():
            yield ast.Continue()
        case ast.Continue():
            yield ast.Break()
    is_condition = isinstance(parent, ast.If | ast.IfExp) and node is parent.test
    if is_condition and isinstance(node, ast.expr) and not _has_own_opposite(node):
        yield ast.UnaryOp(ast.Not(), node)


def _has_own_opposite(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare | ast.UnaryOp | ast.Constant)


def _calls(call: ast.Call) -> Iterator[ast.AST]:
    name = call.func.id if isinstance(call.func, ast.Name) else None
    if name in _OPPOSITES:
        yield _with(call, func=ast.Name(_OPPOSITES[name], ast.Load()))
    elif name == "abs" and len(call.args) == 1:
        yield call.args[0]
    elif name != "isinstance" and len(call.args) > 1:
        first, second, *rest = call.args
        # Arguments of two kinds would nearly always crash, which says nothing of an oracle.
        if type(first) is type(second) and ast.dump(first) != ast.dump(second):
            yield _with(call, args=[second, first, *rest])
