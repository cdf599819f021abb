"""Tell an exception that is a slip in the code from one that refuses the input."""

from __future__ import annotations

import inspect
import re
import traceback
from dataclasses import dataclass

from morph._code.recipes import CONTAINERS, Call, Code, Slot
from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.state import LawState
from morph._probe.domain import Domain, prose
from morph._probe.observing import origin_of
from morph._probe.recipes import evaluated, walk
from morph._probe.subjects import Package, Subject

_MIXED_TYPES = re.compile(
    "NoneType|operand|concatenate|not supported between|bytes-like|argument\\(s\\)|keyword"
)
_SLIPS = (IndexError, AttributeError, TypeError, KeyError, ZeroDivisionError, RecursionError)


def is_misspelt(error: BaseException | None, home: str) -> bool:
    """Return whether the package uses a name that does not exist, which no input can excuse."""
    if not isinstance(error, NameError | AttributeError) or error.__traceback__ is None:
        return False
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    code = frame.f_code
    is_global = isinstance(error, NameError) or inspect.ismodule(error.obj)
    is_gone = isinstance(error, AttributeError) and _is_gone(error.obj, error.name)
    is_wrong = is_global or is_gone
    return is_wrong and error.name in code.co_names and code.co_filename.startswith(home)


def _is_gone(value: object, name: str | None) -> bool:
    """Return whether only Python 2 gave a value this method."""
    methods = "has_key iteritems iterkeys itervalues viewitems viewkeys viewvalues"
    return isinstance(value, dict) and name in methods.split()


def _slots_of_data(call: Call) -> list[Slot]:
    return [slot for slot, part in call.arguments.items() if type(part) is not bool]


@dataclass(frozen=True)
class Crashes:
    """Judges the exceptions of one subject."""

    subject: Subject
    package: Package
    domain: Domain
    state: LawState

    def law(self, call: Call, error: BaseException) -> Law | None:
        """Return a law against an exception that looks like a slip."""
        subject, home = self.subject, self.package.home
        file, line, is_meant = origin_of(error)
        kind = type(error).__name__
        if is_meant or not file.startswith(home) or kind.lower() in prose(subject):
            return None
        if isinstance(error, TypeError) and not _MIXED_TYPES.search(str(error)):
            return None  # a built-in function refused the value
        if isinstance(error, IndexError) and str(error).startswith("Replacement index"):
            return None  # `str.format` refused the value
        if isinstance(error, LookupError) and self._looks_up():
            return None
        sentence = f"It fails with an accidental {kind} on input of a kind that it accepts."
        is_sure = isinstance(error, NameError) or is_misspelt(error, home)
        if is_sure:
            weight = 0.85
        elif not self._is_data_only(call):
            return None
        elif isinstance(error, TypeError) and len(_slots_of_data(call)) > 1:
            return None  # the types of two arguments may not go together
        elif isinstance(error, IndexError) and int in map(type, [*call.arguments.values()][1:]):
            return None  # the number may be a place in the data
        elif type(error) in _SLIPS:
            weight = 0.45 if isinstance(error, KeyError | ZeroDivisionError) else 0.6
        elif isinstance(error, ValueError) and self._promises_own_errors(call):
            sentence = f"It refuses bad input with an error of its own, but lets a {kind} escape."
            weight = 0.55
        else:
            return None
        return Law(
            f"crash({kind})",
            sentence,
            "expected = actual = None\n<call>",
            weight,
            usual=0 if self.state.refuses or is_sure else 0.7,
            must_return=True,
            may_refuse=not is_sure,
            family=f"crash at {file}:{line}",
        )

    def _looks_up(self) -> bool:
        """Return whether it is a container's method, which may say that it lacks an item."""
        owner = self.subject.owner
        return self.subject.is_method and any(
            hasattr(owner, name) for name in ("__len__", "__getitem__")
        )

    def _promises_own_errors(self, call: Call) -> bool:
        """Return whether callers have reason to catch the package's own exceptions and no other."""
        if len(_slots_of_data(call)) > 1 + self.subject.is_method:  # they may not go together
            return False
        for kind in map(evaluated, self.state.refusals):
            is_promised = kind.__name__ in self.subject.doc or not issubclass(kind, ValueError)
            if not (self.package.defines(kind) and is_promised):
                return False
        return self.state.refuses and bool(self.state.refusals)

    def _is_data_only(self, call: Call) -> bool:
        """Return whether a call differs from the examples only in flags and one text or number.

        A wrong index, key, format or callback is the caller's fault.
        """
        names = " ".join(map(self.subject.name_of, call.arguments))
        if re.search("seq|iter|coll|items|list|index", names):
            return False
        if any(type(part) in (*CONTAINERS, Code) for part in walk(call)):
            return False
        slots = _slots_of_data(call)
        data = 0
        if self.subject.is_method and type(call.arguments.get(1)) in (str, bytes):
            data = 1
        elif self.subject.is_method:
            return slots == [0]
        return self.domain.is_as_in_examples(call, [slot for slot in slots if slot != data])
