"""Test classes by what can be observed of their objects, with or without a specification."""

from morph.objects._interface import Interface
from morph.objects._laws import distinct, equivalent
from morph.objects._relations import matches, survives

__all__ = ["Interface", "distinct", "equivalent", "matches", "survives"]
