"""What counts as a change of source, and which lines show that it was reached."""

import textwrap

import pytest

from morph._diff.changes import Changes
from morph._diff.sides import Side
from morph._probe.target import Target


@pytest.fixture
def changes(tmp_path):
    def between(old, new):
        sides = []
        for label, files in (("old", old), ("new", new)):
            for name, text in (files if isinstance(files, dict) else {"shop.py": files}).items():
                (tmp_path / label / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / label / name).write_text(textwrap.dedent(text))
            sides.append(Side(Target("shop", None, str(tmp_path / label), None), label))
        return Changes(*sides)

    return between


def test_comments_docstrings_hints_and_the_version_are_no_change(changes):
    old = "__version__ = '1'\ndef f(x):\n    return x+1\n"
    new = '''
    __version__ = '2'
    if TYPE_CHECKING:
        import decimal
    @typing.overload
    def f(x: int) -> int: ...
    def f(x: int) -> int:
        """Add one."""
        unused: int
        return (x + 1)  # more
    '''
    assert changes(old, new).are_identical


def test_other_names_for_local_variables_are_no_change(changes):
    source = "def f(x, *{0}):\n    '{1}'\n    {1} = [{2} + x for {2} in {0}]\n    return {1}"
    assert changes(source.format(*"abc"), source.format("rest", "sums", "item")).are_identical


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x = 1", "x = 1.0"),
        ("def f(): return 1", "def f(): return 1.0"),
        ("def f(a): ...", "def f(b): ..."),
        ("def f(a, b, /): return a", "def f(a, b, /): return b"),
        ("def f(): return lambda a: a", "def f(): return lambda b: b"),
        ("def f(*a): return locals()", "def f(*b): return locals()"),
        ("def f(): return g(lambda *a: 0, a)", "def f(): return g(lambda *b: 0, b)"),
        (
            "def f():\n    if a:\n        b()\n    c()",
            "def f():\n    if a:\n        b()\n        c()",
        ),
        ("if not TYPE_CHECKING:\n    x = 1", "if not TYPE_CHECKING:\n    x = 2"),
        ("@overload\ndef f(): return 1", "@overload\ndef f(): return 2"),
        ("def f():\n  class A:\n    x: int", "def f():\n  class A:\n    y: int"),
        ("def f():\n  class A:\n    x: int", "def f():\n  class A:\n    x: str"),
        ("__limit__ = 1", "__limit__ = 2"),
        ("if a:\n    b()\n    def f(): g()", "if a:\n    b()\ndef f(): g()"),
        ("if a:\n    b()\n    class A: ...", "if a:\n    b()\nclass A: ..."),
        ("def f(*, a): ...", "def f(a): ..."),
        ("def f(): return x[a:]", "def f(): return x[:a]"),
        ("@checked\ndef f(x: int): ...", "@checked\ndef f(x: str): ..."),
        ("class A:\n    x: int", "class A:\n    x: str"),
        ("from math import pow\ndef f(): pow", "from operator import pow\ndef f(): pow"),
        ("def f(): sum", "from math import fsum as sum\ndef f(): sum"),
    ],
)
def test_each_of_these_is_one_change(old, new, changes):
    assert len(changes(old, new).statements) == 1


def test_a_table_shows_at_its_entry_and_is_reached_where_it_is_read(changes):
    source = """\
    _RATES = {
        "a": 1,
        "b": RATE,
    }
    _SORTED = sorted(_RATES)
    def _helper():
        return _SORTED
    def total():
        return _helper()
    def other():
        return 0
    """
    [change] = changes(
        source.replace("RATE,", "60 * 60,"), source.replace("RATE,", "5,")
    ).statements
    assert (change.line, change.new_places) == (3, {("shop.py", 7)})
    assert {"b", 5, 3600} <= set(change.constants)
    assert "total" in change.distances and "other" not in change.distances


def test_code_that_only_the_new_side_has_cannot_be_compared(changes):
    old = "def f(): return 1\n"
    new = "def f(): return _a()\ndef _a(): return 1\ndef g(): return _b()\ndef _b(): return 2\n"
    found = changes(old, new).statements
    assert {change.line for change in found if change.can_be_compared} == {1, 2}


def test_a_function_that_moved_to_another_file_is_compared_with_itself(changes):
    source = "LIMIT = 5\ndef f(x):\n    x += LIMIT\n    return x * {}\n"
    old = {"shop/__init__.py": "", "shop/a.py": source.format(1)}
    [change] = changes(old, {"shop/__init__.py": "", "shop/b.py": source.format(2)}).statements
    assert (change.file, change.line, change.old_places) == ("shop/b.py", 4, {("shop/a.py", 4)})


def test_a_module_beside_the_package_counts_if_it_is_imported(changes):
    files = {"shop/__init__.py": "import rates", "shop/data.csv": "a"}
    old = files | {"rates.py": "VAT = 1", "script.py": "x = 1"}
    new = files | {"rates.py": "VAT = 2", "script.py": "x = 2", "shop/data.csv": "b"}
    found = changes(old, new)
    assert [change.file for change in found.statements] == ["rates.py"]
    assert found.other_files == ["shop/data.csv"]


@pytest.mark.parametrize(
    ("line", "count"),
    [("from .setup import f", 1), ("import shop.setup", 1), ("import a.setup", 0)],
)
def test_a_module_that_is_named_like_tests_counts_if_the_package_imports_it(changes, line, count):
    old, new = (
        {"shop/__init__.py": line, "shop/setup.py": f"def f():\n    return {n}"} for n in (1, 2)
    )
    assert len(changes(old, new).statements) == count
