"""Turns with the hub's own model, and the queue and inbox of a Chat."""
