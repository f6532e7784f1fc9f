"""From whatever users hold to batches of examples, on this machine or on a cluster."""
