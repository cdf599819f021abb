"""The one writer of Python: values, calls, scripts and test modules."""
