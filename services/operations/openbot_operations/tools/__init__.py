"""The tools that a model is given: one for each capability of a connection, and the hub's own."""
