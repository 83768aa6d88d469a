"""Pages whose items may each be megabytes."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from google.protobuf.message import Message

Row = TypeVar("Row")
Item = TypeVar("Item", bound=Message)

FULL_PAGE_BYTES = 8 << 20


def fill_page(
    rows: Sequence[Row], more: bool, show: Callable[[Row], Item], cursor_of: Callable[[Row], str]
) -> tuple[list[Item], str | None]:
    """Shows rows until the page is full, and gives the next page's cursor. `more` rows follow these."""
    items: list[Item] = []
    size = 0
    for row in rows:
        items.append(show(row))
        size += items[-1].ByteSize()
        if size >= FULL_PAGE_BYTES:
            break
    return items, cursor_of(rows[len(items) - 1]) if more or len(items) < len(rows) else None
