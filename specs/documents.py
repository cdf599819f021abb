"""Chan and Tse's four documents, at three levels of equivalence.

O is the original, C has its authors cut, P has them pasted back, and H has them hidden.
"""

import morph
from morph import objects, scripts


class Document:
    def __init__(self):
        self._authors = "Chan and Tse"
        self._clipboard = ""
        self._is_hidden = False
        self._edits = 0  # a dump shows this, and no user can

    def cut(self):
        if self._authors and not self._is_hidden:
            self._clipboard, self._authors = self._authors, ""
            self._edits += 1

    def paste(self):
        if self._clipboard:
            self._authors, self._clipboard = self._clipboard, ""
            self._edits += 1

    def hide(self):
        self._is_hidden = bool(self._authors)

    def show(self):
        self._is_hidden = False

    def printed(self):
        authors = "" if self._is_hidden else self._authors
        return "\n".join(
            ["Confessions of Software Testing Researchers", authors, "I. Introduction"]
        )


class PastesOnce(Document):
    """P prints as O does, but its authors are lost if they are cut again."""

    def paste(self):
        if self._edits < 2:
            super().paste()


def interface(cls):
    return objects.Interface(
        cls, operations=["cut", "paste", "hide", "show"], observers=["printed"]
    )


documents = interface(Document)
original = documents.script(lambda document: document)
cut = documents.script(lambda document: document.cut())
pasted = documents.script(lambda document: document.cut().paste())
hidden = documents.script(lambda document: document.hide())

paste_undoes_cut = scripts.equivalent(
    lambda document: document.cut().paste(),
    lambda document: document,
    name="paste undoes cut",
    when=lambda document: "Chan" in document.printed(),
)


def check(cls, engine):
    return engine.check(interface(cls), paste_undoes_cut)


CORRECT = [Document]
FAULTY = [PastesOnce]


def test_o_and_p_are_observationally_equivalent_but_not_identical():
    assert documents.observationally_equivalent(original, pasted)
    assert documents.identical(original, pasted).explanation == "at ._edits: 0 vs 2"


def test_c_and_h_are_attribute_equivalent_but_not_observationally():
    assert documents.attribute_equivalent(cut, hidden)
    difference = documents.observationally_equivalent(cut, hidden)
    assert not difference
    assert difference.explanation.startswith("after paste(): printed() gives")


@morph.holds(paste_undoes_cut)
def test_document():
    return documents


def test_a_document_that_pastes_once_is_caught():
    assert check(PastesOnce, morph.Engine(shrink_calls=0))["paste undoes cut"].status == "violated"
