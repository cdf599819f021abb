"""The tutorials run, and still find what their saved outputs and their prose say."""

import re
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
TUTORIALS = sorted(FOLDER.glob("[0-9]-*.ipynb"))


def findings(notebook):
    """For each code cell, the statuses and truth values that its outputs name."""
    return [
        {
            word
            for output in cell.outputs
            for word in re.findall(
                r"\b(held|violated|crashed|broken|vacuous|True|False)\b",
                output.get("data", {}).get("text/plain", ""),
            )
        }
        for cell in notebook.cells
        if cell.cell_type == "code"
    ]


def numpy_has_its_bug():
    with np.errstate(over="ignore"):
        return np.quantile(np.int8([-1, 127]), 0.5) != 63


@pytest.mark.parametrize("path", TUTORIALS, ids=lambda path: path.stem)
def test_the_tutorial_runs(path, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("HYPOTHESIS_STORAGE_DIRECTORY", str(tmp_path))
    notebook = nbformat.read(path, as_version=4)
    saved = findings(notebook)
    assert "study" in path.name or any("violated" in words for words in saved)
    nbclient.execute(notebook, cwd=FOLDER, timeout=600, startup_timeout=180)
    assert not re.search(r"could not be shown|ipykernel_\d", nbformat.writes(notebook))
    if "numpy" not in path.name or numpy_has_its_bug():
        assert findings(notebook) == saved


def test_saved_outputs_are_small_and_name_no_local_path():
    assert len(TUTORIALS) >= 5
    for path in TUTORIALS:
        text = path.read_text(encoding="utf-8")
        assert len(text) < 150_000
        assert not re.search(r"site-packages|ipykernel_\d|\.py\\?(\"|&quot;), line", text)
