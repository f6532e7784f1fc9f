"""Calling a family and a loss on a batch, and checking what they return."""
