"""Search a whole package for bugs. docs/architecture.md says in which order to read this."""
