"""Test classes by what can be observed of their objects, with or without a specification."""

from morph.extend import record_calls as _record_calls
from morph.objects._criteria import satisfies
from morph.objects._interface import Interface
from morph.objects._laws import distinct
from morph.objects._notation import Sort, apply
from morph.objects._relations import survives
from morph.objects._specification import Specification

__all__ = [
    "Interface",
    "Sort",
    "Specification",
    "apply",
    "distinct",
    "satisfies",
    "survives",
]

_record_calls(__name__)
