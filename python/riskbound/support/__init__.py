"""Plumbing that knows nothing of risks or sets."""
