"""Errors of index."""
