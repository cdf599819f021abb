"""Check the options that users give, with errors that name the mend."""

from morph._core.comparators import checked_comparator as comparator
from morph._core.options import fraction, function, refusal, seconds, whole_number

__all__ = ["comparator", "fraction", "function", "refusal", "seconds", "whole_number"]
