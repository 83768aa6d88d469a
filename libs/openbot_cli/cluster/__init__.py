"""The separate processes of a real deployment, on this machine."""
