"""Users, tokens, settings, and signing in to Apps."""
