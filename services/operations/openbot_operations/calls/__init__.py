"""The one path that every tool call takes. It begins in `entry`."""
