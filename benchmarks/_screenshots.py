"""Screenshots of Qt windows in many looks, with the truth taken from widget geometry."""

import functools
import io
import random

import numpy as np
from PIL import Image
from PySide6 import QtCore, QtWidgets
from skimage.metrics import structural_similarity

from morph import perception
from morph.perception._calibration import threshold
from relations.screenshots import DARK, LIGHT, STYLES, editor, icon, photographed, shown

# Calibration and test share no colour, and no font but the baselines' own.
CALIBRATION = {
    "colour": [LIGHT, DARK, "#d4d0c8", "#2b3440"],
    "font": ["DejaVu Sans", "Liberation Serif", "DejaVu Sans Mono"],
}
TEST = {
    "colour": ["#f6f5f4", "#d6e4f0", "#f4e4d4", "#d0d8c0", "#3b4252", "#442f2f", "#2d3b2d"],
    "font": [
        "DejaVu Sans",
        "Liberation Sans",
        "DejaVu Serif",
        "Liberation Mono",
        "Liberation Sans Narrow",
    ],
}
CONTROLS = QtWidgets.QAbstractButton, QtWidgets.QLabel, QtWidgets.QLineEdit, QtWidgets.QComboBox


def mailer():
    """A window that played no part in the design of the oracle, as the editor did."""
    window = QtWidgets.QMainWindow()
    toolbar = window.addToolBar("Mail")
    for text in ("Reply", "Forward", "Archive", "Mark as read"):
        toolbar.addAction(text)
    for name in ("DriveHDIcon", "ComputerIcon", "MessageBoxWarning", "DialogApplyButton"):
        toolbar.addAction(icon(name), name)
    window.setCentralWidget(QtWidgets.QWidget())
    form = QtWidgets.QFormLayout(window.centralWidget())
    form.addRow("Recipient", QtWidgets.QLineEdit("sales"))
    form.addRow("Subject", QtWidgets.QLineEdit())
    form.addRow("Priority", priority := QtWidgets.QComboBox())
    priority.addItem("Normal")
    form.addRow(QtWidgets.QRadioButton("Plain text"), QtWidgets.QCheckBox("Keep a copy"))
    form.addRow(QtWidgets.QPushButton("Discard"), QtWidgets.QPushButton("Send now"))
    return window


WINDOWS = {"editor": lambda: editor(keeps_its_width=False), "mailer": mailer}


def controls(window):
    """What a user must be able to see. A toolbar's overflow arrow is not among it."""
    widgets = window.findChildren(QtWidgets.QWidget)
    return [
        one
        for one in widgets
        if isinstance(one, CONTROLS) and not one.objectName().startswith("qt_")
    ]


def is_whole(window):
    return all(one.visibleRegion().boundingRect() == one.rect() for one in controls(window))


def case(build, looks, rng):
    """A screenshot, and whether all is there. A narrow window may lose parts with no help."""
    look = {name: rng.choice(values) for name, values in looks.items()}
    size = rng.randint(380, 900), rng.randint(260, 420)
    window = shown(build, *size, style=rng.choice(STYLES), pixels=rng.randint(12, 15), **look)
    victim, chance = rng.choice(controls(window)), rng.random()
    if chance < 0.2:
        victim.hide()
        QtWidgets.QApplication.processEvents()
    elif chance < 0.35:
        victim.move(window.width() + 5, victim.y())
    return is_whole(window), pixels(window)


def pixels(window):
    return np.asarray(Image.open(io.BytesIO(photographed(window).png)).convert("RGB"))


def by_oracle(oracle, baselines):
    measured = oracle._baselines(baselines)
    return lambda output: oracle._nearest(measured, oracle._sample(output)).distance


def by_pixels(distance, baselines):
    """Both images in grey, with the output stretched to the size of the baselines."""

    def levels(image):
        grey = Image.fromarray(image).convert("L").resize(baselines[0].shape[1::-1])
        return np.asarray(grey, np.float32) / 255

    known = [levels(one) for one in baselines]
    return lambda output: min(map(functools.partial(distance, levels(output)), known))


def methods(baselines):
    """Each method's distance from an output to the nearest baseline."""
    names = "Color", "Sobel vertical", "Sobel horizontal", "Connected component"
    toolbar = [perception.Feature(name, rectangle=(0, 0, 380, 64)) for name in names]
    return {
        "parts": by_oracle(perception.same_parts(), baselines),
        "paper": by_oracle(perception.Oracle(*toolbar, *names), baselines),
        "pixel_difference": by_pixels(lambda a, b: np.abs(a - b).mean(), baselines),
        "ssim": by_pixels(lambda a, b: 1 - structural_similarity(a, b, data_range=1), baselines),
    }


def measure(calibration_cases, test_cases, seed):
    """Rows of method, window, threshold, false alarms, misses, whole cases and all cases."""
    QtCore.qInstallMessageHandler(lambda *_: None)  # the offscreen platform warns at each window
    looks = [{"style": style, "colour": one} for style in STYLES for one in (LIGHT, DARK)]
    rows = []
    for title, build in WINDOWS.items():
        baselines = [pixels(shown(build, **look)) for look in looks]
        rng = random.Random(f"screenshots {title} {seed}")
        known = [case(build, CALIBRATION, rng) for _ in range(calibration_cases)]
        fresh = [case(build, TEST, rng) for _ in range(test_cases)]
        whole = np.array([is_whole for is_whole, _ in fresh])
        for method, distance in methods(baselines).items():
            good = np.array([distance(image) for is_whole, image in known if is_whole])
            bad = np.array([distance(image) for is_whole, image in known if not is_whole])
            distances = np.array([distance(image) for _, image in fresh])
            limits = {method: threshold(good, bad)}
            if method == "parts":
                limits["parts_uncalibrated"] = perception.same_parts().precision
            for name, limit in limits.items():
                alarms, misses = whole & (distances > limit), ~whole & (distances <= limit)
                counts = int(alarms.sum()), int(misses.sum()), int(whole.sum()), len(whole)
                rows.append((name, title, limit, *counts))
    return rows
