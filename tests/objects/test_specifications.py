"""The rewriter against plain Python, and the analyses against specifications with known flaws."""

from collections import deque
from random import Random

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

import morph
from morph import objects
from specs.bank_account import account
from specs.fifo_queue import queue
from specs.stack import stack

item = objects.Sort("item", st.integers(0, 9))
x, y = item.variables("x y")
histories = st.lists(st.none() | st.integers(1, 5), max_size=25)


def term_of(start, history, add, remove):
    for value in history:
        start = getattr(start, remove)() if value is None else getattr(start, add)(value)
    return start


@seed(0)
@settings(max_examples=60, deadline=None)
@given(histories, st.booleans())
def test_normal_forms_agree_with_a_deque(history, is_queue):
    spec, names = (queue, ("add", "remove")) if is_queue else (stack, ("push", "pop"))
    model = deque()
    for value in history:
        if value is not None:
            model.append(value)
        elif model:
            model.popleft() if is_queue else model.pop()
    term = term_of(spec.new(), history, *names)
    normal = spec.normal_form(term)
    assert repr(normal) == repr(term_of(spec.new(), model, *names))
    assert repr(spec.normal_form(normal)) == repr(normal)
    assert spec.normal_form(term.size()) == len(model)
    assert spec.normally_equivalent(term, normal) and spec.attribute_equivalent(term, normal)


@seed(0)
@settings(max_examples=60, deadline=None)
@given(st.lists(st.integers(-4, 4).filter(bool), max_size=25))
def test_conditional_axioms_agree_with_arithmetic(changes):
    term, balance = account.new(), 0
    for change in changes:
        term = term.credit(change) if change > 0 else term.debit(-change)
        balance += change if balance + change >= 0 else 0
    assert account.normal_form(term.balance()) == balance


def test_a_long_history_overflows_nothing():
    term = term_of(queue.new(), [*range(3000), None], "add", "remove")
    assert queue.normal_form(term.front()) == 1
    assert repr(queue.normal_form(term)).endswith(".add(2999)")


def sets():
    spec = objects.Specification("Set", operations={"add": [item]}, observers={"has": [item]})
    return spec, spec.new(), spec.variables("s")


def statuses(spec):
    found = spec.analyse()
    return [one.status for one in (found.termination, found.confluence, found.completeness)]


def test_completeness():
    spec, new, s = sets()
    spec.axiom(new.has(x), False)
    spec.axiom(s.add(x).has(x), True)
    spec.axiom(s.add(x).has(y), s.has(y), when=x < y)
    assert statuses(spec) == ["proved", "proved", "refuted"]
    with pytest.raises(morph.UsageError, match=r"gives a value to new\(\).add\(1\).has\(0\)"):
        spec.normal_form(new.add(1).has(0))
    spec.axiom(s.add(x).has(y), s.has(y), when=y < x)
    assert statuses(spec) == ["proved"] * 3


def test_confluence():
    spec, new, s = sets()
    spec.axiom(new.has(x), False)
    spec.axiom(s.add(x).has(y), (x == y) | s.has(y))
    spec.axiom(s.add(x).add(y), s.add(y))
    assert statuses(spec) == ["proved", "refuted", "proved"]
    assert "axiom 3" in spec.analyse().confluence.reason


def test_an_ordered_swap_is_unknown_but_usable():
    spec, new, s = sets()
    spec.axiom(new.has(x), False)
    spec.axiom(s.add(x).has(y), (x == y) | s.has(y))
    spec.axiom(s.add(x).add(y), s.add(y).add(x), when=x > y)
    assert statuses(spec) == ["unknown"] * 3
    bound = spec.bind(set, {"has": "__contains__"}, max_steps=15)
    morph.Engine(seed=0, max_examples=20).check(bound, objects.satisfies(spec)).raise_if_failed()


@pytest.mark.parametrize(
    ("axiom", "status"),
    [
        (lambda s: (s.add(x).add(y), s.add(y).add(x)), "refuted"),
        (lambda s: (s.add(x), s.add(x).add(x)), "refuted"),
        (lambda s: (s.add(x), s.add(x + 1)), "unknown"),
        (lambda s: (s.add(x), s.add(x * x + 2)), "unknown"),
    ],
)
def test_a_loop_names_its_axiom(axiom, status):
    spec, new, s = sets()
    spec.axiom(new.has(x), False)
    spec.axiom(*axiom(s))
    assert spec.analyse().termination.status == status
    with pytest.raises(morph.UsageError, match=r"through axiom 2 \(s\.add\(x\)"):
        morph.check(spec.bind(set, {"has": "__contains__"}), objects.satisfies(spec))


@pytest.mark.parametrize("number", range(40))
def test_what_is_proved_of_random_axioms_is_true(number):
    """Against a rewriter of strings that tries every axiom at every place."""
    random = Random(number)

    def word(least, most):
        return "".join(random.choices("ab", k=random.randint(least, most)))

    def term(start, letters):
        for letter in letters:
            start = getattr(start, letter)()
        return start

    def ends(text, depth=0):
        assert depth < 100
        steps = {
            text[:at] + right + text[at + len(left) :]
            for left, right in rules
            for at in range(len(text))
            if text.startswith(left, at)
        }
        return set().union(*(ends(step, depth + 1) for step in steps)) if steps else {text}

    rules = [(word(2, 3), word(0, 2)) for _ in range(2)]
    spec = objects.Specification("Word", operations={"a": [], "b": []}, observers={"see": []})
    for left, right in rules:
        spec.axiom(term(spec.variables("s"), left), term(spec.variables("s"), right))
    found = spec.analyse()
    assert not found.completeness
    words = [f"{n:b}"[1:].replace("0", "a").replace("1", "b") for n in range(1, 64)]
    if found.termination:
        for text in words:
            normal = repr(spec.normal_form(term(spec.new(), text)))
            assert normal in {repr(term(spec.new(), end)) for end in ends(text)}
        assert bool(found.confluence) == all(len(ends(text)) == 1 for text in words)


def test_a_constructor_with_arguments():
    spec = objects.Specification(
        "Tank", new=[item], operations={"fill": [item]}, observers={"level": []}
    )
    spec.axiom(spec.new(x).fill(y), spec.new(objects.apply(max, x, y)))
    spec.axiom(spec.new(x).level(), x)
    assert spec.analyse()
    engine = morph.Engine(seed=0, max_examples=30, shrink_calls=0)
    for pick, is_right in [(max, True), (min, False)]:
        bound = spec.bind(lambda n: [n], {"fill": "append", "level": pick}, max_steps=8)
        assert engine.check(bound, objects.satisfies(spec)).ok == is_right


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda spec, s: s.ad(x), "has no 'ad'"),
        (lambda spec, s: s.add(), "takes 1 argument"),
        (lambda spec, s: s.add(objects.Sort("name", st.text()).variables("n")), "sort name"),
        (lambda spec, s: spec.axiom(s, s), "left side must end in a call"),
        (lambda spec, s: spec.axiom(s.add(x), 3), "needs an object"),
        (lambda spec, s: spec.axiom(s.has(x), s), "needs a value"),
        (lambda spec, s: spec.axiom(s.has(x), s.has), "not called"),
        (lambda spec, s: spec.axiom(s.has(x), y), "uses y"),
        (lambda spec, s: spec.axiom(s.has(x + 1), True), "computes x \\+ 1"),
        (lambda spec, s: spec.axiom(s.has(x), True, when=0 < x < 3), "no truth value"),
        (lambda spec, s: spec.normal_form(s.add(1)), "variable s"),
        (lambda spec, s: spec.bind(set, {"hass": len}), "'hass'"),
        (lambda spec, s: morph.check(stack.bind(list), objects.satisfies(spec)), "members of Set"),
    ],
)
def test_misuse(misuse, message):
    spec, _, s = sets()
    with pytest.raises(morph.UsageError, match=message):
        misuse(spec, s)
