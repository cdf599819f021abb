"""Reporters. They know results and exhibits, and no domain."""
