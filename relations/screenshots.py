"""Screenshots of a Qt window: no size, style, palette or font may cost it a part.

The fault is the one that Oliveira et al. met in jEdit: in a narrow window the toolbar
drops its last buttons. The correct window refuses to become that narrow.
"""

import functools

from hypothesis import strategies as st
from PySide6 import QtCore, QtGui, QtWidgets

import morph
from morph import perception
from morph.exhibits import Picture

STYLES = ["Fusion", "Windows"]
LIGHT, DARK = "#efefef", "#353535"
FONTS = ["DejaVu Sans", "Liberation Sans"]
ICONS = ["FileIcon", "DirOpenIcon", "DialogSaveButton", "TrashIcon", "ArrowBack", "ArrowForward"]
ICONS += ["BrowserReload", "DialogHelpButton"]


def icon(name):
    pixmap = getattr(QtWidgets.QStyle.StandardPixmap, f"SP_{name}")
    return QtWidgets.QCommonStyle().standardIcon(pixmap)


def editor(keeps_its_width=True):
    window = QtWidgets.QMainWindow()
    for title in ("File", "Edit", "Search", "Help"):
        window.menuBar().addMenu(title)
    toolbar = window.addToolBar("Tools")
    for name in ICONS:
        toolbar.addAction(icon(name), name)
    for text in ("Compile", "Debug", "Publish"):
        toolbar.addAction(text)
    window.setCentralWidget(QtWidgets.QWidget())
    grid = QtWidgets.QGridLayout(window.centralWidget())
    grid.addWidget(QtWidgets.QPlainTextEdit("Dear reader"), 0, 0, 1, 3)
    grid.addWidget(QtWidgets.QLabel("Find"), 1, 0)
    grid.addWidget(QtWidgets.QLineEdit(), 1, 1)
    grid.addWidget(QtWidgets.QPushButton("Next"), 1, 2)
    grid.addWidget(QtWidgets.QCheckBox("Match case"), 2, 1)
    grid.addWidget(QtWidgets.QPushButton("Replace"), 2, 2)
    window.statusBar().addWidget(QtWidgets.QLabel("Ready"))
    if keeps_its_width:
        window.setMinimumWidth(560)  # room for its buttons in any of the fonts
    return window


def shown(build, width=700, height=300, style="Fusion", colour=LIGHT, font=FONTS[0], pixels=13):
    """A window in this look. The application's own look stays as it is."""
    application = QtWidgets.QApplication.instance() or QtWidgets.QApplication(
        ["screenshots", "-platform", "offscreen"]
    )
    window = build()
    look, face = QtWidgets.QStyleFactory.create(style), QtGui.QFont(font)
    look.setParent(window)
    face.setPixelSize(pixels)
    for widget in [window, *window.findChildren(QtWidgets.QWidget)]:
        widget.setStyle(look)
        widget.setPalette(QtGui.QPalette(QtGui.QColor(colour)))
        widget.setFont(face)
        widget.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)  # no blinking cursor
    window.resize(width, height)
    window.show()
    application.processEvents()
    return window


def photographed(window):
    """Take the window's picture, and close it."""
    file = QtCore.QBuffer()
    window.grab().save(file, "PNG")
    window.close()
    window.deleteLater()
    QtCore.QCoreApplication.sendPostedEvents(window, QtCore.QEvent.Type.DeferredDelete)
    return Picture("window", bytes(file.data().data()))


def screenshot(width, style, colour, font, build=editor):
    return photographed(shown(build, width, style=style, colour=colour, font=font))


# The follow-up is the same look in a roomy window and the usual font, so it is the baseline.
keeps_every_part = morph.Relation(
    "keeps every part",
    follow=lambda source: source.but(width=700, font=FONTS[0]),
    expect=lambda source, roomy: perception.same_parts()(roomy.output, source.output),
)

LOOKS = {
    "width": st.integers(300, 900),
    "style": st.sampled_from(STYLES),
    "colour": st.sampled_from([LIGHT, DARK]),
    "font": st.sampled_from(FONTS),
}
# With a time-out, the subject runs in another process, and Qt never starts in pytest's own.
engine = morph.Engine(max_examples=10, seed=0, shrink_calls=30, timeout=120)


@engine.holds(keeps_every_part, **LOOKS)
def test_editor(width, style, colour, font):
    return screenshot(width, style, colour, font)


def test_an_overflowing_toolbar_is_found_and_marked():
    faulty = functools.partial(screenshot, build=lambda: editor(keeps_its_width=False))
    verdict = engine.check(faulty, keeps_every_part, **LOOKS)["keeps every part"]
    assert verdict.status == "violated"
    assert verdict.witness.runs[0]["width"] == 300
    assert "missing parts" in [exhibit.title for exhibit in verdict.witness.comparison.exhibits]
