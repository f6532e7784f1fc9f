"""From data to a certificate."""
