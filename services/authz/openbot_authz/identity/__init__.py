"""Who the callers are, and the settings that their admins keep."""
