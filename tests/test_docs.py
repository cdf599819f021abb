"""Runs the Python blocks of each page in order, and then the tests that they define."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python( fails)?\n(.*?)^```", re.DOTALL | re.MULTILINE)
# A block that fails, and the output that must come next on its page.
FAILURE = re.compile(r"^```python fails\n(?:(?!```).*\n)*```\n\n```text\n((?:(?!```).*\n)+)", re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, pytester):
    blocks = BLOCK.findall(page.read_text())
    pytester.makeconftest(
        "import gc; gc.set_threshold(20_000, 20, 20)\n"  # as in the suite's own conftest.py
        "from hypothesis import settings\n"
        "settings.register_profile('docs', derandomize=True, database=None)\n"
        "settings.load_profile('docs')"
    )
    code = "\n\n".join(block for _, block in blocks)
    pytester.makepyfile(test_page=f"{code}\n\ndef test_the_page_ran(): pass")
    # A native traceback leaves the lines of a message as they are.
    result = pytester.runpytest_subprocess("--tb=native", "--morph-summary=none")
    outcomes = result.parseoutcomes()
    failing = sum(bool(fails) for fails, _ in blocks)
    assert outcomes.get("failed", 0) == failing and outcomes.get("passed"), outcomes
    shown = FAILURE.findall(page.read_text())
    assert len(shown) == failing, "a `python fails` block needs a `text` block with its output"
    for output in shown:
        assert output in result.stdout.str()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text()))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
