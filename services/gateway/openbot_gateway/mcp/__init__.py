"""The hub as an MCP server. Nothing is remembered here, so any replica takes any request."""
