import os
import threading
import time
import tkinter as tk
from functools import partial
from tkinter import filedialog, messagebox, simpledialog, ttk

import pytest

import morph
from morph import gui, relations
from morph.gui import Event
from tests.gui.tk_sample import Sample

pytestmark = pytest.mark.needs("Xvfb", "xvfb")


def label(parent, text=""):
    """Adds a label named "out", and returns a function that sets its text."""
    widget = tk.Label(parent, name="out", text=text)
    widget.pack()
    return lambda value: widget.configure(text=str(value))


def button(parent, text, command):
    tk.Button(parent, text=text, command=command).pack()


def outputs(factory, *events):
    trace = gui.tk(factory)(events)
    assert trace.blocked is None
    return [state["out"]["text"] for state in trace.states]


def counter(parent):
    say = label(parent, "ready")
    button(parent, "Go", lambda: say("done"))
    return parent


class AsRoot(tk.Tk):
    def __init__(self):
        super().__init__()
        counter(self)


class AsUnpackedFrame(ttk.Frame):
    def __init__(self, master=None):
        super().__init__(master)
        master.title("given a root")
        counter(self)


class AsObject:
    def __init__(self):
        self.window = counter(tk.Tk())


def as_toplevel():
    root = tk.Tk()
    root.withdraw()
    return counter(tk.Toplevel(root))


def as_toplevel_beside_an_empty_root():
    return counter(tk.Toplevel())


def as_withdrawn_root():
    root = counter(tk.Tk())
    root.withdraw()
    return root


def as_main():
    counter(tk.Tk()).mainloop()


@pytest.mark.parametrize(
    "factory",
    [
        AsRoot,
        AsUnpackedFrame,
        AsObject,
        as_toplevel,
        as_toplevel_beside_an_empty_root,
        as_withdrawn_root,
        as_main,
        counter,
    ],
)
def test_any_shape_of_factory_starts(factory):
    assert outputs(factory, gui.click("main/Go")) == ["ready", "done"]


def test_a_factory_that_cannot_work_is_refused():
    with pytest.raises(morph.UsageError, match="needs root, settings"):
        gui.tk(lambda root, settings: None)
    with pytest.raises(morph.UsageError, match="made no Tk root"):
        gui.tk(lambda: 3)([])


def test_without_a_display_or_xvfb_the_error_names_the_package(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(morph.UsageError, match="package xvfb"):
        gui.tk(counter)([])


@pytest.mark.parametrize("kit", [tk, ttk], ids=["classic", "themed"])
def test_conformance(kit):
    gui.conformance(gui.tk(partial(Sample, kit=kit))).raise_if_failed()


def test_every_printable_character_is_typed_as_it_is():
    text = "".join(map(chr, range(32, 127))) + "é中"
    last = gui.tk(Sample)([gui.type("name", text), gui.type("notes", f"{text}\n")]).states[-1]
    assert (last["name"]["text"], last["notes"]["text"]) == (text, f"{text}\n")


def test_text_that_tcl_could_take_for_a_list_is_read_as_text():
    items = ("a b", "{", "$x [exit]", "", "007")

    def build(root):
        tk.Listbox(root, name="box", listvariable=tk.Variable(root, items, "kept")).pack()
        root.tk.call("set", "kept", items)
        tree = ttk.Treeview(root, columns=["only"], show="headings")
        tree.pack()
        for item in items:
            tree.insert("", "end", values=(item,))

    state = gui.tk(build)([]).states[0]
    assert state["box"]["items"] == items
    assert state["table"]["items"] == tuple((item,) for item in items)


def test_nested_dialogs_are_driven_and_hide_what_is_behind_them():
    def build(root):
        say = label(root)
        button(root, "Ask", lambda: say(simpledialog.askinteger("Age", "How old?")))

    events = [gui.click("Ask"), gui.type("Age/entry", "x"), gui.click("Age/OK")]
    events += [gui.click("Illegal value/ok"), gui.key("entry", "Backspace")]
    trace = gui.tk(build)([*events, gui.type("entry", "7"), gui.key("entry", "Enter")])
    assert {event.window for event in trace.offered[1]} == {"Age"}
    assert {event.window for event in trace.offered[3]} == {"Illegal value"}
    assert (trace.states[-1]["out"]["text"], trace.states[-1].active) == ("7", "main")


def test_a_dialog_before_the_main_window_and_a_second_root():
    def build():
        first = tk.Tk()
        button(first, "Log in", first.destroy)
        first.mainloop()
        return counter(tk.Tk())

    trace = gui.tk(build)([gui.click("Log in"), gui.click("Go")])
    assert trace.states[-1]["main/out"]["text"] == "done"


def test_a_file_dialog_can_only_be_cancelled():
    def build(root):
        say = label(root)
        button(root, "Open", lambda: say(bool(filedialog.askopenfilename(title="Pick"))))

    trace = gui.tk(build)([gui.click("Open"), gui.click("Cancel")])
    assert set(trace.offered[1]) == {gui.click("Pick/cancel"), gui.close("Pick")}
    assert trace.states[-1]["out"]["text"] == "False"


def test_a_page_under_another_is_neither_visible_nor_legal():
    def build(root):
        pages = [tk.Frame(root), tk.Frame(root)]
        for page, text, other in zip(pages, ["Next", "Back"], pages[::-1], strict=True):
            page.grid(row=0, column=0, sticky="nsew")
            button(page, text, other.tkraise)
        pages[0].tkraise()

    trace = gui.tk(build)([gui.click("Next")])
    assert trace.offered == ((gui.click("main/Next"),), (gui.click("main/Back"),))


def test_short_timers_belong_to_their_event_and_long_ones_to_waiting():
    def build(root):
        say = label(root)

        def go():
            root.after(200, say, "soon")
            root.after(3000, say, "late")
            root.after_cancel(root.after(300, say, "cancelled"))

        button(root, "Go", go)
        button(root, "Nothing", None)

    events = gui.click("Go"), *[gui.click("Nothing")] * 10, gui.wait()
    assert outputs(build, *events) == ["", *["soon"] * 11, "late"]


def test_no_state_is_read_in_the_middle_of_a_callback():
    def build(root):
        say, flag = label(root), tk.BooleanVar(root)

        def work():
            say("working")
            root.after(100, flag.set, True)
            while not flag.get():
                root.update()
            root.after(100, flag.set, False)
            root.wait_variable(flag)
            say("done")

        button(root, "Go", work)

    assert outputs(build, gui.click("Go")) == ["", "done"]


def test_a_dialog_that_spins_on_update_is_no_hang():
    def build(root):
        say = label(root)

        def tick():
            root.after(100, tick)

        def ask():
            window = tk.Toplevel(root)
            button(window, "Done", window.destroy)
            while window.winfo_exists():
                root.update()
            say("closed")

        tick()
        button(root, "Ask", ask)

    assert outputs(build, gui.click("Ask"), gui.click("Done")) == ["", "", "closed"]


def test_a_background_thread_is_waited_for():
    def build(root):
        say = label(root)

        def work():
            time.sleep(0.05)
            root.after(0, say, "done")

        button(root, "Go", lambda: threading.Thread(target=work).start())

    assert outputs(build, gui.click("Go")) == ["", "done"]


def test_menus_are_refreshed_and_context_menus_are_windows():
    def build(root):
        say, bar, popup = label(root, "-"), tk.Menu(root), tk.Menu(root)
        edit = tk.Menu(bar)
        edit.add_command(label="Reset", command=lambda: say("-"))
        is_fresh = lambda: root.children["out"]["text"] == "-"  # noqa: E731
        edit["postcommand"] = lambda: edit.entryconfigure(
            "Reset", state="disabled" if is_fresh() else "normal"
        )
        bar.add_cascade(label="Edit", menu=edit)
        root["menu"] = bar
        popup.add_command(label="Mark", command=lambda: say("marked"))
        root.children["out"].bind("<3>", lambda event: popup.post(event.x_root, event.y_root))

    trace = gui.tk(build)([Event("click", "out", "right"), gui.menu("Mark"), gui.menu("Reset")])
    assert [state["out"]["text"] for state in trace.states] == ["-", "-", "marked", "-"]
    assert gui.menu("main/Edit > Reset") not in trace.offered[0]
    assert {event.window for event in trace.offered[1]} == {"context menu"}


def gallery(root):
    say = label(root)
    tree = ttk.Treeview(root, name="tree", columns=["size"], height=3)
    tree.heading("size", text="Size", command=lambda: say("sorted"))
    tree.insert(tree.insert("", "end", text="folder"), "end", text="file", values=[3])
    tree.bind("<<TreeviewSelect>>", lambda _: say(tree.item(tree.selection()[0], "text")))
    tree.bind("<Double-1>", lambda _: say("opened"))
    tabs = ttk.Notebook(root, name="tabs")
    for text in ("One", "Two"):
        tabs.add(tk.Label(tabs, text=text), text=text)
    canvas = tk.Canvas(root, name="board", width=50, height=50)
    canvas.tag_bind(canvas.create_oval(10, 10, 30, 30, fill="red"), "<1>", lambda _: say("hit"))
    root.choice = choice = tk.StringVar(root, "a")
    for widget in (
        tree,
        tabs,
        canvas,
        tk.Scale(root, name="classic", to=10, command=say),
        ttk.Scale(root, name="themed", to=10, command=say),
        tk.Spinbox(root, name="spin", from_=0, to=5, command=lambda: say("spun")),
        ttk.Spinbox(root, name="tspin", from_=0, to=5, command=lambda: say("tspun")),
        ttk.Radiobutton(root, text="B", variable=choice, value="b", command=lambda: say("b")),
        tk.OptionMenu(root, choice, "a", "c", command=say),
        ttk.Progressbar(root, value=3),
    ):
        widget.pack()
    root.bind("<Control-k>", lambda _: say("shortcut"))
    root.bind("<Control-m>", lambda _: messagebox.showinfo("Note", "hello"))


def test_each_kind_of_widget_reaches_its_callback():
    expected = {
        Event("toggle", "tree", 0): "",
        gui.select("tree", "file"): "file",
        gui.double_click("tree"): "opened",
        Event("click", "tree", "Size"): "sorted",
        gui.click("board"): "hit",
        gui.select("classic", 5): "5",
        gui.select("themed", 10): "10.0",
        gui.key("spin", "Up"): "spun",
        gui.key("tspin", "Up"): "tspun",
        gui.click("B"): "b",
        gui.select("drop-down", "c"): "c",
        gui.key("main", "Ctrl+K"): "shortcut",
        gui.select("tabs", "Two"): "shortcut",
    }
    assert outputs(gallery, *expected)[1:] == list(expected.values())


def test_generated_runs_repeat():
    app = gui.tk(gallery, max_steps=30)
    engine = morph.Engine(max_examples=6)
    engine.check(app, relations.matches(gui.tk(gallery))).raise_if_failed()


def test_an_error_is_a_crash_even_if_the_application_would_swallow_it():
    def build(root):
        root.report_callback_exception = lambda *_: None
        button(root, "Go", lambda: root.after(10, lambda: 1 / 0))

    with pytest.raises(gui.Crash, match="division by zero"):
        gui.tk(build)([gui.click("Go")])


def test_a_timer_that_outlives_its_widget_is_no_crash():
    def build(root):
        label(root, "here")
        doomed = tk.Frame(root)
        doomed.after(100, print)
        doomed.destroy()

    assert outputs(build) == ["here"]


def test_a_screenshot_shows_the_dialog_beside_its_window():
    from io import BytesIO

    from PIL import Image

    shots = gui.tk(Sample)([gui.click("Ask")], screenshots=[0, 1]).screenshots
    alone, both = (Image.open(BytesIO(shots[at])) for at in (0, 1))
    assert both.width > alone.width + 100
    assert len(alone.getcolors(10**6)) > 10


def test_the_callers_environment_is_untouched():
    before = dict(os.environ)
    gui.tk(counter)([])
    assert dict(os.environ) == before
