"""`morph compare`, `morph plugins` and `morph calibrate`."""

from __future__ import annotations

import argparse
import functools
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from morph._base.errors import UsageError
from morph._base.files import check_output
from morph._values.describe import harmless
from morph.exhibits import Picture

Command = Callable[[argparse.Namespace], int]

_LITTER = ("thumbs.db", "desktop.ini")


def register(commands: Any) -> None:
    compare = commands.add_parser(
        "compare",
        help="compare two images or sounds by an oracle description",
        epilog="Exits 0 if they are similar, 1 if they differ and 2 on an error.",
    )
    compare.add_argument("baseline", help="the image or sound that is known to be right")
    compare.add_argument("output", help="the one to judge")
    compare.add_argument("--oracle", required=True, metavar="FILE", help="an oracle description")
    compare.add_argument("--picture", metavar="PNG", help="where to save the missing parts, marked")
    compare.set_defaults(run=_compare)

    plugins = commands.add_parser("plugins", help="list extractors and similarity functions")
    plugins.set_defaults(run=_plugins)

    calibrate = commands.add_parser(
        "calibrate", help="choose a precision from good and bad samples, and write a description"
    )
    calibrate.add_argument("baseline", help="a file, or a folder with each sample's namesake")
    for kind, verb in (("good", "pass"), ("bad", "fail")):
        calibrate.add_argument(
            f"--{kind}", required=True, nargs="+", action="extend", metavar="PATH",
            help=f"files, or folders of them, that should {verb}",
        )  # fmt: skip
    calibrate.add_argument(
        "--oracle", metavar="FILE", help="the description to tune (default: Parts or Utterance)"
    )
    calibrate.add_argument("-o", "--out", required=True, metavar="FILE", help="where to write it")
    calibrate.set_defaults(run=_calibrate)

    for parser in (compare, calibrate):
        parser.add_argument(
            "--also", action="append", default=[], metavar="FILE", help="another valid baseline"
        )


def _guarded(command: Command) -> Command:
    """Status 1 means "different", so no error may end in it, not even a plug-in's."""

    @functools.wraps(command)
    def run(options: argparse.Namespace) -> int:
        try:
            return command(options)
        except UsageError:
            raise
        except (Exception, SystemExit) as error:
            raise UsageError(f"{type(error).__name__}: {error}") from error

    return run


@_guarded
def _compare(options: argparse.Namespace) -> int:
    from morph.extend.system import write_file
    from morph.perception import Oracle

    oracle = Oracle.load(options.oracle)
    baselines = [options.baseline, *options.also]
    if options.picture:
        _refuse_overwriting(options.picture, [*baselines, options.output, options.oracle])
        check_output(options.picture, "PNG picture", b"\x89PNG")
    measured = oracle._nearest(oracle._baselines(baselines), oracle._sample(options.output))
    comparison, shares = oracle._judge(measured), oracle._shares(measured)
    _say(f"{'similar' if comparison else 'different'}: {comparison.explanation}")
    if options.also:
        _say(f"nearest baseline: {measured.baseline.name}")
    _say_table([shares.columns, *shares.rows])
    if options.picture and not comparison:
        # The last two pictures are the baseline and the output.
        marked = [exhibit for exhibit in comparison.exhibits if isinstance(exhibit, Picture)][:-2]
        if marked:
            write_file(options.picture, marked[0].png)
        _say(f"wrote {options.picture}" if marked else "no picture: no extractor marked anything")
    return 0 if comparison else 1


@_guarded
def _plugins(options: argparse.Namespace) -> int:
    from morph.perception._plugins import installed, parameters

    sections = {
        "image": ("Image extractors", ["rectangle = [x y width height]", "sc = 1"]),
        "sound": ("Sound extractors", ["interval = [start end]", "sc = 1"]),
        "similarity": ("Similarity functions", []),
    }
    plugins = installed()
    for kind, (title, shared) in sections.items():
        _say(title)
        for plugin in (found for found in plugins if found.kind == kind):
            try:
                function = plugin.load()
            except UsageError as error:
                _say(f"  {plugin.name}\n      {error}")
                continue
            own = [
                parameter.name
                if parameter.default is parameter.empty
                else f"{parameter.name} = {parameter.default!r}"
                for parameter in parameters(function) or ()
            ]
            settings = f" {{{'  '.join([*shared, *own])}}}" if shared else ""
            origin = "" if plugin.package == "morph" else f"  (from {plugin.package})"
            _say(f"  {plugin.name}{settings}{origin}")
            for summary in (inspect.getdoc(function) or "").splitlines()[:1]:
                _say(f"      {summary}")
    return 0


@_guarded
def _calibrate(options: argparse.Namespace) -> int:
    from morph.extend.system import write_file
    from morph.perception import Oracle, calibrate, same_parts, same_utterance
    from morph.perception._description import check_replaceable, read_description
    from morph.perception._oracle import read

    samples = {"good": _files(options.good), "bad": _files(options.bad)}
    baselines = [*_files([options.baseline]), *map(Path, options.also)]
    _refuse_overwriting(options.out, [*baselines, *samples["good"], *samples["bad"]])
    check_replaceable(options.out)
    for path in sorted({*samples["good"]} & {*samples["bad"]}):
        raise UsageError(f"{path}: is given as both good and bad.")
    if options.oracle:
        features, similarity, _ = read_description(options.oracle)
        oracle = Oracle(*features, similarity=similarity)
    else:
        oracle = same_parts() if read(baselines[0], None)[0] == "image" else same_utterance()

    def baselines_of(sample: Path) -> list[Path]:
        if not Path(options.baseline).is_dir():
            return baselines
        if namesakes := [file for file in baselines if file.stem == sample.stem]:
            return [*namesakes, *map(Path, options.also)]
        raise UsageError(f"{sample}: {options.baseline} has no baseline named {sample.stem}.")

    pairs = {
        kind: [(baselines_of(sample), sample) for sample in paths]
        for kind, paths in samples.items()
    }
    result = calibrate(oracle, **pairs)
    notes = "".join(f"# {line}\n" for line in repr(result).splitlines())
    write_file(options.out, (notes + result.oracle.description).encode())
    _say(repr(result))
    for kind, distances in (("good", result.good), ("bad", result.bad)):
        for path, distance in zip(samples[kind], distances, strict=True):
            if (distance <= result.oracle.precision) != (kind == "good"):
                _say(f"misjudged: {path} is {kind}, at distance {distance:.4g}")
    _say(f"wrote {options.out}")
    return 0


def _files(names: Sequence[str]) -> list[Path]:
    found: list[Path] = []
    for path in map(Path, names):
        if not path.is_dir():
            found.append(path)
            continue
        inside = [file for file in sorted(path.iterdir()) if file.is_file()]
        inside = [
            file for file in inside if file.name[0] != "." and file.name.lower() not in _LITTER
        ]
        if not inside:
            raise UsageError(f"{path}: has no files.")
        found += inside
    return list(dict.fromkeys(found))


def _refuse_overwriting(target: str, inputs: Sequence[str | Path]) -> None:
    if Path(target).resolve() in (Path(given).resolve() for given in inputs):
        raise UsageError(f"{target}: is one of the inputs. Choose another file to write.")


def _say(text: str) -> None:
    print(*map(harmless, text.split("\n")), sep="\n")


def _say_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        _say("  ".join(map(str.ljust, row, widths)).rstrip())
