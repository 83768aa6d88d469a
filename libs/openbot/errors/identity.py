"""Errors of identity."""
