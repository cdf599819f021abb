"""The conformance application in Tkinter, with classic or themed widgets."""

import tkinter as tk
from tkinter import messagebox, ttk

COLOURS = "red", "green", "blue"
count = 0


class Sample:
    def __init__(self, root, kit=tk):
        self.kit = kit
        root.title("Sample")
        self.name = kit.Entry(root, name="name")
        self.name.bind("<Return>", lambda event: self.add())
        self.entries = tk.Listbox(root, name="entries", height=4)
        self.add_button = kit.Button(root, text="Add", command=self.add)
        self.locked = tk.BooleanVar(root)
        kit.Checkbutton(root, text="Lock", variable=self.locked, command=self.lock)
        tk.Text(root, name="notes", width=30, height=3)
        table = ttk.Treeview(root, columns=["a", "b"], show="headings", height=2)
        table.insert("", "end", values=["corner", "edge"])
        self.drop_down(root)
        self.colour, self.answer, self.counted = (
            kit.Label(root, text=text) for text in ("colour is red", "no answer", "count: 0")
        )
        for text in ("Ask", "Panel", "Count", "Fail", "Hang"):
            kit.Button(root, text=text, command=getattr(self, text.lower()))
        for text in ("Quit", "Save", "Print"):
            kit.Button(root, text=text, command=root.destroy)
        for widget in root.winfo_children():
            widget.pack()

        bar, edit = tk.Menu(root), tk.Menu(root)
        edit.add_command(label="Clear", command=lambda: self.entries.delete(0, "end"))
        bar.add_cascade(label="Edit", menu=edit)
        root["menu"] = bar
        self.window = tk.Toplevel(root)
        self.window.title("Panel")
        self.window.protocol("WM_DELETE_WINDOW", self.window.withdraw)
        self.window.withdraw()
        kit.Label(self.window, text="in the panel").pack()

    def drop_down(self, root):
        self.choice = tk.StringVar(root, "red")
        if self.kit is tk:
            box = tk.Menubutton(root, name="colour", textvariable=self.choice)
            box["menu"] = menu = tk.Menu(box)
            for colour in COLOURS:
                menu.add_radiobutton(label=colour, variable=self.choice, command=self.chosen)
        else:
            box = ttk.Combobox(root, name="colour", values=COLOURS, textvariable=self.choice)
            box.state(["readonly"])
            box.bind("<<ComboboxSelected>>", lambda event: self.chosen())

    def chosen(self):
        self.colour["text"] = f"colour is {self.choice.get()}"

    def add(self):
        if not self.locked.get():
            self.entries.insert("end", self.name.get())

    def lock(self):
        self.add_button["state"] = "disabled" if self.locked.get() else "normal"

    def ask(self):
        self.answer["text"] = f"answer: {messagebox.askquestion('Question', 'Really?')}"

    def panel(self):
        self.window.deiconify()

    def count(self):
        global count
        count += 1
        self.counted["text"] = f"count: {count}"

    def fail(self):
        raise ValueError("seeded failure")

    def hang(self):
        while True:
            pass
