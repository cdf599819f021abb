"""Finding, running and shrinking trials."""
