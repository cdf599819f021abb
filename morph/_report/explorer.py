"""A widget to step through violations, edit them and run them again."""

from __future__ import annotations

import io
import itertools
import linecache
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any

import attrs

from morph._base.errors import UsageError, require
from morph._code.script import NO_CODE
from morph._code.values import Literal, proven_literal
from morph._core.case import Run
from morph._core.results import Report, Status, Trial, Verdict
from morph._core.subject import Subject
from morph._report import html, markup, regression
from morph._report.markup import tag
from morph._report.redefinition import Follower, identified, relations_in, renewed
from morph._values.copying import copied
from morph._values.describe import describe, harmless, name_of, shortened

_MOST_CODE = 2000  # characters in a field
_MOST_PRINTED = 5000
_TYPED = itertools.count(1)
_COPY = (
    "navigator.clipboard.writeText(this.nextSibling.textContent).then(()=>this.innerText='Copied')"
)
# The front end gives a widget this class when its kernel is gone, and no Python can run then.
_WITHOUT_KERNEL = """
.morph-explorer .morph-ended { display: none; }
.morph-explorer .jupyter-widgets-disconnected::before { display: none; }
.morph-explorer.jupyter-widgets-disconnected .morph-ended { display: block; }
.morph-explorer.jupyter-widgets-disconnected .morph-live { display: none; }
"""
# Without this, a wide table would widen all the text around it.
_FITTING = ".morph-explorer .widget-html-content { min-width: 0; }"
_ENDED = "This explorer ended with its kernel. Run the cells again for a new one."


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

    def __init__(
        self, widgets: Any, name: str, value: Any, source: int = 0, subject: object = None
    ) -> None:
        self.name, self._value = name, value
        self._literal = _expression(value, subject) or Literal(name)
        self._label = f"{name} of source {source + 1}" if source else name
        self.box = _text_box(widgets, self._label, self._literal.code)

    @property
    def is_edited(self) -> bool:
        return bool(self.box.value.strip() != self._literal.code)

    def read(self, names: Mapping[str, Any]) -> Any:
        if not self.box.value.strip():
            raise UsageError(f"{self._label} is empty. Type a value, or press Reset.")
        scope = {**names, **self._literal.names, self.name: copied(self._value)}
        return _evaluated(self._label, self.box.value, scope)


def _expression(value: object, subject: object) -> Literal | None:
    """Return code for a value. A `Subject` spells its inputs as its users write them."""
    if not isinstance(subject, Subject):
        return proven_literal(value, _MOST_CODE)
    names: dict[str, Any] = {"subject": subject}

    def write(part: object) -> str:
        if (written := proven_literal(part, _MOST_CODE)) is None:
            raise LookupError("no literal")
        names.update(written.names)
        return written.code

    try:
        return Literal(subject.spell(value, write, "subject"), names)
    except NO_CODE:
        return None


def _edits(fields: list[_Field], names: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: field.read(names) for field in fields if field.is_edited}


def _text_box(widgets: Any, label: str, text: str) -> Any:
    return widgets.Text(
        text,
        description=harmless(label),
        continuous_update=False,
        layout={"width": "98%"},
        style={"description_width": "initial"},
    )


def _evaluated(label: str, code: str, scope: dict[str, Any]) -> Any:
    """What the user typed, run in their own kernel as a cell would be."""
    code, file = code.strip(), f"<field {next(_TYPED)}>"
    if "lambda" in code:  # a kept test needs its source
        linecache.cache[file] = len(code), None, [code + "\n"], file
    try:
        return eval(compile(code, file, "eval"), scope)
    except (Exception, SystemExit) as error:
        raise UsageError(f"{label}: {type(error).__name__}: {error}") from None


def _warning(text: str) -> markup.Html:
    style = f"border-left:3px solid {markup.AMBER};padding:2px 8px;{markup.WRAP}"
    return markup.root(tag("div", text, style=style))


def _require_follow_up(trial: Trial, parameters: Mapping[str, Any]) -> None:
    """Refuse the given parameters if the relation could make nothing of them."""
    if len(trial.runs) > trial.sources or trial.status not in (Status.vacuous, Status.broken):
        return
    values = ", ".join(f"{name} = {describe(value, 80)}" for name, value in parameters.items())
    reason = trial.error if trial.comparison is None else trial.comparison.explanation
    raise UsageError(f"The relation cannot take {values} with this source: {reason}.")


class _Explorer:
    def __init__(
        self,
        widgets: Any,
        stops: list[tuple[str, Trial]],
        subject: Callable[..., Any] | None,
        names: Mapping[str, Any],
    ) -> None:
        self._widgets, self._names = widgets, names
        self._trials = [trial for _, trial in stops]
        self._shown = self._trials[0]
        self._sources: list[list[_Field]] = []
        self._parameters: list[_Field] = []
        labels = [(harmless(shortened(label, 100)), at) for at, (label, _) in enumerate(stops)]
        self._choice = widgets.Dropdown(options=labels, layout={"width": "28em", "min_width": "0"})
        self._choice.observe(lambda _: self._open(), "value")
        self._previous = self._button("Previous", lambda: self._step(-1))
        self._next = self._button("Next", lambda: self._step(+1))
        self._other = _text_box(widgets, "subject", "")
        self._other.observe(lambda _: self._run(), "value")
        self._fields = widgets.VBox()
        self._keep = self._button("Keep as a test", self._write_test)
        buttons = [self._button("Run again", self._run), self._button("Reset", self._reset)]
        row = widgets.HBox([*buttons, self._keep], layout={"flex_flow": "row wrap"})
        controls = widgets.VBox([self._fields, self._other, row])
        top = widgets.HBox([self._previous, self._choice, self._next])
        style = _WITHOUT_KERNEL + _FITTING + markup.NARROW_STYLE
        ended = widgets.HTML(tag("style", markup.Html(style)) + _warning(_ENDED))
        live = widgets.VBox([top, controls])
        self._problem, self._view, self._test = widgets.HTML(), widgets.HTML(), widgets.HTML()
        parts = [ended.add_class("morph-ended"), live.add_class("morph-live")]
        self.box = widgets.VBox([*parts, self._problem, self._test, self._view])
        self.box.add_class("morph-explorer")
        examiner: Any = self._trial._rerun
        if examiner is None:  # from a saved report: there is nothing to run
            controls.layout.display = "none"
            self._open()
            return
        self._checked = examiner.subject.function
        self._relations = relations_in(names)
        subject = self._checked if subject is None else subject
        self._follower = Follower(subject, names)
        self._other.placeholder = harmless(f"{name_of(subject)}, or type a mended function")
        self._open(is_first=True)

    @property
    def _trial(self) -> Trial:
        return self._trials[int(self._choice.value)]

    def _button(self, label: str, action: Callable[[], None]) -> Any:
        layout = {"width": "auto", "flex": "none"}
        button = self._widgets.Button(description=label, layout=layout)
        button.on_click(lambda _: action())
        return button

    def _step(self, distance: int) -> None:
        self._choice.value = min(max(self._choice.value + distance, 0), len(self._trials) - 1)

    def _reset(self) -> None:
        self._other.value = ""
        self._open()

    def _open(self, *, is_first: bool = False) -> None:
        """Go to the chosen trial. It runs again, since any code may have changed meanwhile."""
        trial = self._trial
        self._previous.disabled = self._choice.value == 0
        self._next.disabled = self._choice.value == len(self._trials) - 1
        if trial._rerun is None:
            self._show(trial, "")
            return
        old = self._fields.children
        self._sources = [
            [
                _Field(self._widgets, name, value, at, self._checked)
                for name, value in run.inputs.items()
            ]
            for at, run in enumerate(trial.runs[: trial.sources])
        ]
        self._parameters = [
            _Field(self._widgets, *pair) for pair in trial._parameters_used().items()
        ]
        fields = itertools.chain(*self._sources, self._parameters)
        self._fields.children = [field.box for field in fields]
        for box in old:
            box.close()
        for box in self._fields.children:
            box.observe(lambda _: self._run(), "value")
        if is_first and self._follower.now()[0] is self._checked:
            self._show(trial, f"This is what the check recorded of {identified(self._checked)}.")
        else:
            self._run()

    def _run(self) -> None:
        self._view.value = self._test.value = ""  # an old verdict would pass for the new one
        self._keep.disabled = True
        with self._busy("Not run."):
            inputs = [_edits(fields, self._names) for fields in self._sources]
            typed = _edits(self._parameters, self._names)
            is_edited = any(inputs) or bool(typed)
            subject, which = self._chosen_subject()
            remarks = [f"Ran {which}."]
            # After any edit, what the fields say must run, and not what was once drawn.
            drawn = self._trial._parameters_used() if is_edited else self._trial.parameters
            start = self._with_inputs(inputs, drawn, remarks)
            parameters = {**start.parameters, **typed} if is_edited else {}
            with redirect_stdout(io.StringIO()) as printed:  # or it would go to a hidden log
                other = None if subject is self._checked else subject
                trial = start.replay(other, parameters=parameters)
            if typed:
                _require_follow_up(trial, typed)
            if trial.status is not self._trial.status and not is_edited:
                remarks.append(f"The check recorded this trial as {self._trial.status}.")
            if self._has_newer_relation():
                remarks.append("The relation ran as it was checked. For the new one, check again.")
            self._show(trial, " ".join(remarks), printed.getvalue())

    def _with_inputs(
        self, edits: list[dict[str, Any]], drawn: Mapping[str, Any], remarks: list[str]
    ) -> Trial:
        """Return the sources to run, edited and of the newest classes. A remark says the latter."""

        def newest(values: Mapping[str, Any]) -> dict[str, Any]:
            new = {name: renewed(value, self._names) for name, value in values.items()}
            for name in values:
                remark = f"The objects in {name} are of their newer class."
                if new[name] is not values[name] and remark not in remarks:
                    remarks.append(remark)
            return new

        pairs = zip(self._trial.runs, edits, strict=False)
        runs = tuple(Run(run.but(**newest(run.inputs | edit))) for run, edit in pairs)
        return attrs.evolve(self._trial, runs=runs, parameters=newest(drawn))

    def _has_newer_relation(self) -> bool:
        return any(
            relation.name == self._trial.relation and relation not in self._relations
            for relation in relations_in(self._names)
        )

    @contextmanager
    def _busy(self, if_it_fails: str) -> Iterator[None]:
        """Show that work is under way, and then any exception, which ipywidgets would only log."""
        self._problem.value = markup.root(tag("progress"), " Running...")
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            text = str(error) if isinstance(error, UsageError) else describe(error)
            self._problem.value = _warning(f"{if_it_fails} {text}")
        else:
            self._problem.value = ""

    def _chosen_subject(self) -> tuple[Any, str]:
        """Return what to run the trial on, and a phrase that says which that is."""
        if typed := self._other.value.strip():
            return _evaluated("subject", typed, dict(self._names)), typed
        return self._follower.now()

    def _show(self, trial: Trial, remark: str, printed: str = "") -> None:
        self._shown = trial
        self._keep.disabled = trial.status is Status.vacuous  # its test could never pass
        notes = [markup.note(remark)]
        if printed:
            text = markup.block(shortened(printed.rstrip(), _MOST_PRINTED))
            notes.append(markup.details("what it printed", text, is_open=True))
        self._view.value = html.as_html(trial) + markup.root(*notes)

    def _write_test(self) -> None:
        with self._busy("No test was written."):
            code = regression.as_test(self._shown, self._names)
            if code.startswith(f"# {regression.WARNING}"):
                outcome = _warning("This test needs a look. Its first lines say why.")
            else:
                outcome = markup.note("In a fresh process, this test ended as the trial did.")
            text = tag("div", markup.block(code), style="max-height:32em;overflow-y:auto;")
            copy = tag("button", "Copy", onclick=_COPY, class_="jupyter-button")
            self._test.value = markup.root(outcome, copy, text)
