"""Short, safe text for values and functions."""

from morph._values.describe import describe, name_of, plural, shortened
from morph._values.lambdas import label, lambda_node

__all__ = ["describe", "label", "lambda_node", "name_of", "plural", "shortened"]
