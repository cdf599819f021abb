"""Copying, describing and comparing values of any type."""
