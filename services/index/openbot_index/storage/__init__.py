"""The listed Apps, and the tables that find them by any part of their text."""
