"""Chats, and the items in them."""
