"""Interactive views of Apps, as MCP Apps defines them."""
