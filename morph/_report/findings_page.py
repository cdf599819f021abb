"""The findings of a search as one HTML page."""

from __future__ import annotations

import dataclasses
import os
import platform
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

from morph._report import markup
from morph._report.findings import Finding, Scan
from morph._report.markup import AMBER, GREEN, MONO, RED, WRAP, Html, joined, tag
from morph._values.describe import plural

_INSTALLED = re.compile(r"""[^\s(`'"]*[/\\](?:site|dist)-packages[/\\]""")


def findings_page(scan: Scan) -> str:
    """Return a page with the findings, the doubts, and all that was not tried."""
    return markup.page(scan.target, *_sections(scan))


def _sections(scan: Scan) -> Iterator[Html]:
    problem = getattr(scan, "problem", None)  # why a comparison could give no verdict
    is_whole = scan.is_finished and scan.tried and not problem
    colour = GREEN if is_whole else AMBER
    yield markup.banner(scan.heading(), RED if scan.findings else colour)
    if problem:
        yield _paragraph(problem)
    package = scan.target
    if scan.package_version:
        package += f", version {scan.package_version},"
    yield _paragraph(f"morph searched {package} on Python {platform.python_version()}.")
    if scan.findings:
        yield _paragraph(
            "To reproduce a finding, save its code as a file and run that with `python`, where "
            "this version can be imported. It fails for the reason that is given."
        )
    for number, finding in enumerate(scan.findings, 1):
        yield _finding(scan, finding, number, RED)
    if scan.doubts:
        doubts = (_finding(scan, doubt, at, AMBER) for at, doubt in enumerate(scan.doubts, 1))
        title = f"{plural(len(scan.doubts), 'doubtful failure')}, more likely meant than a bug"
        yield markup.details(title, *doubts)
    for title, entries in scan.lists().items():
        yield markup.details(title, _list(entries))
    if scan.not_tried:
        yield _not_tried(scan)
    if scan.tried:
        yield markup.details(f"Tried ({len(scan.tried):,})", _paragraph(", ".join(scan.tried)))
    rest = dataclasses.replace(scan, doubts=(), not_tried={})
    yield _list(rest.notes(sys.maxsize))


def _finding(scan: Scan, finding: Finding, number: int, colour: str) -> Html:
    title = _prose(f"{number}. {scan.title_of(finding)}")
    return tag(
        "section",
        tag("h2", title, style=f"font-size:14px;margin:0;{WRAP}"),
        *map(_paragraph, scan.details_of(finding)),
        markup.block(finding.code.rstrip()),
        style=f"border-left:3px solid {colour};padding:2px 0 2px 10px;margin:16px 0;",
    )


def _not_tried(scan: Scan) -> Html:
    subjects = defaultdict(list)
    for name, reason in scan.not_tried.items():
        subjects[reason].append(name)
    entries = (f"Since {reason}: {', '.join(names)}" for reason, names in subjects.items())
    return markup.details(f"Not tried ({len(scan.not_tried):,})", _list(entries), is_open=True)


def _list(entries: Iterable[str]) -> Html:
    items = (tag("li", _prose(entry), style=WRAP) for entry in entries)
    return tag("ul", *items, style="margin:6px 0;padding-left:20px;")


def _paragraph(text: str) -> Html:
    return tag("div", _prose(text), style=f"margin:4px 0;{WRAP}")


def _prose(text: str) -> Html:
    """Return a sentence with its `code` set as code, and its paths as short as they can be."""
    text = _INSTALLED.sub("", text).replace(f" {os.getcwd()}{os.sep}", " ")
    pieces = re.split(r"`([^`\n]+)`", text)
    pieces[1::2] = [tag("code", code, style=MONO) for code in pieces[1::2]]
    return joined(pieces)
