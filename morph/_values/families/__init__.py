"""One adapter for each family of values. Each is imported when its first value is met."""
