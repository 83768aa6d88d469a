"""The HTTP client. Its logic is written once, as coroutines; `modes` gives it a blocking face."""
