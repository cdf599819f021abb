"""`morph diff`: the oracle is the code as it was before a change."""
