"""A package with known faults, and with correct code that a careless search would accuse."""
