import pytest

import morph
from morph import gui
from morph.study import Study

COUNTER = """
from PySide6.QtWidgets import QLabel, QPushButton, QVBoxLayout, QWidget

class Counter(QWidget):
    def __init__(self):
        super().__init__()
        self.label = QLabel("0")
        layout = QVBoxLayout(self)
        layout.addWidget(self.label)
        layout.addWidget(QPushButton("Up", clicked=lambda: self.up()))
        layout.addWidget(QPushButton("Reset", clicked=lambda: self.label.setText("0")))

    def up(self):
        self.label.setText(str(int(self.label.text()) + 1))
"""
UP, RESET = gui.click("Up"), gui.click("Reset")


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    (folder / "studied_counter.py").write_text(COUNTER)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield __import__("studied_counter").Counter


def test_every_oracle_is_judged_from_one_run(counter):
    suite = morph.each([[RESET], [RESET, UP], [UP, RESET]])
    result = Study(counter.up).run(gui.qt(counter), gui.XIE_MEMON, script=suite)
    assert len(result.faults) == 4 and result._runs == 4 * 2
    # Only the label changes, and a reset closes the window of opportunity.
    assert result.detected == {"L1": 0, "L2": 4, "L3": 4, "L4": 0, "L5": 2, "L6": 2}
    assert (result.cost["L1"], result.cost["L4"]) == (2, 1)
    assert set(result.to_pandas().L3) == {1, 2} and result.subset in (["L5"], ["L6"])
    sizes = {name: size for name, (_, _, size) in result._levels.items()}
    assert sizes["L4"] < sizes["L1"] and sizes["L6"] < sizes["L3"]


def test_tests_are_generated_if_none_are_given(counter):
    study = Study(counter.up, faults=1, engine=morph.Engine(max_examples=4))
    result = study.run(gui.qt(counter), gui.Oracle(scope="all"))
    assert result.scores == {"all, each": 1.0} and result.cleaning["total"] == 4


def test_oracles_and_relations_do_not_mix(counter):
    with pytest.raises(morph.UsageError, match="cannot be mixed"):
        Study(counter).run(gui.qt(counter), gui.Oracle(), gui.toggle_twice())
