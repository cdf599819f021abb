import dataclasses
import subprocess
import sys

import pytest

from morph._report.findings import Finding, Scan
from morph._report.findings_page import findings_page

FINDING = Finding(
    subject="textwrap.shorten",
    relation="idempotent",
    sentence="`shorten` twice differs from <b>once</b>.",
    code=f"import textwrap\n\nif True:\n    assert textwrap.dedent(' <a>') == {'long ' * 30!r}\n",
    suspects=[("/opt/venv/lib/python3.11/site-packages/shop/texts.py", 7)],
    confidence=0.9,
    cause="twice",
)
SCAN = Scan(
    target="shop",
    package_version="1.2.3",
    seed=4,
    findings=[FINDING],
    doubts=[dataclasses.replace(FINDING, subject="shop.doubted")],
    dismissed=[],
    tried=["shop.total"],
    not_tried={f"shop.a_long_name_{n}": "no call was accepted" for n in range(30)},
    remarks=[],
)

pytestmark = pytest.mark.needs("chromium")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_alone_reproduces_a_finding_on_a_phone(browser, tmp_path, scheme):
    page = browser.new_page(viewport={"width": 390, "height": 800}, color_scheme=scheme)
    page.set_content(findings_page(SCAN))
    text = page.locator("body").inner_text()
    assert "version 1.2.3" in text and "--seed 4" in text and "shop.a_long_name_29" in text
    assert "shorten twice differs from <b>once</b>." in text and "`" not in text
    assert "Suspect lines: shop/texts.py:7" in text
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    ink = page.evaluate("getComputedStyle(document.body).color")
    assert ink == {"light": "rgb(0, 0, 0)", "dark": "rgb(255, 255, 255)"}[scheme]
    code = page.locator("section > div:last-child").first.inner_text()
    ended = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert ended.stderr.endswith(b"AssertionError\n")


@pytest.mark.parametrize(
    ("changes", "is_green"),
    [({}, True), ({"tried": []}, False), ({"is_finished": False}, False)],
)
def test_only_a_whole_search_without_findings_is_green(changes, is_green):
    page = findings_page(dataclasses.replace(SCAN, findings=[], **changes))
    assert ("#1a7f37" in page) == is_green
