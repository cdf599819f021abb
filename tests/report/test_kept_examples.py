"""Each worked example's kept test fails on its faulty subject and passes on the correct one."""

import functools
import importlib
import runpy
from pathlib import Path

import pytest
from hypothesis import strategies as st

import morph
from morph import gui, relations
from morph._report import regression

ROOT = Path(__file__).parents[2]
ENGINE = morph.Engine(seed=0, max_examples=1000, shrink_calls=0)
BRIEF = morph.Engine(seed=0, max_examples=30, shrink_calls=0)  # where some relations hold
WITHOUT_A_PAIR = {"relations.demo", "specs.django_shop", "specs.qt_examples", "specs.todomvc"}


def function(faulty, correct, relation, sources):
    """An example whose parts go by these names. `sources` is a function of its module."""

    def check(module):
        return ENGINE.check(getattr(module, faulty), getattr(module, relation), **sources(module))

    return check, faulty, lambda module: getattr(module, correct)


def switched(subject, fault, relation, sources):
    """An example whose subject has a fault if its argument `fault` names one."""

    def check(module):
        faulty = functools.partial(getattr(module, subject), fault=fault)
        return ENGINE.check(faulty, module.RELATIONS[relation], **sources(module))

    def mended(module):
        original = getattr(module, subject)

        @functools.wraps(original)
        def without_the_fault(*arguments, fault=None, **options):
            return original(*arguments, **options)

        return without_the_fault

    return check, subject, mended


def of_class(faulty, correct, check=lambda module, cls: module.check(cls, BRIEF)):
    return lambda m: check(m, getattr(m, faulty)), faulty, lambda m: getattr(m, correct)


def check_screenshots(module):
    faulty = functools.partial(module.screenshot, build=functools.partial(module.editor, False))
    looks = {"width": 300, "style": "Fusion", "colour": module.LIGHT, "font": module.FONTS[0]}
    sources = {name: morph.each([look]) for name, look in looks.items()}
    engine = morph.Engine(shrink_calls=0, timeout=120)
    return engine.check(faulty, module.keeps_every_part, **sources)


def check_idle(module):
    script = morph.each([[gui.type("main/text", "a"), gui.menu("Undo")]])
    faulty = module.idle(module.forgetful_editor)
    return ENGINE.check(faulty, relations.matches(module.idle()), script=script)


def served(maker, check):
    """An example whose `maker` is given the name of a fault, and starts a server."""
    return check, maker, lambda module: functools.partial(without_a_fault, getattr(module, maker))


def without_a_fault(maker, *fault):
    return maker()


def check_service(module):
    """Check the relation that changes the service, which it shares with the subject and `reset`."""
    service = module.Service("deleting takes namesakes")
    engine = morph.Engine(reset=service.reset, seed=0, shrink_calls=0)
    return engine.check(service.search, module.relations_of(service)[-1], words=st.just(["mesh"]))


def each(**inputs):
    return lambda _: {name: morph.each([value]) for name, value in inputs.items()}


# For each module: its failing check, the name of the faulty subject, and the correct subject.
EXAMPLES = {
    "relations.heat_plate": (lambda m: m.demo(), "faulty_plate", lambda m: m.plate),
    "relations.manufactured_poisson": function(
        "solve_with_wrong_coefficient", "solve", "true_convergence", lambda _: {"n": st.just(4)}
    ),
    "relations.mesh_simplification": function(
        "fast", "meshopt", "scaled", lambda m: each(mesh=m.icosphere(2), target=100)(m)
    ),
    "relations.quantile": function(
        "quantile_in_the_input_type", "quantile", "as_floats", lambda m: m.SOURCES
    ),
    "relations.retry_worker": of_class(
        "FreshKeyPayments", "Payments", lambda m, cls: ENGINE.check(m.system(cls), m.RELATIONS[0])
    ),
    "relations.revenue_pipeline": switched(
        "in_polars", "rounds to cents", "units", lambda m: {"orders": m.ORDERS}
    ),
    "relations.samplers": function(
        "cycled", "shuffled", "forgets_the_order", lambda m: {"items": m.decks}
    ),
    "relations.scikit_learn_model": switched(
        "predict", "drops the last row", "row order", lambda m: m.SOURCES
    ),
    "relations.screenshots": (
        check_screenshots,
        "editor",
        lambda m: functools.partial(lambda editor, _: editor(), m.editor),
    ),
    "relations.search": function(
        "search_that_wants_the_words_in_order", "search", "narrowed", lambda m: m.SOURCES
    ),
    "relations.search_service": served("Service", check_service),
    "relations.sentence_embeddings": switched(
        "scores", "keeps only the first tokens", "politeness", lambda m: {"question": m.QUESTIONS}
    ),
    "relations.shortest_path": function(
        "distance_by_fewest_edges", "distance", "no_shorter_detour", lambda m: m.SOURCES
    ),
    "relations.sine": function(
        "sine_with_a_short_series", "sine", "mirrored", lambda m: {"x": m.ANGLES}
    ),
    "relations.speech": function(
        "reads_digit_by_digit", "speak", "spelled_out", each(text="bring 20 lemons")
    ),
    "relations.supermarket": of_class(
        "FaultySupermarket",
        "Supermarket",
        lambda m, cls: ENGINE.check(m.system(cls), m.MR_SuperMkt2, **m.SOURCES),
    ),
    "relations.torch_model": switched(
        "score", "drops the last point", "point order", lambda m: {"points": m.POINTS}
    ),
    "relations.trigonometry": function(
        "faulty_sine", "sine", "triple_angle", lambda m: {"x": m.ANGLES}
    ),
    "relations.word_count": function(
        "count_words_but_not_the_last", "count_words", "joined", lambda m: {"text": m.TEXTS}
    ),
    "specs.bank_account": of_class("ReportsTwiceItsBalance", "Account"),
    "specs.containers": of_class("PickleForgetsRecency", "Cache"),
    "specs.django_admin": served("admin", lambda m: m.check("lost field")),
    "specs.documents": of_class("PastesOnce", "Document"),
    "specs.editor": of_class(
        "WrapClears", "Editor", lambda m, cls: ENGINE.check(gui.qt(cls, max_steps=15), m.LAWS[cls])
    ),
    "specs.fifo_queue": of_class("SpoilsItsPast", "TwoLists"),
    "specs.idle": (check_idle, "forgetful_editor", lambda m: m.editor),
    "specs.robotic_arm": of_class("RemembersTrouble", "Arm"),
    "specs.stack": of_class("IdlePush", "Stack"),
}
PROGRAMS = {
    "relations.speech": ["espeak-ng"],
    "specs.django_admin": ["chromium"],
    "specs.idle": ["Xvfb", "xvfb"],
}


def test_every_example_is_here():
    files = [*ROOT.glob("relations/*.py"), *ROOT.glob("specs/*.py")]
    names = {f"{file.parent.name}.{file.stem}" for file in files}
    assert names == {*EXAMPLES, *WITHOUT_A_PAIR}


def run(file):
    names = runpy.run_path(str(file))
    (test,) = [thing for name, thing in names.items() if name.startswith("test_")]
    test()


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.needs(*PROGRAMS[name])] if name in PROGRAMS else [])
        for name in EXAMPLES
    ],
)
def test_the_kept_test_tells_the_fault_from_the_mend(name, tmp_path, monkeypatch):
    check, faulty, correct = EXAMPLES[name]
    module = importlib.import_module(name)
    verdict = next(verdict for verdict in check(module).values() if verdict.status == "violated")
    code, has_gaps = regression.written(verdict.witness, {})
    assert not has_gaps, code
    (file := tmp_path / "kept.py").write_text(code, "utf-8")
    with pytest.raises(morph.Violation, match="1 violated"):
        run(file)
    monkeypatch.setattr(module, faulty, correct(module))
    run(file)
