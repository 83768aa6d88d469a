"""The connections service: drafts, connections, their capabilities and their scopes."""
