"""`morph discover` on whole modules and packages."""

import contextlib
import io
import json
import os
import runpy
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from morph import UsageError
from morph._cli import main
from morph._discovery.scan import scan
from morph._probe.target import Target
from morph._report.findings_page import findings_page

SUBJECTS = Path(__file__).parent / "subjects"


@pytest.fixture(scope="module", autouse=True)
def short_searches():
    """End searches by a count of calls, so that a busy machine finds what a quiet one does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("morph._discovery.scan.ENOUGH", 120)
        yield


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "pyproject.toml").write_text('[tool.morph]\ndismiss = ["shop.*.known:*"]\n')
    files = ["--json=found.json", "--html=found.html", "--write=test_found.py"]
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        assert (
            main(
                ["discover", str(SUBJECTS / "shop"), "--seconds=500", "--seed=0", "--fail", *files]
            )
            == 1
        )
    return folder, printed.getvalue(), json.loads((folder / "found.json").read_text())


FAULTS = {
    "shop.lists.last_items": "iterator",
    "shop.lists.middle": "negate",
    "shop.lists.largest_first": "unchanged",
    "shop.lists.rounded": "independent",
    "shop.texts.encode": "round_trip",
    "shop.texts.initial": "crash",
    "shop.things.Price": "hash",
    "shop.things.Parcel": "deepcopy",
    "shop.things.Shelf": "len",
    "shop.things.Queue": "getitem",
    "shop.things.Label.pack": "round_trip",
    "shop.things.grade": "has_result",
    "shop.things.pairs": "crash",
    "shop.stock.Crates.remove": "as_list",
    "shop.stock.Counts.__setitem__": "overwrite",
}


def test_each_fault_is_found_once_and_nothing_else(shop):
    found = [(one["subject"], one["relation"].partition("(")[0]) for one in shop[2]["findings"]]
    assert sorted(found) == sorted(FAULTS.items())


def test_a_finding_says_when_and_where(shop):
    findings = {one["subject"]: one for one in shop[2]["findings"]}
    assert findings["shop.lists.middle"]["condition"] == "len(xs) is even"
    file, line = findings["shop.texts.initial"]["suspects"][0]
    assert "name[0]" in Path(file).read_text().splitlines()[line - 1]
    assert "It fails when len(xs) is even." in shop[1]
    assert "hash(a) == hash(b)" in (shop[0] / "found.html").read_text()


def test_a_dismissed_finding_stays_quiet(shop):
    assert shop[2]["dismissed"] == ["shop.lists.known:iterator(items)"]


def test_what_was_not_tried_is_listed_with_its_reason(shop):
    assert shop[2]["not_tried"] == {
        "shop.things.fetch": "it is async",
        "shop.things.picky": "no input was found that it accepts",
    }


def test_the_written_tests_fail_without_morph(shop, monkeypatch):
    monkeypatch.syspath_prepend(SUBJECTS)
    assert "import morph" not in (shop[0] / "test_found.py").read_text()
    scope = runpy.run_path(str(shop[0] / "test_found.py"))
    tests = [test for name, test in scope.items() if name.startswith("test_")]
    assert len(tests) == len(FAULTS)
    for test in tests:
        with pytest.raises((AssertionError, AttributeError, IndexError)):
            test()


def test_inputs_come_from_the_tests_of_a_package(tmp_path):
    (tmp_path / "vault.py").write_text(
        "import hashlib\n"
        "def opened(word, items):\n"
        "    if hashlib.md5(word.encode()).hexdigest()[:8] != 'c8dae1c5':\n"
        "        raise ValueError\n"
        "    return sum(items)\n"
    )
    (tmp_path / "test_vault.py").write_text(
        "import pytest, vault\n"
        "@pytest.fixture\n"
        "def items(): return [1, 2]\n"
        "@pytest.mark.parametrize('word', ['ses' + 'ame'])\n"
        "def test_it(word, items): assert vault.opened(word, items)\n"
    )
    target = Target.parse(str(tmp_path / "vault.py"))
    assert scan(target, 200, 0, tests=f"{tmp_path}/test_vault.py::test_it").tried == [
        "vault.opened"
    ]
    assert not scan(target, 200, 0).tried


def test_side_effects_are_stopped_before_they_happen(tmp_path):
    (kept := tmp_path / "kept.txt").write_text("mine")
    new = tmp_path / "new.txt"
    with socket.create_server(("127.0.0.1", 0)) as server:
        bodies = {
            "writes": f"open({str(new)!r}, 'w')",
            "deletes": f"os.remove({str(kept)!r})",
            "deletes_nearby": f"os.remove('kept.txt', dir_fd=os.open({str(tmp_path)!r}, 0))",
            "hides": f"with contextlib.suppress(BaseException): os.truncate({str(kept)!r}, 0)",
            "starts": f"subprocess.run(['touch', {str(new)!r}])",
            "spawns": f"get_context('spawn').Process(target=os.mkdir, args=[{str(new)!r}]).start()",
            "connects": f"socket.create_connection({server.getsockname()!r})",
            "hangs": "sum(itertools.count())",
            "exits": "os._exit(1)",
            "scratches": "open(os.path.expanduser('~/note'), 'w'), open('note', 'w')",
        }
        (tmp_path / "busy.py").write_text(
            "import contextlib, itertools, os, socket, subprocess\n"
            "from multiprocessing import get_context\n"
            + "".join(f"def {name}(n: int):\n    {body}\n" for name, body in bodies.items())
        )
        found = scan(Target.parse(str(tmp_path / "busy.py")), 200, 0)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert kept.read_text() == "mine" and not new.exists()
    assert found.tried == ["busy.scratches"] and not found.findings
    stopped = {name for name, reason in found.not_tried.items() if reason.startswith("it tried")}
    assert stopped == {f"busy.{name}" for name in list(bodies)[:7]}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere.py"], "no file"),
        (["."], "Name a package"),
        (["statistics"], "Rename the file"),
        (["json", "--seconds=0"], "positive"),
        (["json", "--tests=nowhere"], "no tests at"),
        (["json", "--max-examples=5"], "MODULE:FUNCTION"),
        (["empty.py", "--fail"], "checks nothing"),
    ],
)
def test_misuse_is_explained(arguments, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("empty.py", "statistics.py", "pyproject.toml"):
        (tmp_path / name).touch()
    assert main(["discover", *arguments]) == 2
    assert words in capsys.readouterr().err


SLIP = "def initial(name: str) -> str:\n    return name[0] if name else nmae\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Work in an empty folder, and give a function that writes a file there."""

    def write(name, text=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8", newline="")

    monkeypatch.chdir(tmp_path)
    return write


def searched(target):
    return scan(Target.parse(target), 200, 0)


@pytest.mark.parametrize("target", ["spaced", "src/spaced/", "src/spaced/inner/names.py"])
def test_namespace_packages_are_searched_in_a_src_folder(target, write):
    write("src/spaced/base.py")
    write("src/spaced/inner/names.py", f"from .. import base\n{SLIP}")
    assert [one.subject for one in searched(target).findings] == ["spaced.inner.names.initial"]


def test_the_catalogue_runs_under_the_guard(write, tmp_path, capsys):
    write("noting.py", "def note(n: int) -> int:\n    open('note', 'w').close()\n    return n\n")
    assert main(["discover", "noting:note"]) == 0
    assert "note tried to change" in capsys.readouterr().out
    assert [file.name for file in tmp_path.iterdir()] == ["noting.py"]


def test_the_test_of_one_function_holds_its_findings_too(write, capsys):
    write("slip.py", "def half(n: int) -> float:\n    return n / 2 if n else nmae\n")
    assert main(["discover", "slip:half", "--seed=0", "--write=test_slip.py"]) == 0
    assert "Observed" in capsys.readouterr().out
    written = Path("test_slip.py").read_text()
    assert "OBSERVED = [" in written and "slip.half(0)  # raises NameError" in written


def test_an_async_target_is_listed_as_not_tried(write):
    write("waiting.py", "async def wait(n: int): ...\nasync def other(n: int): ...\n")
    assert searched("waiting:wait").not_tried == {"waiting.wait": "it is async"}


def test_a_module_that_ends_its_process_costs_only_itself(write):
    write("ending/quits.py", "import os\nos._exit(0)\n")
    write("ending/lazy.py", "def __getattr__(name): raise ImportError\n")
    write("ending/slip.py", SLIP)
    found = searched("ending")
    assert [finding.subject for finding in found.findings] == ["ending.slip.initial"]
    assert found.not_tried == {
        "ending.quits": "the process that imported it ended with exit code 0"
    }


def test_lost_calls_and_unconfirmed_failures_are_named(write):
    write(
        "frail.py",
        "import os\n"
        "first = []\n"
        "def dies(n: int):\n"
        "    first.append(n)\n"
        "    return n if first[0] == 3 else os._exit(1)\n"
        "def fickle(n: int): return nmae if os.environ['PYTHONHASHSEED'] == '0' else n\n",
    )
    assert searched("frail").remarks[:2] == [
        "Tried only in part, since a call hung or died: frail.dies",
        "Not confirmed in a new process: frail.fickle:crash(NameError)",
    ]


def test_a_terminated_search_leaves_no_worker_and_no_folder(write, tmp_path):
    write("stuck.py", "import os, time\nos.mkdir(f'{os.getpid()}.pid')\ntime.sleep(60)\n")
    code = "from morph._cli import main; main(['discover', 'stuck'])"
    environment = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", code], env=environment) as command:
        while not (marks := list(tmp_path.glob("morph-*/*.pid"))) and command.poll() is None:
            time.sleep(0.05)
        command.terminate()
    deadline = time.monotonic() + 30
    while marks[0].parent.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not marks[0].parent.exists()
    with contextlib.suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(marks[0].stem)).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    "text", ["[tool]\nmorph = 3", "[tool.morph]\ndismis = ['a']", "[tool.morph]\ndismiss = 'a'"]
)
def test_wrong_settings_are_refused(text, write):
    write("pyproject.toml", text)
    with pytest.raises(UsageError, match="takes only two lists"):
        searched("json")


@pytest.mark.parametrize(
    ("pattern", "left"), [("twins.a*", ["twins.bb"]), ("twins.bb:crash(NameError)", [])]
)
def test_a_heading_dismisses_its_cause_and_a_pattern_only_its_subjects(pattern, left, write):
    write("pyproject.toml", f"\ufeff[tool.morph]\r\ndismiss = [{pattern!r}]\r\n")
    write("twins.py", "def _f(): nmae\ndef a(n: int): _f()\ndef bb(n: int): _f()\n")
    assert [one.subject for one in searched("twins").findings] == left


def test_a_written_test_finds_a_module_that_is_not_installed(write):
    write("src/slip.py", SLIP)
    assert main(["discover", "slip", "--write=tests/test_slip.py"]) == 0
    code = "from tests.test_slip import *; test_1_slip_initial_crash_NameError()"
    assert b"'nmae'" in subprocess.run([sys.executable, "-c", code], capture_output=True).stderr


def test_methods_of_enums_and_properties_are_tried(write):
    write(
        "parts.py",
        "import enum\n"
        "class Level(enum.Enum):\n"
        "    LOW, HIGH = 1, 2\n"
        "    def label(self): return 'low' if self is Level.LOW else nmae\n"
        "class Box:\n"
        "    def __init__(self, width: int): self.width = width\n"
        "    area = property(lambda self: self.width * hieght)\n"
        "    ratio = property(lambda self: 1 / self.width)\n",
    )
    found = {one.key for one in searched("parts").findings}
    assert found == {"parts.Level.label:crash(NameError)", "parts.Box:property(area)"}


def test_a_crash_in_a_generator_is_found(write):
    write("lazy.py", "def count(n: int):\n    yield n\n    yield n or nmae\n")
    assert [one.key for one in searched("lazy").findings] == ["lazy.count:crash(NameError)"]


def test_a_result_with_a_repr_of_several_lines_is_shown_and_escaped(write):
    write(
        "tall.py",
        "class _Rows(int):\n"
        "    def __repr__(self): return f'<img>\\n{self:d}'\n"
        "def rows(iterable: list[int]): return _Rows(len([*iterable, *iterable]))\n",
    )
    found = searched("tall")
    assert "<img>" in found.findings[0].code and "<img>" not in findings_page(found)


def test_a_file_that_cannot_be_imported_by_name_says_so(write):
    write("my-script.py", SLIP)
    assert "import statement" in searched("my-script.py").not_tried["my-script.initial"]


def test_a_text_that_comes_back_as_its_items_is_no_finding(write):
    write(
        "runs.py",
        "def encode(iterable):\n"
        "    '''\n"
        + "".join(f"    >>> encode({one!r})\n" for one in [[1], "ab", *([n, 2] for n in range(12))])
        + "    '''\n"
        "    return [[item] for item in iterable]\n"
        "def decode(rows): return (item for [item] in rows)\n",
    )
    assert "runs.encode" not in [one.subject for one in searched("runs").findings]


def test_a_closed_pipe_ends_the_command_quietly(write):
    write("slip.py", SLIP)
    command = [sys.executable, "-m", "morph", "discover", "slip", "--seconds=0.5", "--json=a.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


def test_the_tests_of_a_checkout_give_inputs_even_if_one_hangs(write):
    write("pyproject.toml")
    write(
        "tests/test_vault.py",
        "import vault\ndef test_it():\n    vault.opened('ses' + 'ame')\n    while True: pass\n",
    )
    write(
        "vault.py", "def opened(word): return {b'736573616d65': 1}[word.encode().hex().encode()]\n"
    )
    assert scan(Target.parse("vault"), 6, 0).tried == ["vault.opened"]


def test_a_search_without_a_finding_says_what_it_did(write):
    write(
        "fine.py",
        "def total(xs: list[int]):\n    if xs is None:\n        return 0\n    return sum(xs)\n",
    )
    (remark,) = searched("fine").remarks
    assert "reverse" in remark
    assert remark.endswith("inputs, which reached 2 of 3 lines in the subjects' own bodies.")


ILL_MADE = """
import collections, warnings
class Old:
    def __init__(self, n: int):
        warnings.warn("use New", DeprecationWarning)
def size(old: Old): return nmae
class Caseless(collections.UserList):
    '>>> Caseless(["a", "b", "B", "c"]).count("a")'
    def count(self, item: str): return [text.lower() for text in self.data].count(item.lower())
class Odd:
    def __init__(self, anything): self.anything = anything
    def __eq__(self, other): return isinstance(other, Odd)
    def __hash__(self): return hash(repr(self.anything))
"""


def test_input_that_is_deprecated_or_spelt_alike_is_no_finding_but_a_broken_hash_is(write):
    write("making.py", ILL_MADE)
    assert [finding.key for finding in searched("making").findings] == ["making.Odd:hash"]


CACHED = """
import functools
class Query:
    def __init__(self, text: str): self.text = text
@functools.cache
def compiled(text: str): return Query(text)
"""


def test_objects_that_are_equal_only_through_a_cache_need_no_equal_copy(write):
    write("cached.py", CACHED)
    assert searched("cached").findings == []


TABLE = """
class Table:
    def __init__(self): self._rows = {}
    def __setitem__(self, key, row): self._rows[key] = row
    def __getitem__(self, key): return Row(self._rows[key], _by=self)
class Row:
    def __init__(self, text, *, _by):
        self._text = _by._rows and text
    def __mul__(self, n): return Row(self._text * n, _by=self)
    _rows = True
    def shout(self):
        '''
        >>> table = tb.Table()
        >>> table["k"] = "ab"
        >>> (table["k"] * 2).shout()
        '''
        return nmae if self._text == "abab" else self._text.upper()
"""


def test_examples_are_followed_through_short_names_subscripts_and_operators(write):
    write("tables.py", TABLE)
    (finding,) = searched("tables:Row.shout").findings
    assert "object1['k'] = 'ab'" in finding.code and "* 2).shout()" in finding.code


def test_a_class_that_loads_something_on_first_use_is_tried(write):
    write(
        "units.py",
        "import functools, time\n"
        "@functools.cache\n"
        "def _load():\n"
        "    end = time.process_time() + 0.7\n"
        "    while time.process_time() < end: sum(range(9999))\n"
        "class Length:\n"
        "    def __init__(self, n: int): _load()\n",
    )
    assert searched("units").tried == ["units.Length"]


PARSERS = """
import re
class BadSize(Exception): ...
def size(text):
    '>>> size("12x3")'
    if not re.fullmatch(r"\\w+x\\w+", text):
        raise BadSize(text)
    return int(text.partition("x")[0])
def is_name(text: str): return bool(re.match("^[a-z]+$", text))
def is_word(text: str): return bool(re.fullmatch("[a-z]+", text))
def is_padded(text: str): return bool(re.match(r"[a-z]+\\s*$", text))
class _Codes:
    def name(self, code: int): return "one" if code else nmae
codes = _Codes()
"""


def test_a_parser_owes_its_own_errors_and_a_strict_end(write):
    write("parsers.py", PARSERS)
    found = {finding.key: finding.code for finding in searched("parsers").findings}
    assert set(found) == {
        "parsers.size:crash(ValueError)",
        "parsers.is_name:line_break(text)",
        "parsers.codes.name:crash(NameError)",
    }
    assert "suppress(parsers.BadSize)" in found["parsers.size:crash(ValueError)"]


HOLDERS = """
class Token(tuple):
    def __new__(cls, kind: str, at: int): return super().__new__(cls, (kind, at))
class Rule:
    def __init__(self, kind: str): self.token = Token(kind, 0)
class Shape:
    sign = None
    def __str__(self): return self.sign.upper()
class Circle(Shape):
    sign = "o"
"""


def test_one_fault_is_one_finding_and_a_base_class_may_be_incomplete(write):
    write("holders.py", HOLDERS)
    (finding,) = searched("holders").findings
    assert {finding.subject, *finding.also} == {"holders.Token", "holders.Rule"}


def test_items_keep_the_types_that_the_examples_give_them(write, monkeypatch):
    monkeypatch.setattr("morph._discovery.scan.ENOUGH", 600)
    write(
        "commas.py",
        "def encode(numbers):\n"
        "    '>>> encode([1, 2, 30])'\n"
        "    return ','.join(map(str, numbers))\n"
        "def decode(text): return [int(part) for part in text.split(',') if part]\n",
    )
    assert not searched("commas:encode").findings


NOTES = """
import os
from pathlib import Path
def save(path: Path, text: str):
    '>>> save(Path("mine.txt"), "a")'
    return path.write_text(text) and text or nmae
def count(filename): return len(open(filename).read())
def export(folder: str, n: int): open(os.path.join(folder, "x"), "w").close()
def last_step(path: str): return path.rpartition("/")[2] or nothnig
"""


def test_a_subject_that_opens_files_gets_scratch_paths_also_in_its_finding(write):
    write("notes.py", NOTES)
    write("mine.txt", "mine")
    found = searched("notes")
    assert not found.not_tried
    codes = {finding.subject: finding.code for finding in found.findings}
    assert codes.keys() == {"notes.save", "notes.last_step"}
    assert "tempfile" not in codes["notes.last_step"]
    ran = subprocess.run([sys.executable, "-Bc", codes["notes.save"]], capture_output=True)
    assert b"'nmae'" in ran.stderr
    assert sorted(os.listdir()) == ["mine.txt", "notes.py"]
    assert Path("mine.txt").read_text() == "mine"


HEIRS = """
class Plain:
    def label(self, n: int): return "plain"
class Fancy(Plain):
    def label(self, n: int): return "fancy" if n else nmae
class Point:
    def __init__(self, x: int): self.x = x
    def __eq__(self, other): return self.x == other.x
class Size:
    def __init__(self, width: int): self.width = width
    def __eq__(self, other): return self.width == other.width
"""


def test_a_method_is_blamed_where_it_is_defined_and_a_habit_is_one_finding(write):
    write("heirs.py", HEIRS)
    found = [{finding.subject, *finding.also} for finding in searched("heirs").findings]
    assert found == [{"heirs.Fancy.label"}, {"heirs.Point", "heirs.Size"}]


SUMMARIES = """
import collections.abc
def least(xs: list[int]):
    xs.sort()
    return xs[0] if xs else 0
def pop_least(xs: list[int]):
    xs.sort()
    return xs.pop(0) if xs else 0
class Tags(collections.abc.Set):
    def __init__(self, items: list[int]): self._items = frozenset(items)
    def __len__(self): return len(self._items)
    def __iter__(self): return iter(self._items)
    def __contains__(self, item): return item in self._items
    def discard(self, item: int): return Tags(self._items - {item})
"""


def test_a_summary_may_not_sort_its_data_and_a_persistent_set_need_not_change(write):
    write("summaries.py", SUMMARIES)
    assert [found.key for found in searched("summaries").findings] == [
        "summaries.least:unchanged(xs)"
    ]


ORDERS = """
def largest(xs: list[int]): return max(xs[:-1] or xs)
def smallest(xs: list[int]): return min(xs)
def mean(xs: list[int]): return sum(x / len(xs) for x in xs)
def largest_before_now(xs: list[int]): return max(xs[:-1] or xs)
"""


def test_order_always_counts_for_a_summary_but_its_rounding_does_not(write):
    write("orders.py", ORDERS)
    assert [found.subject for found in searched("orders").findings] == ["orders.largest"]


def test_a_helper_may_crash_where_an_exported_function_may_not(write):
    write("front/__init__.py", "__all__ = ['size', 'offered']\nfrom front.inner import size\n")
    initial = "def initial(text: str): return text[0]\n"
    write("front/inner.py", f"def size(text: str): return len(text)\n{initial}")
    write("front/offered.py", initial)
    found = searched("front")
    assert [finding.subject for finding in found.findings] == ["front.offered.initial"]
    assert [doubt.subject for doubt in found.doubts] == ["front.inner.initial"]


NAME = """
class Name:
    def __init__(self, text: str): self.text = text
    def __eq__(self, other): return isinstance(other, Name) and len(self.text) == len(other.text)
    def __hash__(self): return hash(self.text)
"""
BADGE = """
class Badge:
    def __init__(self, text: str): self.name = Name(text)
    def __eq__(self, other): return isinstance(other, Badge) and self.name == other.name
    def __hash__(self): return hash(self.name)
"""


def test_a_holder_shares_the_cause_of_its_part_and_a_namesake_does_not(write):
    write("staff/__init__.py", "")
    write("staff/people.py", NAME + BADGE)
    write("staff/rooms.py", NAME)
    found = {(finding.key, *finding.also) for finding in searched("staff").findings}
    assert found == {("staff.people.Name:hash", "staff.people.Badge"), ("staff.rooms.Name:hash",)}


SIEVE = """
def hits(n: int, wanted=[1, 2]): return n in wanted and sum(x == n for x in wanted)
"""


def test_an_option_need_not_take_an_iterator(write):
    write("sieve.py", SIEVE)
    found = searched("sieve")
    assert not found.findings
    assert [doubt.relation for doubt in found.doubts] == ["iterator(wanted)"]


def test_data_must_take_an_iterator_even_as_a_keyword(write):
    body = "return bool(n in data) and sum(x == n for x in data)"
    write("tally.py", f"def hits(n: int, *, data):\n    '>>> hits(7, data=[1, 2])'\n    {body}\n")
    assert [found.relation for found in searched("tally").findings] == ["iterator(data)"]


def test_a_copy_method_that_needs_an_argument_makes_no_copy(write):
    method = "    def copy(self, other: int): self.n = other\n"
    write("cards.py", f"class Card:\n    def __init__(self, n: int): self.n = n\n{method}")
    found = searched("cards")
    assert "cards.Card.copy" in found.tried and not found.findings


def test_a_class_of_a_private_twin_module_is_searched(write):
    write("_quick.py", "class Box:\n    def size(self): return 1\n")
    write("quick.py", "from _quick import Box\n__all__ = ['Box']\n")
    assert searched("quick").tried == ["_quick.Box", "_quick.Box.size"]


def test_a_method_that_takes_any_arguments_still_needs_its_object(write):
    write(
        "loose.py", "class Box:\n    def __init__(self): raise OSError\n    def size(*args): ...\n"
    )
    found = searched("loose")
    assert found.not_tried["loose.Box.size"] == "an object that it needs could not be made"
    assert not found.remarks


RATES = """
def tax(income: int) -> float:
    '>>> tax(1100)'
    if income < 1000: return income * 0.1
    if income > 1000: return income * 0.2
    return 0.0
def fee(amount: int) -> float:
    '>>> fee(900)'
    return amount * 0.1 if amount < 1000 else amount * 0.01
def peak(xs: list[int]): return max(map(abs, xs))
"""


def test_a_dip_at_one_number_is_a_finding_and_a_threshold_is_none(write, monkeypatch):
    monkeypatch.setattr("morph._discovery.scan.ENOUGH", 600)
    write("rates.py", RATES)
    assert [found.key for found in searched("rates").findings] == ["rates.tax:monotone(income)"]


def test_one_function_gets_the_finding_that_its_package_does(shop):
    (finding,) = searched(f"{SUBJECTS / 'shop' / 'lists.py'}:middle").findings
    assert finding.key == "shop.lists.middle:negate(xs, output=alike)"
    assert finding.key in shop[1]


HOOKS = """
class Space:
    def clip(self, xs: list[int]) -> list[int]: return xs
class Hue(Space):
    def clip(self, xs: list[int]) -> list[int]:
        xs[:] = [x % 360 for x in xs]
        return [*xs, 0]
class Angle(Space):
    def clip(self, xs: list[int]) -> list[int]:
        xs[:] = [x % 180 for x in xs]
        return [*xs, 0]
"""


def test_overrides_that_change_an_argument_are_one_finding(write):
    write("hooks.py", HOOKS)
    (finding,) = searched("hooks").findings
    assert {finding.subject, *finding.also} == {"hooks.Hue.clip", "hooks.Angle.clip"}


MEANT = """
import heapq
def is_distinct(text: str): return len(set(text)) == len(text)
def merged(first, second):
    '''Merge two sorted sequences.

    >>> merged([1, 3, 5], [2, 4, 6])
    >>> merged("ac", "bd")
    '''
    return list(heapq.merge(first, second))
def weighed(xs: list[int], fades: bool = False):
    return sum(x * (1 + fades * at) for at, x in enumerate(xs))
class Store(dict):
    def __setitem__(self, key: int, value: int, put=dict.__setitem__): put(self, key, value)
"""


def test_what_an_option_or_a_stated_order_decides_is_no_finding(write, monkeypatch):
    monkeypatch.setattr("morph._discovery.scan.ENOUGH", 300)
    write("meant.py", MEANT)
    found = searched("meant")
    assert not found.findings
    assert "meant.weighed" in [doubt.subject for doubt in found.doubts]


ORDER = """
class Order:
    def __init__(self, note: str | None = None): self.note = note
def label(order: Order): return order.note.upper()
"""


def test_a_function_may_not_crash_on_a_field_that_is_optional(write):
    write("notes.py", ORDER)
    assert [found.key for found in searched("notes").findings] == [
        "notes.label:crash(AttributeError)"
    ]
