"""Small programs that call App tools, run in a sandbox."""
