"""`morph diff` and `morph.as_of`, from end to end."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from morph._cli import main

# Each choice is `{before|after}`.
SOURCE = """
import datetime, decimal, random, time

_LIMIT = 2400
_seen = {}

def fee(grams: int) -> int:
    return 350 if grams {<=|<} _LIMIT else 690

def meant(count: int) -> int:
    return count + {1|2}

def shout(text: str) -> str:
    return _seen.setdefault({text|text[:1]}, text.upper())

def stamped(count: int) -> dict:
    now = datetime.datetime.now()
    return dict(at=time.time(), minute=now.minute + {0|1}, luck=random.random(), n={2|3} * count)

def label(word: str, {joint|glue}: str = "/") -> str:
    return word

def rounded(price: decimal.Decimal):
    return price.quantize(decimal.Decimal("0.01"), decimal.{ROUND_HALF_UP|ROUND_HALF_EVEN})

def is_due(placed: datetime.date, today: datetime.date):
    return (today - placed).days {>|>=} 140

def age(year: int):
    return datetime.date.today().year - year + {0|1}

class Pattern:
    def accepts(self, text: str) -> bool:
        return self._least <= len(text)

class Word(Pattern):
    def __init__(self, least: int = 1):
        self._least = {least|min(least, 3)}

class Stock:
    def __init__(self):
        self._crates = []
    def receive(self, units: int):
        self._crates.append(units)
    def remove_last(self):
        del self._crates[{-1:|:1}]
    @property
    def units(self):
        return sum(self._crates)
"""
WITHOUT_FINDINGS = """
import hashlib
from typing import Literal

def secret(word: str) -> int:
    if hashlib.sha1(word.encode(errors="replace")).hexdigest().startswith("0123456789"):
        return {1|2}
    return 0

def distinct(words: list[str]) -> list[str]:
    return list({set(words)|dict.fromkeys(words)})

def step(way: Literal["up", "down"]) -> int:
    return {1 if way == "up" else -1|-1 if way == "down" else 1}

def mean(numbers: list[float]) -> float:
    return {sum(numbers) / 7|sum((number / 7 for number in numbers), 0.0)}

def noted(count: int) -> int:
    open(KEPT, "a").write("{a|b}")
    return count
"""


def version(source, side):
    return re.sub(r"\{([^{}|]+)\|([^{}|]+)\}", rf"\{side}", source)


@pytest.fixture(scope="module")
def run(tmp_path_factory, make_project):
    project = make_project(tmp_path_factory.mktemp("diff") / "project")
    project.commit("shop.py", version(SOURCE, 1))
    project.write("shop.py", version(SOURCE, 2))
    project.write("pyproject.toml", '[tool.morph]\ndismiss = ["shop.meant:result"]\n')
    # It ends once every change has shown, so the time is only for a busy machine.
    flags = ["--seconds=200", "--seed=0", "--fail", "--json=a.json", "--html=a.html"]
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as text:
        patch.chdir(project.root)
        patch.delenv("GITHUB_BASE_REF", raising=False)
        patch.setenv("GITHUB_STEP_SUMMARY", str(project.root / "summary.md"))
        assert main(["diff", "shop", *flags, "--write=test_kept.py"]) == 1
    return project, text.getvalue(), json.loads((project.root / "a.json").read_text())


def test_each_change_is_found_unless_it_is_dismissed(run):
    found = {finding["subject"].split(".")[1] for finding in run[2]["findings"]}
    assert found == {
        "fee",
        "shout",
        "stamped",
        "label",
        "rounded",
        "is_due",
        "age",
        "Pattern",
        "Stock",
    }
    assert run[2]["dismissed"] == ["shop.meant:result"]


def test_a_finding_names_its_line_and_its_condition(run):
    assert "shop.fee gives 690 where it gave 350, when grams == 2400   (shop.py:8)" in run[1]
    assert "assert shop.fee(2400) == 350" in (run[0].root / "summary.md").read_text()
    assert "shop.fee(2400) == 350" in (run[0].root / "a.html").read_text()


def test_what_follows_the_clock_or_chance_is_not_asserted(run):
    [code] = [found["code"] for found in run[2]["findings"] if found["subject"] == "shop.stamped"]
    assert code.endswith("['n'] == 2\n")


def test_a_change_of_what_follows_the_date_is_found_and_dated(run):
    [code] = [found["code"] for found in run[2]["findings"] if found["subject"] == "shop.age"]
    assert "# The result follows the date, and this was true on 20" in code


def test_rewrites_are_no_findings_and_what_was_not_compared_is_named(project):
    (kept := project.root.parent / "kept.txt").write_text("mine")
    source = WITHOUT_FINDINGS.replace("KEPT", repr(str(kept)))
    project.commit("shop.py", version(source, 1))
    project.write("shop.py", version(source, 2))
    assert main(["diff", "shop", "--seconds=8", "--seed=0", "--json=a.json"]) == 0
    found = json.loads(Path("a.json").read_text())
    assert found["findings"] == [] and kept.read_text() == "mine"
    assert {"file": "shop.py", "line": 7} in found["unreached"]
    assert found["not_tried"]["shop.noted"].startswith("it tried to change")


def test_the_kept_tests_fail_now_and_pass_before(run):
    project, _, found = run
    count = len(found["findings"])
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-pno:cacheprovider", "test_kept.py"]
    options = {"cwd": project.root, "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}}
    assert (
        f"{count} failed in"
        in subprocess.run(command, capture_output=True, text=True, **options).stdout
    )
    project.git("checkout", "shop.py")
    assert (
        f"{count} passed in"
        in subprocess.run(command, capture_output=True, text=True, **options).stdout
    )


def test_a_slow_import_hides_no_difference(project, capsys):
    source = """
    import time
    while time.process_time() < 2.2: pass
    def points(spent: int): return spent * {2|3}
    """
    project.write("shop/__init__.py", "")
    project.commit("shop/rules.py", version(source, 1))
    project.write("shop/rules.py", version(source, 2))
    assert main(["diff", "shop", "--fail", "--seconds=1"]) == 1


def test_a_difference_that_cannot_be_confirmed_does_not_pass(project, capsys):
    source = """
    import os
    def points(spent: int):
        if os.environ["PYTHONHASHSEED"] != "0": os._exit(1)  # in each process that confirms
        return spent * {2|3}
    """
    project.commit("shop.py", version(source, 1))
    project.write("shop.py", version(source, 2))
    assert main(["diff", "shop", "--fail", "--seconds=1", "--write=test_kept.py"]) == 2
    printed = capsys.readouterr()
    assert "a difference in shop.points could not be confirmed" in printed.err
    assert "0 subjects the same" in printed.out and not Path("test_kept.py").exists()


def test_noise_in_some_subjects_hides_no_difference_in_another(project, capsys):
    source = """
    import os
    def _rate(): return {2|3}
    def _noise(): return int(os.environ["PYTHONHASHSEED"])
    def a(): return _noise() + _rate()
    def b(): return _noise() + _rate()
    def c(): return _noise() + _rate()
    def d(): return _noise() + _rate()
    def steady_and_with_a_longer_name(): return _rate()
    """
    project.commit("shop.py", version(source, 1))
    project.write("shop.py", version(source, 2))
    assert main(["diff", "shop", "--fail", "--seconds=30"]) == 1
    assert "assert shop.steady_and_with_a_longer_name() == 2" in capsys.readouterr().out


def test_calls_that_get_the_same_refusal_of_their_arguments_are_one_finding(project, capsys):
    source = """
    def _rate(grams): return grams
    def fee(grams: int) -> int:
        if grams > 500:
            return _rate({grams|grams, 2})
        return _rate({grams|grams, 1})
    """
    project.commit("shop.py", version(source, 1))
    project.write("shop.py", version(source, 2))
    assert main(["diff", "shop", "--fail", "--seconds=20"]) == 1
    assert "1 behaviour changed" in capsys.readouterr().out


CART = """
class Cart:
    def __init__(self, items: int): self._items = items{}
    def size(self): return self._items
"""
NEW_METHOD = """
    def double(self):
        '>>> Cart(2).double()'
        return 2 * self._items
"""


def test_a_new_method_of_a_changed_class_is_only_a_new_name(project, capsys):
    project.commit("shop.py", CART.format(""))
    project.write("shop.py", CART.format(" + 0") + NEW_METHOD)
    assert main(["diff", "shop", "--fail", "--seconds=3"]) == 0
    assert "A name is new (1)" in capsys.readouterr().out


def test_differences_that_are_left_unexamined_do_not_pass(project, capsys, monkeypatch):
    monkeypatch.setattr("morph._diff.judging._MOST_CAUSES", 1)
    monkeypatch.setattr("morph._diff.judging._LEAST_CAUSES", 1)
    source = """
    import os
    def noisy(): return int(os.environ["PYTHONHASHSEED"]) + {2|3}
    def as_noisy(): return int(os.environ["PYTHONHASHSEED"]) + {4|5}
    """
    project.commit("shop.py", version(source, 1))
    project.write("shop.py", version(source, 2))
    assert main(["diff", "shop", "--fail", "--seconds=30"]) == 2
    assert "some differences were left unexamined" in capsys.readouterr().err


@pytest.mark.parametrize("target", ["shop", "shop.rules"])
def test_a_module_that_no_longer_imports_is_a_finding(target, project, capsys):
    project.write("shop/__init__.py", "")
    project.commit("shop/rules.py", "def points(): return 1\n")
    project.write("shop/rules.py", "def points() return 1\n")
    assert main(["diff", target, "--fail", "--seconds=1"]) == 1
    assert re.search("shop.rules is broken: .* SyntaxError", capsys.readouterr().out)


def test_a_type_that_was_refused_on_purpose_and_is_accepted_is_a_finding(project, capsys):
    source = """
    def shout(text):
        '>>> shout("a")'
        if not isinstance(text, {str|(str, bytes)}): raise TypeError("text only")
        return text.upper()
    """
    project.commit("shop.py", version(source, 1))
    project.write("shop.py", version(source, 2))
    assert main(["diff", "shop", "--fail", "--seconds=30", "--seed=0"]) == 1
    assert "where it raised TypeError" in capsys.readouterr().out


def test_only_the_packages_own_check_of_a_type_must_keep_its_exception(project):
    source = """
    import decimal, fractions
    def shout(text):
        '>>> shout("a")'
        if not isinstance(text, str): raise {TypeError|ValueError}("text only")
        return text.upper()
    def whisper(text):
        '>>> whisper("A")'
        if {not isinstance(text, str)|False}: raise TypeError("text only")
        return text.casefold()
    def is_given(count):
        '>>> is_given(3)'
        if isinstance(count, (str, float, decimal.Decimal)): return True
        return {fractions.Fraction(count)|count.numerator} is not None
    """
    project.commit("shop.py", version(source, 1))
    project.write("shop.py", version(source, 2))
    assert main(["diff", "shop", "--fail", "--seconds=6", "--seed=0", "--json=a.json"]) == 1
    findings = json.loads(Path("a.json").read_text())["findings"]
    assert {found["subject"] for found in findings} == {"shop.shout", "shop.whisper"}


def test_a_list_of_submodules_hides_no_function(project, capsys):
    source = "__all__ = ['rules']\ndef points(spent: int): return spent * {2|3}\n"
    project.write("shop/rules.py", "")
    project.commit("shop/__init__.py", version(source, 1))
    project.write("shop/__init__.py", version(source, 2))
    assert main(["diff", "shop", "--fail", "--seconds=1"]) == 1


def test_an_import_that_the_guard_stops_is_no_finding(project, capsys):
    project.commit("shop.py", "")
    project.write("shop.py", "open(__file__ + '.log', 'w')\n")
    assert main(["diff", "shop", "--fail"]) == 2
    assert "cannot import shop" in capsys.readouterr().err and not Path("shop.py.log").exists()


def test_compiled_code_that_is_older_than_its_source_is_refused(project, capsys):
    project.write("shop/__init__.py", "")
    project.commit("shop/fast.c", "int limit = 100;")
    project.write("shop/fast.so", "")
    os.utime("shop/fast.so", (0, 0))
    project.write("shop/fast.c", "int limit = 99;")
    assert main(["diff", "shop"]) == 2
    assert "fast.c has changed since the package was built" in capsys.readouterr().err


def test_the_same_code_ends_at_once(project, capsys):
    project.commit("shop.py", "import no_such_module\n")
    project.write("shop.py", "import no_such_module  # which is never imported\n")
    assert main(["diff", "shop", "--fail"]) == 0
    assert "the code is the same" in capsys.readouterr().out


def test_a_change_that_no_call_reaches_does_not_pass(project, capsys):
    source = "def f(key: int):\n    if str(key * 7919)[::-1] == 'x':\n        return {1|2}\n"
    project.commit("shop.py", version(source, 1))
    project.write("shop.py", version(source, 2))
    assert main(["diff", "shop", "--fail", "--seconds=1"]) == 2
    assert "no call reached a changed line" in capsys.readouterr().err


def test_a_side_that_imports_the_other_is_refused(project, capsys):
    hook = f"__path__ = [{str(project.root / 'shop')!r}]\nfrom shop.inner import f\n"
    project.write("shop/__init__.py", hook)
    project.commit("shop/inner.py", "def f(): return 1\n")
    project.write("shop/inner.py", "def f(): return 2\n")
    assert main(["diff", "shop"]) == 2
    assert "shop.inner was imported from" in capsys.readouterr().err


def test_the_same_code_is_compared_across_two_versions_of_a_dependency(project, tmp_path, capsys):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "other"], check=True)
    [site] = (tmp_path / "other").glob("lib/*/site-packages")
    (site / "sortedcontainers.py").write_text("def SortedList(items): return sorted(set(items))\n")
    project.commit(
        "shop.py",
        """
        import sortedcontainers
        def ranked(items: list[int]): return list(sortedcontainers.SortedList(items))
        """,
    )
    flags = ["--python", str(tmp_path / "other/bin/python"), "--seconds=2", "--fail"]
    assert main(["diff", "shop", *flags]) == 1
    assert re.search(r"shop.ranked\(\[(.+), \1\]\) == \[\1\]", capsys.readouterr().out)


def test_inputs_come_from_the_projects_tests_on_the_old_side_too(project, capsys):
    source = """
    import hashlib
    class Key:
        def __init__(self, word: str): self._word = word
        def __add__(self, word: str): return Key(self._word + word)
    def opened(key: Key):
        if hashlib.md5(key._word.encode()).hexdigest()[:8] == "c8dae1c5":
            return {1|2}
    """
    tests = """
    import shop
    def test_many_that_miss_the_change():
        for number in range(200): shop.opened(shop.Key(str(number)))
    def test_the_one_that_reaches_it(): shop.opened(shop.Key("ses") + "ame")
    """
    project.write("pyproject.toml", "")
    project.write("tests/test_shop.py", tests)
    project.commit("shop.py", version(source, 1))
    project.write("shop.py", version(source, 2))
    project.write("tests/test_shop.py", "")
    assert main(["diff", "shop", "--seconds=100", "--fail"]) == 1
    assert "shop.opened(shop.Key('ses') + 'ame') == 1" in capsys.readouterr().out


def test_the_projects_own_environment_runs_the_subject(project, capsys, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    source = "import only_here\ndef fee(grams: int): return grams + {1|2}\n"
    project.commit("shop.py", version(source, 1))
    project.write("shop.py", version(source, 2))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    (next(Path(".venv").glob("lib/*/site-packages")) / "only_here.py").touch()
    assert main(["diff", "shop", "--seconds=1", "--fail"]) == 1
    assert main(["discover", "shop", "--seconds=1"]) == 0
    assert "1 of 1 subject tried" in capsys.readouterr().out


def test_as_of_is_a_subject(project):
    source = """
    import dataclasses
    @dataclasses.dataclass
    class Price:
        pence: int
    def fee(grams: int): return Price(350 if grams {<=|<} 2400 else 690)
    def ranked(items: list[int]): items.sort(); return iter(items)
    def refuse(): raise KeyError("{then|now}")
    """
    project.commit("shop.py", version(source, 1))
    project.write("shop.py", version(source, 2) + "def added(): ...\n")
    Path("check.py").write_text(
        """
import morph, pytest, shop
old = morph.as_of("main", shop.fee)
for grams, status in ([0, 2401], "held"), ([2400], "violated"):
    report = morph.check(shop.fee, morph.relations.matches(old), grams=morph.each(grams))
    [verdict] = report.values()
    assert verdict.status == status
assert list(morph.as_of("main", shop.ranked)(items := [2, 1])) == items == [1, 2]
with pytest.raises(KeyError, match="then"):
    morph.as_of("main", shop.refuse)()
with pytest.raises(morph.UsageError, match="no added as of main"):
    morph.as_of("main", shop.added)
"""
    )
    done = subprocess.run([sys.executable, "-B", "check.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_call_that_only_the_new_side_may_not_make_is_no_pass(project, capsys):
    source = "def twice(n: int):\n    return {}\ndef noted(n: int):\n    {}\n"
    project.commit("shop.py", source.format("n + n", "pass"))
    project.write("shop.py", source.format("2 * n", f"open({str(project.root / 'log')!r}, 'w')"))
    assert main(["diff", "shop", "--against=HEAD", "--seconds=3", "--seed=0", "--fail"]) == 2
    assert "only the new side of shop.noted" in capsys.readouterr().err
