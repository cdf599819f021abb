"""Each kind of difference is told, and gets code that passes before and fails after."""

import json
import sys
import types

import pytest

from morph._code.recipes import Call, Code
from morph._diff.claims import claim_of
from morph._diff.evidence import Candidate
from morph._diff.kinds import Aside, Kind, deviations
from morph._diff.trials import packed, run_trial, trial_of, unpacked
from morph._probe.observing import Observer

CALL = Call(Code("shop.f", ("import shop",)), {0: [2, 1]})
ENTRY = types.SimpleNamespace(title="shop.f", family="f", parameters=["items"])
HEAD = """
import collections, datetime, decimal, itertools, random
class Refused(ValueError): pass
class Box:
    def __init__(self, **fields): vars(self).update(fields)
def refuse(kind, text=""): raise kind(text)
async def later(value): return value
"""


@pytest.fixture
def become(monkeypatch):
    """Give a function that makes `shop.f(items)` an expression."""

    def install(body):
        module = types.ModuleType("shop")
        monkeypatch.setitem(sys.modules, "shop", module)
        exec(compile(f"{HEAD}def f(items): return {body}", "shop.py", "exec"), vars(module))

    return install


def seen():
    return json.loads(json.dumps(run_trial(trial_of(CALL), Observer(["shop"]))[0]))


@pytest.mark.parametrize(
    ("old", "new", "kind", "claim"),
    [
        ("1", "2", Kind.VALUE, "shop.f([2, 1]) == 1"),
        ("True", "1", Kind.TYPE, "is True"),
        ("1", "1.0", Kind.TYPE, "is int"),
        ("[1]", "(1,)", Kind.TYPE, "== [1]"),
        ("[1, 2]", "[1.0, 2]", Kind.TYPE, "[0]) is int"),
        ("iter([1])", "[1]", Kind.TYPE, "__next__"),
        ("iter([1])", "iter([2])", Kind.VALUE, "list(shop.f([2, 1])) == [1]"),
        ("itertools.count()", "itertools.count(0, 2)", Kind.VALUE, "120))[1] == 1"),
        ("float('nan')", "0.5", Kind.VALUE, "isnan"),
        ("1.6e-19", "3.2e-19", Kind.SMALL, "== 1.6e-19"),
        ("decimal.Decimal('1.50')", "decimal.Decimal('1.5')", Kind.VALUE, "repr("),
        ("datetime.date(2020, 1, 1)", "datetime.date(2020, 1, 2)", Kind.VALUE, "import datetime"),
        ("dict(a=1, b=2)", "dict(a=1, b=3)", Kind.VALUE, "['b'] == 2"),
        ("dict(a=1)", "dict(a=1, b=2)", Kind.VALUE, "'b' not in"),
        ("dict(a=1, b=2)", "dict(b=2, a=1)", Kind.ORDER, "== ['a', 'b']"),
        ("collections.Counter('a')", "collections.Counter('aa')", Kind.VALUE, "['a'] == 1"),
        ("[Box(a=1)]", "[]", Kind.VALUE, "len("),
        ("Box(a=1, b=2)", "Box(a=1, b=3)", Kind.VALUE, ").b == 2"),
        ("Box(a=1)", "Box()", Kind.GONE, ").a == 1"),
        ("later(1)", "later(2)", Kind.VALUE, "asyncio.run("),
        ("None", "items.sort()", Kind.VALUE, "assert items == [2, 1]"),
        ("print(1)", "print(2)", Kind.VALUE, "printed.getvalue() == '1\\n'"),
        ("1", "items[5]", Kind.CRASH, "== 1"),
        ("1", "refuse(KeyError)", Kind.REFUSAL, "== 1"),
        ("int('')", "0", Kind.ACCEPTANCE, "except ValueError:"),
        ("refuse(Refused)", "refuse(ValueError)", Kind.EXCEPTION, "except shop.Refused:"),
        ("refuse(ValueError)", "refuse(Refused)", Kind.SUBCLASS, "type(error)"),
        ("refuse(Refused)", "refuse(type('Refused', (KeyError,), {}))", Kind.EXCEPTION, "ValueE"),
        ("random.randbytes(8).hex()", "random.randbytes(9).hex()", Kind.VALUE, "== 16"),
        ("refuse(ValueError)", "1 / 0", Kind.ACCIDENT, "except ValueError:"),
        (
            "f'{random.random():.9f} of 5'",
            "f'{random.random():.9f} of 6'",
            Kind.VALUE,
            "re.fullmatch",
        ),
        ("[random.random(), 1]", "[random.random(), 2]", Kind.VALUE, "[1] == 1"),
    ],
)
def test_code_passes_before_and_fails_after(old, new, kind, claim, become):
    become(old)
    olds = [seen(), seen()]
    become(new)
    after = seen()
    deviation = deviations(CALL, olds, after)[0]
    assert deviation.kind is kind
    candidate = Candidate(ENTRY, CALL, deviation, frozenset(), 0, ([], 0))
    code = claim_of(candidate, olds[:1], after).code
    assert claim in code
    with pytest.raises((AssertionError, AttributeError, ArithmeticError, LookupError, ValueError)):
        exec(code, {})
    become(old)
    exec(code, {})


@pytest.mark.parametrize(
    ("old", "new", "aside"),
    [
        ("0.1 + 0.2", "0.3", Aside.ROUNDING),
        ("refuse(ValueError, 'a')", "refuse(ValueError, 'b')", Aside.MESSAGE),
        ("Box()", "Box(a=1)", Aside.NEW_NAME),
        ("items[5]", "0", Aside.MENDED),
    ],
)
def test_these_differences_are_set_aside(old, new, aside, become):
    become(old)
    before = seen()
    become(new)
    assert [found.kind for found in deviations(CALL, [before], seen())] == [aside]


def test_a_recipe_from_a_child_can_hold_nothing_that_runs():
    assert unpacked(packed(CALL)).arguments == CALL.arguments
    with pytest.raises(Exception, match=r"sent a builtins\.eval"):
        unpacked(packed(CALL.but(0, eval)))
