"""A widget to step through violations, edit them and run them again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from morph._base.errors import UsageError, require
from morph._code.values import Literal, proven_literal
from morph._core.results import Report, Trial, Verdict
from morph._report import html, markup, regression
from morph._report.markup import tag
from morph._values.copying import copied
from morph._values.describe import describe, harmless, name_of, shortened

_MOST_CODE = 2000  # characters in a field
_COPY = (
    "navigator.clipboard.writeText(this.nextSibling.textContent).then(()=>this.innerText='Copied')"
)


def explore(result: Report | Verdict | Trial, subject: Any, names: Mapping[str, Any]) -> Any:
    if subject is not None and not callable(subject):
        raise UsageError(f"explore() takes a function to run trials on, not {describe(subject)}.")
    widgets = require("ipywidgets", extra="notebook")
    stops = list(_stops(result))
    if not stops:
        raise UsageError(f"there is no trial to explore.\n{result!r}")
    box = _Explorer(widgets, stops, subject, names).box
    # A saved notebook has no live widget, and would hold the repr of every page in this one.
    bundle = {**box._repr_mimebundle_(), "text/plain": "(run this cell for the explorer)"}
    box._repr_mimebundle_ = lambda **_: bundle
    # A widget dies with its kernel, so the report is an output of its own.
    text = markup.details("the report as text", markup.block(repr(result)))
    report = {"text/html": str(tag("div", text, class_=markup.NO_FORMULAS))}
    display = require("IPython.display", extra="notebook").display
    box._ipython_display_ = lambda: display(bundle, report, raw=True)
    return box


def _stops(result: Report | Verdict | Trial) -> Iterator[tuple[str, Trial]]:
    """Each trial worth a look, with its label: failures first."""
    if isinstance(result, Trial):
        yield f"{result.relation}: {result.status}", result
        return
    verdicts = {result.relation: result} if isinstance(result, Verdict) else result
    for name, verdict in verdicts.items():
        if verdict.witness is not None:
            yield f"{name}: {verdict.witness.status}, shrunk", verdict.witness
        others = verdict.survey.violations if verdict.survey is not None else []
        for number, trial in enumerate(others, start=1):
            if trial is not verdict.witness:
                yield f"{name}: {trial.status}, sample {number}", trial
    for name, verdict in verdicts.items():
        if verdict.witness is None and verdict.example is not None:
            yield f"{name}: a trial that held", verdict.example


class _Field:
    """A value as an expression to edit. In it, the value's own name means its first state."""

    def __init__(self, widgets: Any, name: str, value: Any) -> None:
        self.name, self._value = name, value
        self._literal = proven_literal(value, _MOST_CODE) or Literal(name)
        self.box = _text_box(widgets, name, self._literal.code)

    @property
    def is_edited(self) -> bool:
        return bool(self.box.value.strip() != self._literal.code)

    def read(self, names: Mapping[str, Any]) -> Any:
        if not self.box.value.strip():
            raise UsageError(f"{self.name} is empty. Type a value, or press Reset.")
        scope = {**names, **self._literal.names, self.name: copied(self._value)}
        return _evaluated(self.name, self.box.value, scope)


def _text_box(widgets: Any, label: str, text: str, hint: str = "") -> Any:
    return widgets.Text(
        text,
        description=harmless(label),
        placeholder=harmless(hint),
        continuous_update=False,
        layout={"width": "98%"},
        style={"description_width": "initial"},
    )


def _evaluated(label: str, code: str, scope: dict[str, Any]) -> Any:
    """What the user typed, run in their own kernel as a cell would be."""
    try:
        return eval(code.strip(), scope)
    except (Exception, SystemExit) as error:
        raise UsageError(f"{label}: {type(error).__name__}: {error}") from None


class _Explorer:
    def __init__(
        self,
        widgets: Any,
        stops: list[tuple[str, Trial]],
        subject: Callable[..., Any] | None,
        names: Mapping[str, Any],
    ) -> None:
        self._widgets, self._subject, self._names = widgets, subject, names
        self._trials = [trial for _, trial in stops]
        self._inputs: list[_Field] = []
        self._parameters: list[_Field] = []
        labels = [(harmless(shortened(label, 100)), at) for at, (label, _) in enumerate(stops)]
        self._choice = widgets.Dropdown(options=labels, layout={"width": "28em"})
        self._choice.observe(lambda _: self._open(), "value")
        self._previous = self._button("Previous", lambda: self._step(-1))
        self._next = self._button("Next", lambda: self._step(+1))
        self._other = _text_box(widgets, "subject", "")
        self._other.observe(lambda _: self._run(), "value")
        self._fields = widgets.VBox()
        buttons = [self._button("Run again", self._run), self._button("Reset", self._reset)]
        self._controls = widgets.VBox([self._fields, self._other, widgets.HBox(buttons)])
        self._problem, self._view, self._test = widgets.HTML(), widgets.HTML(), widgets.HTML()
        top = widgets.HBox([self._previous, self._choice, self._next])
        self.box = widgets.VBox([top, self._controls, self._problem, self._view, self._test])
        self._open()

    @property
    def _trial(self) -> Trial:
        return self._trials[int(self._choice.value)]

    def _button(self, label: str, action: Callable[[], None]) -> Any:
        button = self._widgets.Button(description=label, layout={"width": "auto"})
        button.on_click(lambda _: action())
        return button

    def _step(self, distance: int) -> None:
        self._choice.value = min(max(self._choice.value + distance, 0), len(self._trials) - 1)

    def _reset(self) -> None:
        self._other.value = ""
        self._open()

    def _open(self) -> None:
        trial = self._trial
        self._previous.disabled = self._choice.value == 0
        self._next.disabled = self._choice.value == len(self._trials) - 1
        if trial._rerun is None:  # from a saved report: there is nothing to run
            self._controls.layout.display = "none"
            self._show(trial)
            return
        old = self._fields.children
        self._inputs, self._parameters = (
            [_Field(self._widgets, name, value) for name, value in values.items()]
            for values in (trial.runs[0].inputs, trial.parameters)
        )
        self._fields.children = [field.box for field in (*self._inputs, *self._parameters)]
        for box in old:
            box.close()
        for box in self._fields.children:
            box.observe(lambda _: self._run(), "value")
        function = self._subject or trial._rerun.subject.function  # type: ignore[attr-defined]
        self._other.placeholder = harmless(f"{name_of(function)}, or type a mended function")
        if self._subject is not None or self._other.value.strip():
            self._run()
        else:
            self._show(trial)

    def _run(self) -> None:
        self._view.value = self._test.value = ""  # an old verdict would pass for the new one
        self._problem.value = markup.root(tag("progress"), " Running...")
        try:
            inputs, parameters = (
                {field.name: field.read(self._names) for field in fields if field.is_edited}
                for fields in (self._inputs, self._parameters)
            )
            subject, remark = self._chosen_subject()
            self._show(self._trial.replay(subject, inputs=inputs, parameters=parameters))
            self._view.value += markup.root(markup.note(remark))
        except (Exception, KeyboardInterrupt) as error:  # ipywidgets would only log it
            text = str(error) if isinstance(error, UsageError) else describe(error)
            style = "border-left:3px solid #9a6700;padding:2px 8px;"
            self._problem.value = markup.root(tag("div", f"Not run. {text}", style=style))

    def _chosen_subject(self) -> tuple[Any, str]:
        """Return what to run the trial on, or `None` for its own subject, and say which it is."""
        if typed := self._other.value.strip():
            return _evaluated("subject", typed, dict(self._names)), f"Ran {typed}."
        first = self._subject or self._trial._rerun.subject.function  # type: ignore[union-attr]
        if (newer := regression.latest(first, self._names)) is not first:
            return newer, f"Ran the newer definition of {name_of(first)}."
        return self._subject, f"Ran {name_of(first)} as first given. Type another as the subject."

    def _show(self, trial: Trial) -> None:
        self._problem.value = ""
        self._view.value = html.as_html(trial)
        if trial._rerun is not None:
            code = markup.block(regression.as_test(trial, self._names))
            copy = tag("button", "Copy", onclick=_COPY, class_="jupyter-button")
            self._test.value = markup.root(markup.details("regression test", copy, code))
