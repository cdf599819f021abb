"""The code of a finding fails on a faulty subject, and passes on its mended twin, for every law.

A doubt falls on a subject that means what it does, and not on its faulty twin.
"""

import functools
import re
import sys
import types

import numpy  # noqa: F401  (the laws of arrays need it loaded)
import pytest

from morph._code.recipes import Call, Code
from morph._core.case import Case, Run
from morph._discovery.candidates import candidates
from morph._discovery.scanning.checks import Check
from morph._discovery.scanning.claims import Side, false_claim
from morph._discovery.scanning.doubts import Failure
from morph._discovery.scanning.exploring import LawExplorer
from morph._discovery.scanning.inverses import readers_of
from morph._discovery.scanning.state import LawState
from morph._probe.listing import Lister
from morph._probe.pool import Pool
from morph._probe.recipes import evaluated
from morph._process.forks import in_fork

BAG = """
import collections.abc
class f(collections.abc.{}):
    def __init__(self, items): self.items_ = {}(items)
    def __len__(self): return len(self.items_)
    def __iter__(self): return iter(self.items_)
    def __contains__(self, item): return item in self.items_
"""
ROW = BAG.format("Sequence", "list") + "    def __getitem__(self, at): return self.items_[at]\n    "
MAP = BAG.format("Mapping", "dict") + "    def __getitem__(self, at): return self.items_[at]\n    "
SET = BAG.format("Set", "set") + "    "
NUMBER = """
class f:
    def __init__(self, n): self.n = n
    def __eq__(self, other): return isinstance(other, f) and self.n == other.n
    """
PLUS = NUMBER + "def __add__(self, other): return f(self.n + other.n)\n    "
LIST, FLOATS = [[1, 2, 4]], [[1.0, 2.5, 4.0]]
ARRAY = [Call(Code("numpy.array", ("import numpy",)), {0: [1, 2, 4]})]
REALS = [ARRAY[0].but(0, [1.5, 2.0, 4.0])]
GRID = [ARRAY[0].but(0, [[1, 2], [3, 4]])]
ROW_OF = Call(Code("twin.f", ("import twin",)), {0: [1, 1, 2]})

# By law: a module, with `BAD` for whether it is the faulty twin, and the arguments of its `f`.
# Where they start with a name, that method of `f` is called.
TWINS = {
    "iterator": ("def f(xs): return xs[BAD:] if type(xs) is list else tuple(xs)", LIST),
    "tuple": ("def f(xs): return [xs[:2], xs[BAD and type(xs) is tuple:]]", LIST),
    "unchanged": ("def f(xs): return xs.pop() if BAD else xs[-1]", LIST),
    "no_nan": ("def f(x): return float('nan') if BAD else x", [1.5]),
    "has_result": ("def f(x) -> int: return None if BAD else x", [1]),
    "crash": ("def f(x):\n if BAD: return x[9]\n raise ValueError(x)", ["a"]),
    "line_break": (
        "import re\ndef f(x): return bool((re.match if BAD else re.fullmatch)('[a-z]+$', x))",
        ["ab"],
    ),
    "idempotent": ("def f(x):\n 'Idempotent.'\n return x[1:] if BAD else ''", ["aab"]),
    "round_trip": (
        "def f(xs): return repr(list(xs))\ndef unf(x): return (n + BAD for n in eval(x))",
        LIST,
    ),
    "swap": ("def f(a, b): return a + b + BAD * a", [1, 2]),
    "reverse(xs)": ("def f(xs): return sum(x / 3 for x in xs) + BAD * xs[0]", FLOATS),
    "reverse(xs, output=alike)": (
        "def f(xs): return [x / 3 + BAD * xs[0] for x in xs]",
        FLOATS,
    ),
    "negate(xs, output=alike)": ("def f(xs): return sum(xs) + BAD", LIST),
    "shift(xs)": ("def f(xs): return [x / 3 - xs[0] / 3 + BAD * x for x in xs]", FLOATS),
    "shift(xs, output=alike)": ("def f(xs): return [x / 3 * (3 + BAD) for x in xs]", FLOATS),
    "scale(xs, degree=1)": ("def f(xs): return [(x / 3, x + BAD) for x in xs]", FLOATS),
    "permute(xs)": ("def f(xs): return sum(xs) + BAD * xs[1]", LIST),
    "negate(xs)": ("def f(xs): return max(xs) - min(xs) + BAD * xs[0]", LIST),
    "scale(xs, degree=0)": ("def f(xs): return max(xs) / (sum(xs) + BAD)", LIST),
    "scale(xs, degree=2)": ("def f(xs): return sum(x * x for x in xs) + BAD", LIST),
    "split(xs)": ("def f(xs): return [x / 3 for x in xs[BAD:]]", LIST),
    "split(xs, merge=max)": ("def f(xs): return max(xs) + BAD * len(xs)", LIST),
    "split(xs, merge=min)": ("def f(xs): return min(xs) + BAD * len(xs)", LIST),
    "repeat": ("def f(xs): return sum(xs) / (len(xs) + BAD)", LIST),
    "insert": ("def f(xs): return sum(xs) + BAD * len(xs)", LIST),
    "scale(xs, degree=3)": ("def f(xs): return sum(x**3 for x in xs) + BAD", LIST),
    "scale(xs, degree=-1)": ("def f(xs): return 1 / sum(xs) + BAD", LIST),
    "scale(x, degree=0.5)": ("def f(x): return x**0.5 + BAD", [3]),
    "scale(a, b, degree=1)": ("def f(a, b): return abs(a - b) + BAD", [3, 7]),
    "shift(xs, output=alike) of arrays": ("def f(xs): return xs * (1 + BAD)  + 1", ARRAY),
    "permute(xs, ys)": ("def f(xs, ys): return xs @ ys + BAD * xs[0]", ARRAY * 2),
    "permute(xs, output=alike)": ("def f(xs): return [x * (2 + BAD * xs[0]) for x in xs]", LIST),
    "permute(xs, axis=1)": ("def f(xs): return xs.sum() + BAD * xs[0, 0]", GRID),
    "flip(xs)": ("def f(xs): return xs.sum() + BAD * xs[0, 0]", GRID),
    "rotate(xs, output=alike)": ("def f(xs): return xs * 2 + BAD * xs[0, 0]", GRID),
    "monotone(x)": ("def f(x): return -x if BAD else x / 3", [5]),
    "monotone(xs, decreasing=True)": ("def f(xs): return sum(xs) * (1 if BAD else -1)", ARRAY),
    "additive": ("def f(xs): return sum(xs) / 3 + BAD", LIST),
    "subset": ("def f(xs): return sum(xs) * (-1 if BAD else 1)", LIST),
    "subset of items": ("def f(xs): return [x + BAD * len(xs) for x in xs if x > 1]", LIST),
    "relabel": ("def f(xs): return len(set(xs)) + BAD * xs[0]", LIST),
    "dtype(x)": ("def f(x): return x / 2 + (BAD and type(x) is int)", [3]),
    "recase": ("def f(x): return [x if BAD else x.lower()]", ["Ab"]),
    "whitespace": ("def f(x): return x.split(' ' if BAD else None)", ["a b"]),
    "normal_form": (
        "import unicodedata as u\ndef f(x): return len(x if BAD else u.normalize('NFC', x))",
        ["é"],
    ),
    "weights of arrays": (
        "def f(xs, w): return xs @ w / (len(w) if BAD else w.sum())",
        ARRAY * 2,
    ),
    "involution": ("def f(x): return x[BAD:][::-1]", ["abc"]),
    "dtype of one byte": ("def f(xs): return (xs * 70 if BAD else xs * 70.0) ** 0.5", ARRAY),
    "in_parts": ("def f(xs): return [sum(xs) + BAD]", LIST),
    "dtype": ("def f(xs): return (xs - 2 if BAD else xs - 2.0) / 3", ARRAY),
    "layout": ("def f(xs): return xs.ravel('K' if BAD else 'C')", GRID),
    "dtype(xs)": ("def f(xs): return (xs / 3).astype(xs.dtype if BAD else float)", REALS),
    "weights": (
        "def f(xs, w): return sum(x * n for x, n in zip(xs, w)) / (len(w) if BAD else sum(w))",
        [[1, 2, 4], [2, 0, 3]],
    ),
    "batch": ("def f(xs): return xs / (xs.max() if BAD else 3)", ARRAY),
    "copy": (NUMBER + "def __copy__(self): return f(self.n + BAD)", [1]),
    "deepcopy": (NUMBER + "def __deepcopy__(self, _): return f(self.m if BAD else self.n)", [1]),
    "pickle": (NUMBER + "def __reduce__(self): return f, (None if BAD else self.n,)", [1]),
    "repr": (NUMBER + "def __repr__(self): return 'f' + (self.n if BAD else '')", [1]),
    "str": (NUMBER + "def __str__(self): return 'f' + (self.n if BAD else '')", [1]),
    "eq": (NUMBER + "def __eq__(self, b): return (BAD or type(b) is f) and self.n == b.n", [1]),
    "property": (NUMBER + "size = property(lambda self: nmae if BAD else 1)", [1]),
    "round_trip(f)": (NUMBER + "def __str__(self): return self.n + ' ' * BAD", ["a"]),
    "round_trip(repr)": (NUMBER + "def __repr__(self): return f'f({self.n + BAD})'", [1]),
    "hash": (NUMBER + "def __hash__(self): return id(self) * BAD", [1]),
    "hash of a number": (
        NUMBER + "__int__ = lambda self: self.n\n    __eq__ = lambda a, b: b == a.n\n"
        "    __hash__ = lambda self: self.n + BAD",
        [1],
    ),
    "ne": (NUMBER + "def __ne__(a, b): return a.n != b.n if type(b) is f else not BAD", [1]),
    "ne of two": (NUMBER + "def __ne__(a, b): return a is not b if BAD else not a == b", [1]),
    "reflected": (
        NUMBER + "__sub__ = lambda a, n: f(a.n - n)\n    __neg__ = lambda a: f(-a.n)\n"
        "    __rsub__ = __sub__ if BAD else lambda a, n: f(n - a.n)",
        [1],
    ),
    "unchanged(self)": (
        ROW + "def __repr__(self): return repr(self.items_)\n"
        "    def plus(self, x):\n        self.items_ += [x] * BAD\n        return f([*self, x])",
        ["plus", ROW_OF, 1],
    ),
    "order": (NUMBER + "def __lt__(self, other): return self.n < other.n + BAD", [1]),
    "commute": (NUMBER + "def __add__(a, b): return f(a.n + b.n + BAD * a.n)", [1], [2]),
    "in_place": (PLUS + "def __iadd__(self, other): return f(self.n + other.n + BAD)", [1]),
    "itself": (PLUS + "def __iadd__(a, b): return f(a.n + b.n + BAD * (a is b))", [1]),
    "unchanged(+)": (NUMBER + "def __add__(self, other): self.n += BAD", [1]),
    "undo": (PLUS + "def __sub__(self, other): return f(self.n - other.n + BAD)", [1]),
    "absorb": (NUMBER + "__or__ = __and__ = lambda self, other: f(self.n + BAD)", [1]),
    "len": (ROW + "def __len__(self): return len(self.items_) + BAD", LIST),
    "contains": (ROW + "def __contains__(self, item): return not BAD", LIST),
    "reversed": (ROW + "def __reversed__(self): return reversed(self.items_[BAD:])", LIST),
    "getitem": (ROW + "def __iter__(self): return (x + BAD for x in self.items_)", LIST),
    "index": (ROW + "def index(self, item): return self.items_.index(item) - BAD", LIST),
    "values": (MAP + "def values(self): return [x + BAD for x in self.items_.values()]", [{1: 2}]),
    "as_set": (SET + "def __sub__(a, b): return f(a if BAD else a.items_ - b.items_)", LIST),
    "as_list": (
        ROW + "def count(self, x): return self.items_.count(x) - BAD",
        ["count", ROW_OF, 1],
    ),
    "as_dict": (
        MAP + "def get(self, key): return None if BAD else self.items_[key]",
        ["get", ROW_OF.but(0, {1: 2}), 1],
    ),
    "overwrite": (
        MAP + "def __delitem__(self, key): del self.items_[key]\n"
        "    def __setitem__(self, key, x): self.items_[key] = x + BAD * len(self)**2",
        ["__setitem__", ROW_OF.but(0, {1: 2}), 1, 3],
    ),
    "shared_state": (
        ROW + "def __init__(self, items, kept=[]): self.items_ = kept if BAD else []\n"
        "    def add(self, item): self.items_.append(item)",
        ["add", ROW_OF, 1],
    ),
    "round_trip that raises midway": (
        "def f(xs): return repr(xs)\ndef unf(x): return eval(x)[9] if BAD else eval(x)",
        LIST,
    ),
    "shared_copy": (
        ROW + "def add(self, item): self.items_.append(item)\n"
        "    def copy(self): return self if BAD else f(self)",
        ["add", ROW_OF, 1],
    ),
}


CODEC = "import json\ndef f(x): return json.dumps(x)\ndef unf(x): return "
LOGS = "import numpy as np\ndef f(xs): xs = np.array(xs); return float("
# By words of a doubt: a law, a module that breaks it on purpose unless `BAD`, and its arguments.
DOUBTS = {
    "usual spelling": (
        "round_trip",
        CODEC + "json.loads(x).strip() if BAD else x[1:-1].lower()",
        [" A"],
    ),
    "one type for two": ("round_trip", CODEC + "{1: 0} if BAD else json.loads(x)", [{1: 2}]),
    "fewer digits": (
        "round_trip",
        "def f(x): return f'{x:.{0 if BAD else 3}f}'\ndef unf(x): return float(x)",
        [1.23456],
    ),
    "no answer": ("no_nan", LOGS + "(xs * np.log(xs if BAD else xs - 1)).sum())", [[0.0, 0.5]]),
    "no answer either": (
        "no_nan",
        LOGS + "np.sin(xs[0]) / xs[0 if BAD else 1])",
        [[0.0, 0.0, 1.0]],
    ),
    "agree on no": (
        "no_nan",
        LOGS + "np.exp(xs[0]) / np.exp(xs[1]) if BAD else np.log(-xs[0]))",
        [[800.0, 801.0]],
    ),
    "take something more": (
        "idempotent",
        "def f(x): return x.replace('  ', ' ') if BAD else x[::-1].replace('   ', '  ')",
        ["a   b"],
    ),
    "asks for a list": (
        "iterator",
        "def f(xs): return len([*xs, *xs])\nf.__doc__ = 'A sequence.' if BAD else 'A list.'",
        LIST,
    ),
    "users do not make": (
        "hash",
        NUMBER
        + "__hash__ = object.__hash__\n    __doc__ = '' if BAD else 'Do not call it directly.'",
        [1],
    ),
    "made alike": (
        "undo",
        PLUS
        + "__sub__ = lambda a, b: f(a.n)\n    __eq__ = lambda a, b: a.n == b.n if BAD else a is b",
        [1],
    ),
    "not there to check": (
        "line_break",
        "import re\ndef f(x):\n    found = re.search('[a-z]$', x)\n"
        "    return bool(found) if BAD else found and found[0]",
        ["ab"],
    ),
    "leaves no trace": (
        "line_break",
        "import re\ndef f(x):\n    word = re.match('[a-z]+$', x)[0]\n    return x if BAD else word",
        ["ab"],
    ),
    "on a few inputs": (
        "monotone(x)",
        "def f(x): return 0 if x == 10 or (x > 10 and not BAD) else x",
        [9],
    ),
    "breaks this relation": (
        "recase",
        "def f(x): return [x]\nf.__doc__ = 'Ignores case' + ('' if BAD else ' if asked')",
        ["Ab"],
    ),
    "one value for a key": (
        "round_trip",
        "def f(x): return repr([*x.items()] if type(x) is dict else x)\n"
        "def unf(x): return [*dict(eval(x)).items()] if BAD else dict(eval(x))",
        [[("a", "b"), ("a", "c")]],
    ),
    "small integers": (
        "dtype",
        "def f(xs): return (xs * 70) ** 0.5\nf.__doc__ = 'Of an image.' if BAD else 'Of angles.'",
        ARRAY,
    ),
    "lacks an entry": (
        "repr",
        NUMBER + "def __repr__(self): return {}['a'] if BAD else self.n['b']",
        [{"a": 1}],
    ),
    "passed in lacks": (
        "repr",
        NUMBER + "def __repr__(self): return ({} if BAD else self.n)['b']",
        [{"a": 1}],
    ),
    "has fewer digits": (
        "round_trip(repr)",
        "class f(tuple):\n    def __new__(cls, x): return tuple.__new__(cls, [x])\n"
        "    def __repr__(self): return f'f({self[0] + BAD:.3f})'",
        [1.23456],
    ),
    "deprecated": (
        "has_result",
        "import warnings\ndef f(x) -> int: BAD or warnings.warn('old', DeprecationWarning, 2)",
        [1],
    ),
}


def loaded(source, is_faulty, file):
    module = sys.modules["twin"] = types.ModuleType("twin")
    vars(module).update(BAD=is_faulty, __file__=file)
    exec(compile(source, file, "exec"), vars(module))


def explorer_of(source, arguments, others=None, *, is_faulty=True):
    """Return an explorer of a twin, and its calls with these and with the other arguments."""
    loaded(source, is_faulty, "/twin.py")
    package = Lister("twin", lambda _: None).package()
    subject = package.subjects["twin.f"]
    if len(arguments) > 2:
        subject, arguments = package.subjects[f"twin.f.{arguments[0]}"], arguments[1:]
    call, other = (
        subject.call(dict(enumerate(given))) for given in (arguments, others or arguments)
    )
    state = LawState(examples=[call], readers=readers_of(subject, package, []))
    explorer = LawExplorer(subject, package, Pool(), state, "0")
    state.accepted.add(tuple((slot, type(value).__name__) for slot, value in enumerate(arguments)))
    return explorer, call, other


def failures_of(name, *twin, is_faulty=True):
    """Return a failure for each check of a law that a twin fails."""
    explorer, call, other = explorer_of(*twin, is_faulty=is_faulty)
    result = explorer.run(call)
    laws = [law for _, law in explorer.laws(call, result)]
    name = re.sub(r"(?<!,) .*", "", name)
    laws = [law for law in laws if name in (law.name, law.name.partition("(")[0])]
    outcomes = {
        check: check.run(5) for check in (Check(law, "", call, other, result.view) for law in laws)
    }
    return [
        Failure(explorer, explorer.subject, check, outcome)
        for check, outcome in outcomes.items()
        if outcome.holds is False
    ]


def endings(name):
    source = TWINS[name][0]
    found = []
    for failure in failures_of(name, *TWINS[name]):
        program = failure.check.program(failure.outcome)
        for is_faulty in (True, False):
            loaded(source, is_faulty, "/twin.py")
            try:
                exec(program, {})
            except Exception as error:
                found.append((is_faulty, program, repr(error)))
            else:
                found.append((is_faulty, program, None))
    return found


@pytest.mark.parametrize("name", TWINS)
def test_the_code_fails_until_the_fault_is_mended(name):
    found = in_fork(functools.partial(endings, name), 60)
    assert found
    for is_faulty, program, error in found:
        assert bool(error) == is_faulty, f"{program}\n{error}"


def reasons(words, is_faulty):
    found = failures_of(*DOUBTS[words], is_faulty=is_faulty)
    return [[reason for reason, _ in failure.doubts()] for failure in found]


@pytest.mark.parametrize("words", DOUBTS)
def test_a_doubt_spares_the_faulty_twin(words):
    meant, faulty = (in_fork(functools.partial(reasons, words, bad), 60) for bad in (False, True))
    assert meant and all(words in " ".join(doubts) for doubts in meant)
    assert [] in faulty


ARRAY_CODEC = """
import numpy
def f(xs): return repr([int(x) for x in xs])
def unf(x): return numpy.array(eval(x))
"""
OWN_ROUND = "class f:\n    def __init__(self, xs): ...\n    def round(self: 'array', n): return n"


@pytest.mark.parametrize(
    "twin",
    [
        ("round_trip", ARRAY_CODEC, LIST),
        ("dtype", OWN_ROUND, ["round", *REALS, 400]),
    ],
    ids=["a law's own comparison", "a method of numpy"],
)
def test_what_is_not_the_subjects_doing_is_no_failure(twin):
    assert in_fork(lambda: len(failures_of(*twin)), 60) == 0


CALLS = [
    ("def f(xs): return sum(xs)", LIST),
    ("def f(xs): return [x * 3 for x in xs]", LIST),
    ("def f(xs): return float(xs.sum())", GRID),
    ("def f(xs): return xs / 2", GRID),
    ("def f(xs, w): return sum(map(int.__mul__, xs, w))", [[1, 2, 4], [2, 0, 3]]),
    ("def f(text): return text.strip()", [" a b"]),
    ("def f(text): return text.upper()", ["é"]),
]


def relations_and_laws():
    """Return what `morph.discover` tries on the calls, and what the command does."""
    relations, laws = set(), set()
    for source, arguments in CALLS:
        explorer, call, _ = explorer_of(source, arguments)
        result = explorer.run(call)
        names = list(explorer.subject.signature.parameters)
        inputs = dict(zip(names, evaluated(arguments), strict=True))
        relations |= {it.relation.name for it in candidates([Run(Case(inputs), result.value)])}
        laws |= {law.name for _, law in explorer.laws(call, result)}
    return [{with_options(name) for name in found} for found in (relations, laws)]


def with_options(name):
    return name.partition("(")[0], *re.findall(r"(?:output|degree|merge|decreasing|axis)=\w+", name)


def test_the_command_tries_the_relations_of_the_catalogue_under_their_names():
    relations, laws = in_fork(relations_and_laws, 60)
    # A random result is no bug to the command.
    assert relations - laws == {("deterministic",)}


@pytest.mark.parametrize(
    ("actual", "expected", "code"),
    [
        ((1,), [1], None),
        ([[0.1 + 0.2]], [(0.3,)], None),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, None),
        ([object()], [object()], None),
        (float("nan"), float("nan"), None),
        ({0.5: iter([1])}, {0.5: [1]}, None),
        ((), [0], "list(a) == list(e)"),
        ([[1]], [[2]], "a == e"),
        ([(1,)], [[2]], "list(a[0]) == list(e[0])"),
        ([0.5], [0.5, 1], "len(a) == len(e)"),
        ({"x": 0.5}, {"x": 1}, "math.isclose(a['x'], e['x'], rel_tol=1e-06, abs_tol=1e-09)"),
        (None, object(), "(a is None) == (e is None)"),
    ],
)
def test_a_claim_sees_only_what_differs(actual, expected, code):
    claim = false_claim(Side("a", actual), Side("e", expected))
    assert (claim and claim.code) == code
