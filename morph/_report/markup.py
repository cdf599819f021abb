"""The HTML of text and exhibits.

Styles are inline and drawings are images, since Jupyter strips style sheets and SVG from a
notebook that is not trusted. Colours are translucent or inherited, to suit any theme.
"""

from __future__ import annotations

import base64
from collections.abc import Iterable
from html import escape

from morph._report import svg
from morph._values import exhibits
from morph._values.describe import harmless, plural

GREEN, RED, AMBER, GREY = "#1a7f37", "#cf222e", "#9a6700", "#6e7781"
MONO = "font-family:Menlo,Consolas,monospace;font-size:12px;"
WRAP = "white-space:pre-wrap;overflow-wrap:anywhere;"
DIM = "opacity:0.7;"
RULE = "1px solid rgba(128,128,128,0.3)"
MARKED = "background-color:rgba(255,176,0,0.35);"
ROW = "background:transparent;"
CELL = f"text-align:left;vertical-align:top;padding:4px 10px;border-top:{RULE};max-width:none;"
TABLE = "border-collapse:collapse;margin:6px 0;font-size:13px;color:inherit;table-layout:auto;"
# These classes keep MathJax from reading a user's dollar signs as formulas.
NO_FORMULAS = "tex2jax_ignore mathjax_ignore"
_BLOCK = f"{MONO}{WRAP}background-color:rgba(128,128,128,0.1);padding:6px 8px;margin:4px 0;"

# On a narrow screen, the runs of a trial stand below each other.
NARROW_STYLE = """
@media (max-width: 700px) {
  .morph :is(table:has(> * > * > .run), :has(> * > .run), :has(> .run)) { display: block; }
  .morph .run { display: block; width: auto !important; }
  .morph .run[scope=col] { display: none; }
  .morph .run[scope=row] { font-weight: bold !important; }
  .morph td.run { border: none !important; }
  .morph td.run::before { content: attr(title); display: block; font-size: 12px; opacity: 0.7; }
  .morph-figure { max-width: 100% !important; }
}
"""
_PAGE_STYLE = """
:root { color-scheme: light dark; }
body { font-family: system-ui, sans-serif; max-width: 1100px; margin: 24px auto; padding: 0 16px; }
div::-webkit-scrollbar { height: 8px; }
div::-webkit-scrollbar-thumb { background: #8888; border-radius: 4px; }
@media (max-width: 700px) { body { padding: 0 8px; } }
"""
# Even if some text escaped its escaping, it could neither run nor reach the network.
_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"


class Html(str):
    """Markup. Any other string is text, and is escaped on its way into an element."""

    __slots__ = ()


def joined(parts: Iterable[str]) -> Html:
    return Html("".join(part if isinstance(part, Html) else _escaped(part) for part in parts))


def _escaped(text: str) -> str:
    return escape(harmless(text))


def tag(name: str, /, *children: str, **attributes: str) -> Html:
    listed = "".join(
        f' {key.rstrip("_")}="{value if isinstance(value, Html) else _escaped(value)}"'
        for key, value in attributes.items()
    )
    end = "" if name in ("img", "meta") else f"{joined(children)}</{name}>"
    return Html(f"<{name}{listed}>{end}")


def root(*children: str) -> Html:
    style = "font-size:13px;line-height:1.45;text-align:left;"
    return tag("div", *children, class_=f"morph {NO_FORMULAS}", style=style)


def page(title: str, *children: str) -> str:
    """Return a whole document, which suits a phone and a dark scheme and makes no request."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"morph: {title}"),
        tag("style", Html(_PAGE_STYLE + NARROW_STYLE)),
    )
    return f"<!doctype html>\n{tag('html', head, tag('body', root(*children)), lang='en')}\n"


def banner(text: str, colour: str) -> Html:
    """Return a page's headline, in the colour of its outcome."""
    style = "color:#ffffff;font-size:16px;border-radius:4px;padding:8px 12px;margin:0 0 8px;"
    return tag("h1", text, style=f"background-color:{colour};{style}{WRAP}")


def pill(text: str, colour: str) -> Html:
    style = "color:#ffffff;border-radius:4px;padding:1px 7px;font-size:12px;white-space:nowrap;"
    return tag("span", text, style=f"background-color:{colour};{style}")


def note(text: str) -> Html:
    return tag("div", text, style=f"{DIM}{WRAP}font-size:12px;") if text else Html()


def block(text: str) -> Html:
    lines = (line.expandtabs(4) for line in text.split("\n"))
    return tag("div", "\n".join(lines), style=_BLOCK)


def details(summary: str, *children: str, is_open: bool = False, **attributes: str) -> Html:
    heading = tag("summary", summary, style="cursor:pointer;margin:6px 0;", **attributes)
    return tag("details", heading, *children, **({"open": ""} if is_open else {}))


def table(rows: Iterable[Iterable[str]], style: str = "") -> Html:
    """A table of ready cells, which scrolls sideways if it must."""
    body = tag("tbody", *(tag("tr", *row, style=ROW) for row in rows))
    return tag("div", tag("table", body, style=TABLE + style), style="overflow-x:auto;")


def drawing(source: str, caption: str) -> Html:
    return _figure(_image("image/svg+xml", source.encode(), caption), caption)


def _uri(kind: str, data: bytes) -> Html:
    return Html(f"data:{kind};base64,{base64.b64encode(data).decode()}")


def _image(kind: str, data: bytes, caption: str) -> Html:
    style = "display:block;max-width:100%;margin:0;"
    return tag("img", src=_uri(kind, data), alt=caption, style=style)


def _figure(content: Html, caption: str, width: int | None = None) -> Html:
    style = "display:inline-block;vertical-align:top;margin:4px 12px 4px 0;"
    style += f"max-width:{width}px;" if width else "max-width:100%;"
    return tag("div", content, note(caption), class_="morph-figure", style=style)


def exhibit(item: exhibits.Exhibit) -> Html:
    """The HTML of an exhibit that is bounded already."""
    if isinstance(item, exhibits.Picture):
        # No wider than its header says, so that a long caption folds and pictures stand abreast.
        width = min(max(int.from_bytes(item.png[16:20]), 150), 900)
        return _figure(_image("image/png", item.png, item.title), item.title, width)
    if isinstance(item, exhibits.Sound):
        player = tag("audio", src=_uri("audio/wav", item.wav), controls="", style="max-width:100%;")
        return _figure(player, item.title)
    if isinstance(item, exhibits.Plot):
        source, lost = svg.line_plot(item)
        unplaced = f" ({plural(lost, 'point')} off these axes)" if lost else ""
        return drawing(source, item.title + unplaced)
    if isinstance(item, exhibits.Code):
        content = block(item.text)
    else:
        content = _table(item) if isinstance(item, exhibits.Table) else _timeline(item)
    return tag("div", note(item.title), content, style="margin:4px 0;")


def _table(item: exhibits.Table) -> Html:
    marked = {(row, column) for row, column in item.marked}
    plain = f"text-align:left;padding:2px 10px;border-top:{RULE};white-space:pre-wrap;"
    head = [tag("th", name, style="text-align:left;padding:2px 10px;") for name in item.columns]
    body = [
        [
            tag("td", cell, style=plain + MARKED * ((at, to) in marked))
            for to, cell in enumerate(row)
        ]
        for at, row in enumerate(item.rows)
    ]
    return table([head, *body], MONO)


def _timeline(item: exhibits.Timeline) -> Html:
    def step(at: int, text: str) -> Html:
        is_marked = at in item.marked
        edge = "#e8710a" if is_marked else "rgba(128,128,128,0.4)"
        style = f"border-left:3px solid {edge};padding:1px 8px;{MONO}{WRAP}{MARKED * is_marked}"
        return tag("div", tag("span", f"{at + 1:>2}  ", style=DIM), text, style=style)

    return joined(step(at, text) for at, text in enumerate(item.steps)) or note("(no steps)")
