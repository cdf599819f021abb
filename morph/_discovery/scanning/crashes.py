"""Tell an exception that is a slip in the code from one that refuses the input."""

from __future__ import annotations

import inspect
import re
import traceback

from morph._code.recipes import CONTAINERS, Call, Code
from morph._discovery.scanning.checks import Law
from morph._probe.domain import Domain, prose
from morph._probe.observing import origin_of
from morph._probe.recipes import walk
from morph._probe.subjects import Subject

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
    return is_global and error.name in code.co_names and code.co_filename.startswith(home)


def crash(
    subject: Subject, domain: Domain, call: Call, error: BaseException, home: str, refuses: bool
) -> Law | None:
    """Return a law against an exception that looks like a slip.

    `refuses` says that the subject has a `raise` of its own for bad input.
    """
    file, line, is_meant = origin_of(error)
    kind = type(error).__name__
    if is_meant or not file.startswith(home) or kind.lower() in prose(subject):
        return None
    if isinstance(error, TypeError) and not _MIXED_TYPES.search(str(error)):
        return None  # a built-in function refused the value
    if subject.is_method and isinstance(error, LookupError) and hasattr(subject.owner, "__len__"):
        return None  # this is how a container says that it lacks an item
    is_sure = isinstance(error, NameError) or is_misspelt(error, home)
    if is_sure:
        weight = 0.85
    elif type(error) in _SLIPS and _is_data_only(subject, domain, call):
        weight = 0.45 if isinstance(error, KeyError | ZeroDivisionError) else 0.6
    else:
        return None
    return Law(
        f"crash({kind})",
        f"It fails with an accidental {kind} on input of a kind that it accepts.",
        "expected = actual = None\n<call>",
        weight,
        usual=0 if refuses or is_sure else 0.7,
        must_return=True,
        may_refuse=not is_sure,
        family=f"crash at {file}:{line}",
    )


def _is_data_only(subject: Subject, domain: Domain, call: Call) -> bool:
    """Return whether a call differs from the examples only in flags and one text or number.

    A wrong index, key, format or callback is the caller's fault.
    """
    names = " ".join(map(subject.name_of, call.arguments))
    if re.search("seq|iter|coll|items|list|index", names):
        return False
    if any(type(one) in (*CONTAINERS, Code) for one in walk(call)):
        return False
    others = [slot for slot, term in call.arguments.items() if slot != 0 and type(term) is not bool]
    return not others if subject.is_method else domain.is_as_in_examples(call, others)
