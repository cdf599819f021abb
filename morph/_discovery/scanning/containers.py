"""What the methods of a container owe: to do as those of a list, a dict or a set do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set

from morph._code.recipes import Call
from morph._discovery.scanning.checks import Law
from morph._probe.recipes import evaluated
from morph._probe.subjects import Subject

# None of these adds items, since a container may be bounded, sorted or free of duplicates.
_MODELS = (
    (Sequence, "list", "pop remove reverse index count clear __delitem__"),
    (Mapping, "dict", "pop get clear __delitem__"),
    (Set, "set", "remove discard clear difference_update intersection_update"),
)
_ANSWERING = ("pop", "index", "count", "get")


def container_laws(subject: Subject, call: Call, result: object) -> Iterator[Law]:
    """Yield the laws that a call of a method can put to the test, if its object has items."""
    name = subject.short_name
    if not any(name in names.split() for _, _, names in _MODELS) and name != "__setitem__":
        return
    if not (container := evaluated(call.arguments[0])):
        return
    if type(result) is type(container) and name not in _ANSWERING:  # a persistent container
        return
    for kind, model, names in _MODELS:
        if isinstance(container, kind) and name in names.split():
            yield from _as_model(subject, model)
            break
    is_setting = name == "__setitem__" and isinstance(container, Mapping)
    if is_setting and evaluated(call.arguments[1]) in container:
        yield Law(
            "overwrite",
            "Setting a key that is present differs from deleting it and then setting it.",
            "a = <A>\nb = <A>\ndel b[<B>]\n<call:a>\n<call:b>\n"
            "expected = b.get(<B>)\nactual = a.get(<B>)",
            0.7,
            (0, 1),
            usual=0.3,
        )


def _as_model(subject: Subject, model: str) -> Iterator[Law]:
    name, start = subject.short_name, f"x = <A>\nplain = {model}(x)\n"
    forms = {"leaves other items": f"<call:plain>\n<call:x>\nexpected = plain\nactual = {model}(x)"}
    if name in _ANSWERING:
        forms["gives another result"] = "expected = <call:plain>\nactual = <call:x>"
    for what, code in forms.items():
        sentence = f"`{name}` usually does as on a plain {model}, but here it {what}."
        yield Law(f"as_{model}", sentence, start + code, 0.7, (0,), usual=0.5)
