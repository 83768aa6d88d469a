"""The calendar's tools, resources and prompt. Its events live in memory."""

from datetime import date, datetime, time, timedelta
from importlib.resources import files
from typing import Annotated

from mcp.server.apps import APP_MIME_TYPE
from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

_VIEW_URI = "ui://calendar/agenda"


class Event(BaseModel):
    id: int
    title: str
    start: datetime
    minutes: int
    label: str | None = None


class Agenda(BaseModel):
    events: list[Event]


class Label(BaseModel):
    label: str = Field(description="A short label, such as Team sync.")


def ask_for_label() -> Elicit[Label]:
    return Elicit("Which label should the event get?", Label)


def agenda_view() -> str:
    """The agenda, with buttons to add and delete events."""
    return files(__package__).joinpath("agenda.html").read_text(encoding="utf-8")


class Calendar:
    def __init__(self) -> None:
        self._events: dict[int, Event] = {}
        self._last_id = 0
        self.create_event("Stand-up", datetime.combine(date.today(), time(9, 30)), 15)
        self.create_event("Design review", datetime.combine(date.today() + timedelta(days=1), time(14)), 60)

    def list_events(self, day: date | None = None) -> Agenda:
        """List the calendar's events, or those of one day."""
        events = [event for event in self._events.values() if day in (None, event.start.date())]
        return Agenda(events=sorted(events, key=lambda event: event.start.isoformat()))

    def create_event(self, title: str, start: datetime, minutes: Annotated[int, Field(gt=0)] = 30) -> Event:
        """Add an event to the calendar."""
        self._last_id += 1
        self._events[self._last_id] = Event(id=self._last_id, title=title, start=start, minutes=minutes)
        return self._events[self._last_id]

    def delete_event(self, event_id: int) -> Event:
        """Delete an event for good."""
        return self._events.pop(self._event(event_id).id)

    def label_event(self, event_id: int, answer: Annotated[Label, Resolve(ask_for_label)]) -> Event:
        """Ask the person for a label, and put it on an event."""
        event = self._event(event_id)
        event.label = answer.label
        return event

    def today(self) -> str:
        """Today's agenda."""
        return self.agenda(date.today())

    def agenda(self, day: date) -> str:
        """The agenda of one day, written as YYYY-MM-DD."""
        lines = [f"{event.start:%H:%M} {event.title}" for event in self.list_events(day).events]
        return "\n".join(lines) or "Nothing is planned."

    def plan_day(self, goal: str) -> str:
        """Plan today around a goal."""
        return f"My agenda today:\n{self.today()}\n\nFind time for this goal: {goal}"

    def offer_on(self, server: MCPServer) -> None:
        server.add_tool(
            self.list_events,
            title="List events",
            annotations=ToolAnnotations(read_only_hint=True),
            meta={"ui": {"resourceUri": _VIEW_URI}},
        )
        server.add_tool(self.create_event, title="Create an event")
        server.add_tool(self.delete_event, title="Delete an event")
        server.add_tool(self.label_event, title="Label an event")
        server.resource("calendar://today", title="Today's agenda")(self.today)
        server.resource("calendar://days/{day}", title="A day's agenda")(self.agenda)
        server.resource(_VIEW_URI, title="Agenda view", mime_type=APP_MIME_TYPE)(agenda_view)
        server.prompt(title="Plan my day")(self.plan_day)

    def _event(self, event_id: int) -> Event:
        if event_id not in self._events:
            raise ToolError(f"There is no event {event_id}. Use list_events to find its id.")
        return self._events[event_id]
