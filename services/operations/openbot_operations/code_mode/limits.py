"""What one program may use."""

CODE_CHARS = 100_000
SECONDS = 5
MEMORY_BYTES = 64 << 20
CALLS = 100
# Of all the calls that it starts at once.
ARGUMENT_BYTES = 4 << 20
# What it holds while it waits for a call. That is saved each time.
SNAPSHOT_BYTES = 16 << 20
RESULT_BYTES = 1 << 20
PRINTED_CHARS = 64_000
ERROR_CHARS = 4000

ABOUT_TIME = f"A program may compute for {SECONDS} seconds. Waiting for calls is free."
