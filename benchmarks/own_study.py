"""morph's study on morph: how many faults in its own core do its tests catch?

The study itself runs on that code. So each fault is a version of our own, which is patched in
only inside a fork that then runs pytest. A run that takes 150 seconds counts as a hang, so leave
the machine idle.
"""

import functools
import importlib
import os
import signal

import _harness

import morph
from morph.study import Study
from morph.study._patching import LiveCode
from morph.study._seeding import SourceFile, shuffled

ENGINE = (
    "search",
    "listed",
    "generated",
    "dispatch",
    "trial",
    "ledger",
    "shrink",
    "calling",
    "saved",
)
AREAS = {
    "values": (
        [
            f"_values.{name}"
            for name in (
                "walk",
                "equality",
                "scalars",
                "elements",
                "tolerance",
                "matching",
                "copying",
            )
        ],
        ["tests/values", "tests/catalogue/test_tables.py"],
    ),
    "rounding": (
        ["relations._rounding", "relations._nudging"],
        ["tests/catalogue/test_trust.py", "tests/catalogue/test_types.py"],
    ),
    "engine": (
        [f"_engine.{name}" for name in ENGINE],
        ["tests/engine", "-k", "not cluster and not under_ and not process and not timeout"],
    ),
}
PASSES = morph.Relation("the tests", follow=None, expect=lambda run: run.output == 0)


def run_tests(arguments, module=None, site=None):
    """pytest's exit status, with the fault at one site of a module if those are given."""
    for heavy in ("networkx", "pandas", "scipy.sparse", "hypothesis.extra.numpy"):
        importlib.import_module(heavy)  # once per worker, and not once per fork
    pytest = importlib.import_module("pytest")
    if (pid := os.fork()) == 0:
        try:
            signal.alarm(150)
            os.chdir(_harness.ROOT)
            quiet = os.open(os.devnull, os.O_WRONLY)
            os.dup2(quiet, 1)
            os.dup2(quiet, 2)
            if module is not None:
                file = SourceFile(code := importlib.import_module(module))
                patch = file.patch(file.changed(file.sites(code)[site]))
                LiveCode(file.filename, module, len(file.lines)).apply(patch)
            from morph._engine.harness import no_test_context

            with no_test_context():
                os._exit(pytest.main(["-x", "-q", "--tb=no", "-p", "no:cacheprovider", *arguments]))
        finally:
            os._exit(99)
    return os.waitpid(pid, 0)[1]


def versions(modules, count, seed):
    places = {}
    for name in modules:
        file = SourceFile(module := importlib.import_module(f"morph.{name}"))
        places |= {site: (file, module.__name__, at) for at, site in enumerate(file.sites(module))}
    found = {}
    for site in shuffled(list(places), seed):
        file, module, at = places[site]
        text = file.changed(site)
        is_wording = isinstance(getattr(site.node, "value", None), str)
        if len(found) < count and not is_wording and file.patch(text):
            found[file.diff(site, text)] = functools.partial(run_tests, module=module, site=at)
    return found


def main():
    parser = _harness.parser(__doc__)
    parser.add_argument("--faults", type=int, default=60, help="how many per area")
    parser.add_argument("--only", choices=AREAS)
    flags = parser.parse_args()
    scores = {}
    for area in [flags.only] if flags.only else ["values"] if flags.quick else AREAS:
        modules, arguments = AREAS[area]
        faults = versions(modules, 6 if flags.quick else flags.faults, flags.seed)
        study = Study(faults=faults, engine=morph.Engine(workers=2, timeout=200))
        result = study.run(run_tests, PASSES, arguments=morph.each([arguments]))
        for fault in result.survivors:
            print(fault.name, end="\n\n", flush=True)
        scores[area] = round(result.scores[PASSES.name], 3)
    _harness.table(["area", "share of faults caught"], list(scores.items()))
    _harness.figures(scores)


if __name__ == "__main__":
    main()
