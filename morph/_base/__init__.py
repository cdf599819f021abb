"""What every floor uses: errors, options, text and files."""
