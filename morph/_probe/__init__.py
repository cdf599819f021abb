"""List the subjects of a package, find and vary their calls, and observe what they do."""
