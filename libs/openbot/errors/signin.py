"""Errors of signin."""
