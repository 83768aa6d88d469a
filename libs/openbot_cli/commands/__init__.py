"""The client commands. They reach the hub only through the SDK."""
