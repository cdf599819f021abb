"""Recipes are written as code that makes their values, and shrink to simpler calls."""

import datetime
from decimal import Decimal

import pytest

from morph._code.recipes import Call, Code, text_of
from morph._code.snippets import comment, snippet
from morph._probe.recipes import CallVariations, evaluated, recipe_of


@pytest.mark.parametrize(
    "value",
    [
        (1,),
        {"a": {1, 2}, (): frozenset()},
        [float("inf"), Decimal("1.50"), b"\0", "'\"\n"],
        datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC),
        range(1, 9, 2),
        datetime.date,
    ],
)
def test_a_recipe_makes_its_value_again(value):
    assert repr(evaluated(recipe_of(value))) == repr(value)


def test_a_value_without_a_recipe_is_refused():
    with pytest.raises(ValueError, match="no recipe"):
        recipe_of(object())


def test_a_history_is_written_as_steps_and_shrinks_by_steps():
    first = Call("append", {0: Call(Code("list"), {}), 1: 5}, is_step=True)
    call = Call("count", {0: Call("append", {0: first, 1: 7}, is_step=True), 1: 5})
    assert (
        text_of(call) == "object1 = list(); object1.append(5); object1.append(7); object1.count(5)"
    )
    assert evaluated(call) == 1
    simpler = map(text_of, CallVariations([call]).simpler(call))
    assert "object1 = list(); object1.append(5); object1.count(5)" in simpler


def test_a_keyword_that_is_no_name_stays_text():
    assert evaluated(Call(Code("dict"), {"a=1)#": 2, "class": 3})) == {"a=1)#": 2, "class": 3}


def test_a_snippet_has_each_import_once_and_a_comment_stays_on_its_line():
    class Tall:
        def __repr__(self):
            return "a\nraise SystemExit"

    setup = ["from os import sep", "x = 1", "import re", "import re"]
    code = snippet(setup, [f"x  # {comment(Tall(), 50)}"])
    assert code == "import re\nfrom os import sep\n\nx = 1\nx  # a raise SystemExit\n"


@pytest.mark.parametrize(
    ("name", "code", "value"),
    [("__rsub__", "(2 - 5)", -3), ("__mod__", "(5 % 2)", 1), ("__hash__", "len({5, 2})", 2)],
)
def test_an_operator_is_written_as_users_write_it(name, code, value):
    call = Call(name, {0: 5, 1: 2})
    assert (text_of(call), evaluated(call)) == (code, value)
