"""REST, SSE, `/mcp` and the console. It has no tables and no domain rules."""
