"""The real Django admin under the web driver: a server, a login, and a database to reset."""

import contextlib
import os
import secrets
import sqlite3
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path

import pytest

import morph
from morph import extend, gui

__all__ = ["admin"]

SHOP = Path(__file__).with_name("django_shop.py")
PRODUCTS = ["Tea", "Milk", "Rice"]
SAVE = "Save and continue editing"


def entries(state):
    """Return what a form holds. Django trims text, and writes a number in its own way."""
    found = {}
    for name, widget in state.widgets():
        if widget.get("class") in ("field", "check box"):
            found[name] = widget.get("checked", widget["text"].strip())
            with contextlib.suppress(ValueError):
                found[name] = float(found[name])
    return found


RELATIONS = [
    gui.effect(SAVE, expect=lambda before, after, event: entries(after) == entries(before)),
    gui.cancel_changes_nothing(PRODUCTS),
    gui.cancel_changes_nothing("Delete", cancel="No, take me back").but(name="not deleting"),
    gui.reload_keeps(SAVE),
    gui.back_returns([*PRODUCTS, "Add product"]),
    gui.filter_narrows(["Yes", "No"], of="result_list"),
]


@contextlib.contextmanager
def serving(password, *fault):
    """Start the shop on a free port, and yield that and the folder of its database."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [sys.executable, SHOP, folder, *fault],
            cwd=folder,
            env={**os.environ, "HOME": folder, "SHOP_PASSWORD": password},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as server,
    ):
        try:
            port = int(server.stdout.readline())
            Path(folder, "fresh").write_bytes(Path(folder, "db").read_bytes())
            yield port, folder
        finally:
            server.kill()


def admin(*fault, **options) -> gui.App:
    """Return the shop, perhaps with a fault, on a server that lasts as long as the application."""
    password = secrets.token_hex(8)
    server = contextlib.ExitStack()
    port, folder = server.enter_context(serving(password, *fault))
    app = gui.web(
        f"http://127.0.0.1:{port}/admin/shop/product/",
        name="the shop",
        within="#content",
        start=[gui.type("Username", "qa"), gui.type("Password", password), gui.click("Log in")],
        reset=lambda: reset(folder),
        allow="Save*",
        **{"max_steps": 8, **options},
    )
    weakref.finalize(app, server.close)
    return app


def reset(folder):
    """Put the products back. The sessions stay, and so does the login."""
    with contextlib.closing(sqlite3.connect(Path(folder, "db"))) as database:
        database.execute("ATTACH ? AS fresh", [str(Path(folder, "fresh"))])
        for table in ("shop_product", "django_admin_log", "sqlite_sequence"):
            database.execute(f"DELETE FROM main.{table}")
            database.execute(f"INSERT INTO main.{table} SELECT * FROM fresh.{table}")
        database.commit()


# So a kept test calls `admin`, and names no port or password of a server that is gone.
extend.record_calls(__name__)

pytestmark = pytest.mark.needs("chromium")


# `benchmarks/gui.py --admin` finds the faults with generated sequences, which takes minutes.
def check(*fault):
    script = [gui.click("Tea"), gui.type("Note", "green"), gui.click(SAVE)]
    with contextlib.closing(admin(*fault)) as app:
        engine = morph.Engine(max_examples=1, shrink_calls=0)
        return engine.check(app, RELATIONS[0], script=morph.each([script]))


# tests/report/test_kept_examples.py sees `check("lost field")` fail.
def test_saving_keeps_what_was_typed():
    check().raise_if_failed()
