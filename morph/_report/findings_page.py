"""The findings of a search as one HTML page."""

from __future__ import annotations

import sys

from morph._report import markup
from morph._report.findings import Finding, Scan
from morph._report.markup import tag


def findings_page(scan: Scan) -> str:
    """Return a page with the findings, the doubts, and all that was not tried."""

    def shown(finding: Finding) -> str:
        texts = (tag("p", text) for text in scan.details_of(finding))
        return tag("li", tag("h3", scan.title_of(finding)), *texts, markup.block(finding.code))

    parts = [tag("h2", scan.heading()), tag("ol", *map(shown, scan.findings))]
    if scan.doubts:
        parts.append(markup.details("Doubts", tag("ol", *map(shown, scan.doubts))))
    for title, entries in scan.lists().items():
        parts.append(markup.details(title, tag("ul", *(tag("li", entry) for entry in entries))))
    parts += map(markup.note, scan.notes(sys.maxsize))
    head = tag("head", tag("meta", charset="utf-8"), tag("title", f"morph: {scan.target}"))
    return f"<!doctype html>\n{tag('html', head, tag('body', markup.root(*parts)), lang='en')}\n"
