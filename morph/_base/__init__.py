"""What every floor uses: errors, options, type hints and files."""
