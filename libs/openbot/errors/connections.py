"""Errors of connections."""
