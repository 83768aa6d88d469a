"""Each module holds the tables of one feature."""
