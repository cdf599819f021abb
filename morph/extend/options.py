"""Check the options that users give, with errors that name the mend."""

from morph._base.options import fraction, function, refusal, seconds, whole_number
from morph._core.comparators import checked_comparator as comparator

__all__ = ["comparator", "fraction", "function", "refusal", "seconds", "whole_number"]
