"""Short, safe text for values and functions, and Python code for them."""

from morph._code.script import Script
from morph._code.syntax import call_text, is_name
from morph._values.describe import describe, name_of, plural, shortened
from morph._values.lambdas import label, lambda_node

__all__ = [
    "Script",
    "call_text",
    "describe",
    "is_name",
    "label",
    "lambda_node",
    "name_of",
    "plural",
    "shortened",
]
