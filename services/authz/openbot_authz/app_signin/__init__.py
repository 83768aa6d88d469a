"""Signing in to Apps: flows, tokens, their refresh, and their revocation."""
