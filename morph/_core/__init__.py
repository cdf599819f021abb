"""The ground: relations, cases, results and errors, and what a domain may subclass."""
