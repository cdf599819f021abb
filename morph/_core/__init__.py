"""Relations, cases and results, and what a domain may subclass."""
