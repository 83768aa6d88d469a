"""Decides which Apps are listed."""
