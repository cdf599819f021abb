"""Find bugs and relations for users who know of no relation."""
