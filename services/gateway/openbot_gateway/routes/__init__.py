"""Each module has a `router`, which the app finds by itself."""
