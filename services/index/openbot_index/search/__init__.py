"""Search and details, across this hub's index and those of others."""
