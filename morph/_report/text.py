"""Results for a terminal: 80 columns, readable without colour."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import Any

from morph._core.case import Failure
from morph._core.results import Report, Status, StatusLike, Trial, Verdict
from morph._report import contrast, frames, stills, views, wording
from morph._report.limits import chosen
from morph._values import exhibits
from morph._values.comparison import Comparison
from morph._values.describe import describe, harmless, shortened
from morph._values.model import is_table, shape

WIDTH = 76  # pytest puts four characters before each line
_MOST_ROWS = 40
_COLOURS: dict[StatusLike, str] = {
    Status.held: "green",
    Status.vacuous: "yellow",
    Status.broken: "magenta",
}

# Pieces of text, each with a rich style. Text and style never mix, so nothing is markup.
Line = list[tuple[str, str]]


def as_text(result: Report | Verdict | Trial | Comparison) -> str:
    return "\n".join("".join(text for text, _ in line).rstrip() for line in _lines(result))


def as_rich(result: Report | Verdict | Trial | Comparison) -> Any:
    from rich.text import Text

    lines = [Text.assemble(*line) for line in _lines(result)]
    for line in lines:
        line.rstrip()
    return Text("\n").join(lines)


def _lines(result: Report | Verdict | Trial | Comparison) -> Iterator[Line]:
    if isinstance(result, Comparison):
        yield from _comparison(result, 0, "")
    elif isinstance(result, Trial):
        yield from _status(result.status, result.relation, "", 0)
        yield from _trial(result)
    elif isinstance(result, Verdict):
        yield from _verdict(result, 0)
        if result.witness is not None:
            yield from _trial(result.witness)
            yield from _account(result)
    else:
        yield from _report(result)


def _report(report: Report) -> Iterator[Line]:
    if report._test is not None:
        yield from _wrapped(report._test[0], 0, "bold")
    if (run := report._run) is not None:
        for line in (wording.run_headline(run), *wording.run_details(run, report._parts)):
            yield from _wrapped(line, 0, "bold")
        for failure in run.failed:
            yield from _wrapped(f"{failure.test}: {wording.reason(failure)}", 2, "red")
        for part in report._parts:
            yield []
            yield from _report(part)
        return
    yield from _wrapped(wording.headline(report), 0, "bold")
    for verdict in report.values():
        yield from _verdict(verdict, 2)
    witnesses = [verdict.witness for verdict in report.values() if verdict.witness is not None]
    for verdict in report.values():
        if (witness := verdict.witness) is None:
            continue
        yield []
        yield from _status(witness.status, witness.relation, "", 0)
        yield from _trial(witness)
        yield from _account(verdict)
        if pin := wording.pin(witness):
            if len(pin) < WIDTH - 18:
                yield [("  pin its source: ", "dim"), (pin, "")]
            else:
                yield [("  pin its source:\n    ", "dim"), (_folded_code(pin), "")]
    if witnesses:
        yield []
        call = f"report[{describe(witnesses[0].relation, 60)}].witness.replay(subject)"
        search = wording.engine_to_repeat(report)
        if report._seconds is None:
            search = f"@seed({report.seed}) or {search}"
        again = "" if report.seed is None else f"Repeat this search with {search}. "
        replay = "" if witnesses[0]._is_still else f"Replay one trial with {call}."
        yield from _wrapped(again + replay, 0, "dim")


def _folded_code(code: str) -> str:
    # A break inside a string would change it, so those lines stay long.
    if "'" in code:
        return code
    return "\n      ".join(textwrap.wrap(code, WIDTH - 6, break_long_words=False))


def _status(status: StatusLike, name: str, detail: str, indent: int) -> Iterator[Line]:
    text = describe(name, 120)[1:-1] if "\n" in name else harmless(shortened(name, 120))
    lines = textwrap.wrap(f"{text}: {harmless(detail)}" if detail else text, WIDTH - indent - 10)
    for number, line in enumerate(lines):
        label = f"{' ' * indent}{status if number == 0 else '':10}"
        yield [(label, f"bold {_COLOURS.get(status, 'red')}"), (line, "")]


def _verdict(verdict: Verdict, indent: int) -> Iterator[Line]:
    yield from _status(verdict.status, verdict.relation, wording.effort(verdict), indent)
    if verdict.summary is not None:
        yield from _comparison(verdict.summary, indent + 10, "")
    for remark in verdict.remarks:
        yield from _wrapped(f"remark: {shortened(remark, 1000)}", indent + 10, "yellow")


def _account(verdict: Verdict) -> Iterator[Line]:
    """Yield when and where a relation fails."""
    yield from _wrapped(wording.condition(verdict), 2, "bold")
    if suspects := wording.suspects(verdict):
        yield [("  suspect lines", "bold")]
        for suspect in suspects:
            yield [("    " + harmless(suspect), "")]


def _trial(trial: Trial) -> Iterator[Line]:
    for name, value in trial._parameters_used().items():
        yield from _value("  drawn ", name, describe(value), None)
    shown = [at for at in wording.shown_runs(trial) if trial.runs[at] is not stills.LEFT_OUT]
    for index in shown:
        run, first = trial.runs[index], trial.runs[0]
        is_follow_up = index >= trial.sources
        yield from _wrapped(wording.run_label(trial, index), 2, "bold")
        other = wording.counterpart(trial, index) or run
        changed = wording.changed_inputs(first, run) if is_follow_up else set()
        for name, value in run.inputs.items():
            if is_follow_up and name not in changed and len(describe(value)) > 40:
                yield from _value("    ", name, "(as in the first source)", None)
            else:
                yield from _beside(name, value, other.inputs.get(name), name in changed)
        if run.error is not None:
            yield from _failure(run.error, "raised ", 4)
        else:
            pair = run.output, first.output
            differs = index > 0 and contrast.contrasted(*pair) != contrast.contrasted(*pair[::-1])
            yield from _beside("output", run.output, other.output, differs)
    if len(shown) < len(trial.runs):
        yield from _wrapped(f"({len(trial.runs) - len(shown):,} more runs)", 2, "dim")
    if trial.status is Status.broken and trial.error is not None:
        yield from _failure(trial.error, "the relation's own code raised ", 2)
    if trial.comparison is not None:
        yield from _comparison(trial.comparison, 2, "" if trial.holds else "red")


def _beside(name: str, value: Any, other: Any, is_changed: bool) -> Iterator[Line]:
    """Yield a value, cut down to where it differs from the other run's."""
    margin = "  * " if is_changed else "    "
    if is_table(value) and (shape(value)[0] > frames.MOST_ROWS or _is_cut(value)):
        yield [(f"{margin}{harmless(name)} =", "")]
        for exhibit in views.shown(value, other):
            yield from _exhibit(exhibit, 6)
    else:
        before = contrast.contrasted(other, value) if is_changed else None
        yield from _value(margin, name, contrast.contrasted(value, other), before)


def _is_cut(table: Any) -> bool:
    """Return whether a table's own text leaves out columns, or parts of cells."""
    text = describe(table)
    return "..." in text or "…" in text


def _value(margin: str, name: str, text: str, before: str | None) -> Iterator[Line]:
    """`name = text`, folded to the width. What differs from `before` is coloured."""
    label = f"{margin}{harmless(name)} = "
    indent = min(len(label), 16)
    line: Line = [(label, "")]
    room = WIDTH - len(label)
    if len(text) > room:
        text, before = wording.in_rows(text), before and wording.in_rows(before)
    if "\n" in text:  # a table of its own: start its rows in one column
        text, indent = "\n" + text, 6
    pieces = [(text, False)] if before is None else contrast.marked_changes(before, text)
    for piece, differs in pieces:
        for word in textwrap.TextWrapper.wordsep_simple_re.split(piece.replace("\n", " \0 ")):
            while word:
                if word == "\0" or (len(word) > room and room < WIDTH - indent):
                    yield line
                    line, room = [(" " * indent, "")], WIDTH - indent
                    word = word.lstrip("\0 ")
                line.append((word[:room], "bold yellow" if differs else ""))
                room, word = room - len(word[:room]), word[room:]
    yield line


def _failure(failure: Failure, lead: str, indent: int) -> Iterator[Line]:
    yield from _wrapped(lead + shortened(str(failure), 1500), indent, "red")
    for line in failure.traceback.splitlines():
        if line.strip(" ^~"):
            yield from _wrapped(shortened(line, 300), indent, "dim")


def _comparison(comparison: Comparison, indent: int, style: str) -> Iterator[Line]:
    yield from _wrapped(shortened(comparison.explanation, 3000), indent, style)
    for exhibit in comparison.exhibits:
        if isinstance(exhibit, exhibits.Exhibit):  # an array or an image shows in HTML only
            yield from _exhibit(exhibit, min(indent, 4))


def _exhibit(exhibit: exhibits.Exhibit, indent: int) -> Iterator[Line]:
    if isinstance(exhibit, exhibits.Plot):
        return
    if isinstance(exhibit, exhibits.Picture | exhibits.Sound):
        yield from _wrapped(f"{exhibit.title} (in a notebook or the HTML report)", indent, "dim")
        return
    yield from _wrapped(exhibit.title, indent, "bold")
    if isinstance(exhibit, exhibits.Code):
        for line in shortened(exhibit.text, 12_000).splitlines():
            yield [(" " * (indent + 2) + harmless(line), "")]
    elif isinstance(exhibit, exhibits.Table):
        yield from _table(exhibit, indent + 2)
    else:
        for index in chosen(len(exhibit.steps), exhibit.marked, _MOST_ROWS):
            marked = index in exhibit.marked
            step = f"{'*' if marked else ' '} {index + 1}. {shortened(exhibit.steps[index], 300)}"
            yield from _wrapped(step, indent, "bold yellow" if marked else "")
        yield from _left_out(len(exhibit.steps), "steps", indent + 2)


def _left_out(count: int, noun: str, indent: int) -> Iterator[Line]:
    if count > _MOST_ROWS:
        yield from _wrapped(f"({count - _MOST_ROWS:,} more {noun})", indent, "dim")


def _table(table: exhibits.Table, indent: int) -> Iterator[Line]:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(text: str, is_marked: bool = False) -> Text:
        text = harmless(shortened(text, 200)).replace("\n", "\\n")
        return Text.assemble((f"{text}*", "bold yellow")) if is_marked else Text(text)

    marked = {(row, column) for row, column in table.marked}
    grid = Table(box=None, pad_edge=False, header_style="dim")
    for name in table.columns:
        grid.add_column(cell(name), overflow="fold")
    for row in chosen(len(table.rows), [row for row, _ in marked], _MOST_ROWS):
        grid.add_row(*(cell(text, (row, at) in marked) for at, text in enumerate(table.rows[row])))
    # Long lines are better than columns that are squeezed to nothing.
    console = Console(width=max(WIDTH - indent, 8 * len(table.columns)))
    for line in console.render_lines(grid, pad=False):
        yield [(" " * indent, ""), *((segment.text, str(segment.style or "")) for segment in line)]
    yield from _left_out(len(table.rows), "rows", indent)


def _wrapped(text: str, indent: int, style: str) -> Iterator[Line]:
    for paragraph in harmless(text).splitlines():
        for line in textwrap.wrap(paragraph, WIDTH - indent, break_on_hyphens=False):
            yield [(" " * indent + line, style)]
