"""In a notebook that nbconvert exported, MathJax leaves a user's dollar signs alone."""

from pathlib import Path

import nbconvert
import nbformat
import pandas as pd
import pytest

import morph
from morph import exhibits

MATHJAX = Path("/usr/share/javascript/mathjax/MathJax.js")  # version 2, as nbconvert links it
PRICE = r"from $5 to $6, \(or\) $$7$$"

pytestmark = [
    pytest.mark.needs("chromium"),
    pytest.mark.skipif(not MATHJAX.exists(), reason="needs the system package libjs-mathjax"),
]


def results():
    table = exhibits.Table(PRICE, [PRICE], [[PRICE]])
    relation = morph.Relation(
        PRICE,
        follow=lambda run: run.but(text=run["text"] + "!"),
        expect=lambda *runs: morph.Comparison(False, PRICE, exhibits=[table]),
    )
    engine = morph.Engine(survey=True)
    report = engine.check(
        lambda text: pd.DataFrame({"t": [text]}), relation, text=morph.each([PRICE])
    )
    verdict = report[PRICE]
    return [report, verdict, verdict.witness, verdict.witness.comparison, verdict.survey, table]


@pytest.mark.parametrize("template", ["lab", "classic"])
def test_dollar_signs_stay_text(browser, tmp_path, template):
    new = nbformat.v4
    outputs = [new.new_output("display_data", {"text/html": r._repr_html_()}) for r in results()]
    cells = [new.new_markdown_cell("A formula: $x^2$"), new.new_code_cell("", outputs=outputs)]
    exporter = nbconvert.HTMLExporter(
        template_name=template, mathjax_url=f"{MATHJAX.as_uri()}?config=TeX-AMS_CHTML-full,Safe"
    )
    file = tmp_path / "exported.html"
    file.write_text(exporter.from_notebook_node(new.new_notebook(cells=cells))[0], "utf-8")
    page = browser.new_page()
    page.route(lambda url: not url.startswith("file:"), lambda request: request.abort())
    page.goto(file.as_uri())
    page.locator(".MathJax_CHTML").first.wait_for()
    page.evaluate("new Promise((done) => MathJax.Hub.Queue(() => done()))")
    assert page.locator("script[type^='math/tex']").count() == 1  # the Markdown cell's
    assert page.locator(".morph").count() == len(outputs)
    assert PRICE in page.locator(".morph").first.inner_text()
