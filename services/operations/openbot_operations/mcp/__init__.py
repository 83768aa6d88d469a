"""What the gateway's `/mcp` needs: the same tools and calls, in MCP's shapes."""
