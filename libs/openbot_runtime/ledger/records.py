"""How the ledger's rows are read and written. Which changes are allowed is up to `changes.py`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NewType

from sqlalchemy import bindparam, delete, insert, select, text, update

from openbot_protos.common.v1 import executions_pb2 as pb
from openbot_runtime.database import Prepared, ReadTx, Step, Tx
from openbot_runtime.encryption.sealing import Sealer
from openbot_runtime.ids import Service, now, owned_id
from openbot_runtime.ledger.execution import Execution
from openbot_runtime.ledger.tables import NOT_ENDED, ErrorRow, EventRow, ExecutionRow, PayloadRow
from openbot_runtime.telemetry.exceptions import describe

Slot = Literal["input", "state", "snapshot", "notes", "result"]
# An event of every call, from `plain_event`. It says nothing that the row does not, and so needs no seal.
PlainEvent = NewType("PlainEvent", bytes)
AnyEvent = pb.EventBody | PlainEvent
# The payloads that may be saved again. Any other is written once.
_REPLACEABLE = ("state", "snapshot", "notes")

_EXECUTIONS, _EVENTS, _PAYLOADS = ExecutionRow.__table__, EventRow.__table__, PayloadRow.__table__
_ERRORS = ErrorRow.__table__
_FIXED = {
    "id",
    "kind",
    "user_id",
    "organization_id",
    "token_id",
    "parent_id",
    "target",
    "subject",
    "traceparent",
    "created_at",
}
# The events that quote an App or the model, and the field in which they do.
_TEXT_FIELDS = {"progress": "message", "text_delta": "text", "result": "value_json"}
_PAYLOAD_KEY = (_PAYLOADS.c.execution_id == bindparam("execution_id"), _PAYLOADS.c.slot == bindparam("slot"))

_INSERT_EXECUTION = Prepared(insert(_EXECUTIONS))
_UPDATE_EXECUTION = Prepared(
    update(_EXECUTIONS)
    .where(_EXECUTIONS.c.id == bindparam("id"))
    .values({name: bindparam(name) for name in ExecutionRow.model_fields if name not in _FIXED})
)
_INSERT_EVENT = Prepared(insert(_EVENTS))
_UPDATE_EVENT = Prepared(
    update(_EVENTS)
    .where(_EVENTS.c.execution_id == bindparam("execution_id"), _EVENTS.c.sequence == bindparam("sequence"))
    .values(sealed_body=bindparam("sealed_body"))
)
_INSERT_PAYLOAD = Prepared(insert(_PAYLOADS))
_DELETE_PAYLOAD = Prepared(delete(_PAYLOADS).where(*_PAYLOAD_KEY))
_INSERT_ERROR = Prepared(insert(_ERRORS))

_SELECT_EXECUTION = select(_EXECUTIONS).where(_EXECUTIONS.c.id == bindparam("id"))
_LOCK_EXECUTION = _SELECT_EXECUTION.with_for_update(key_share=True)
_SELECT_PAYLOAD = select(_PAYLOADS.c.sealed).where(*_PAYLOAD_KEY)


class Records:
    def __init__(self, service: Service, sealer: Sealer) -> None:
        self.service = service
        self._sealer = sealer

    def get(self, tx: ReadTx, execution_id: str, *, lock: bool = False) -> Execution | None:
        query = _LOCK_EXECUTION if lock else _SELECT_EXECUTION
        row = tx.rows(query, {"id": execution_id}).mappings().first()
        return Execution(**row) if row else None

    def children(self, tx: ReadTx, parent_id: str) -> list[Execution]:
        return self._where(tx, _EXECUTIONS.c.parent_id == parent_id)

    def unended(self, tx: ReadTx, target: str) -> list[Execution]:
        return self._where(tx, _EXECUTIONS.c.target == target, text(NOT_ENDED))

    def payload(self, tx: ReadTx, execution_id: str, slot: Slot) -> bytes | None:
        key = {"execution_id": execution_id, "slot": slot}
        sealed = tx.rows(_SELECT_PAYLOAD, key).scalar()
        return None if sealed is None else PayloadRow.value.open_for(self._sealer, sealed, **key)

    def events(self, tx: ReadTx, execution_id: str, after: int) -> list[pb.ExecutionEvent]:
        rows = tx.rows(
            select(_EVENTS.c.sequence, _EVENTS.c.at, _EVENTS.c.sealed_body, _EVENTS.c.plain)
            .where(_EVENTS.c.execution_id == execution_id, _EVENTS.c.sequence > after)
            .order_by(_EVENTS.c.sequence)
        )
        events = []
        for last, at, sealed, plain in rows:
            bodies = (
                pb.PlainEvents.FromString(plain).items
                if plain
                else [EventRow.body.open_for(self._sealer, sealed, execution_id=execution_id, sequence=last)]
            )
            numbered = enumerate(bodies, last - len(bodies) + 1)
            events += [pb.ExecutionEvent(sequence=n, at=at, body=body) for n, body in numbered if n > after]
        return events

    def error(self, tx: ReadTx, error_id: str) -> pb.ErrorRecord | None:
        row = tx.get(ErrorRow, error_id)
        if row is None:
            return None
        cause = row.cause.open(self._sealer)
        return pb.ErrorRecord(cause=cause, **row.model_dump(exclude={"sealed_cause"}))

    def saving(self, execution: Execution, events: Sequence[AnyEvent], *, new: bool) -> list[Step]:
        """The row, and the events that end at its sequence."""
        steps: list[Step] = [(_INSERT_EXECUTION if new else _UPDATE_EXECUTION).of(vars(execution))]
        # Each later event has a row of its own, whose key fences other writers. Here the new row does that.
        if new and len(encoded := [each for each in events if isinstance(each, bytes)]) == len(events):
            events = [PlainEvent(b"".join(encoded))]
        for sequence, event in enumerate(events, execution.sequence - len(events) + 1):
            steps.append(self._saving_event(execution, sequence, event))
        return steps

    def _saving_event(self, execution: Execution, last: int, event: AnyEvent) -> Step:
        if isinstance(event, bytes):
            sealed, plain = b"", event
        else:
            sealed = EventRow.body.seal_for(self._sealer, event, execution_id=execution.id, sequence=last)
            plain = None
        return _INSERT_EVENT(
            execution_id=execution.id, sequence=last, at=execution.updated_at, sealed_body=sealed, plain=plain
        )

    def saving_payload(self, execution_id: str, slot: Slot, value: bytes | None) -> list[Step]:
        if value is None:
            return []
        sealed = PayloadRow.value.seal_for(self._sealer, value, execution_id=execution_id, slot=slot)
        adding = _INSERT_PAYLOAD(execution_id=execution_id, slot=slot, sealed=sealed)
        return (
            [_DELETE_PAYLOAD(execution_id=execution_id, slot=slot), adding]
            if slot in _REPLACEABLE
            else [adding]
        )

    def saving_error(
        self, category: str, cause: BaseException | str, execution_id: str | None = None
    ) -> tuple[str, Step]:
        error_id = owned_id(self.service)
        sealed = ErrorRow.cause.seal_for(self._sealer, describe(cause), id=error_id)
        return error_id, _INSERT_ERROR(
            id=error_id, execution_id=execution_id, category=category, sealed_cause=sealed, created_at=now()
        )

    def erase(self, tx: Tx, execution_id: str, keep: Mapping[Slot, bytes] | None = None) -> None:
        """Erases all that can hold a user's or an App's text: payloads, the failure's cause, and text in events.

        The record stays: the row, its command key, a log with no gaps, and the payloads in `keep`.
        """
        error_id = select(_EXECUTIONS.c.error_id).where(_EXECUTIONS.c.id == execution_id)
        tx.exec(delete(_ERRORS).where(_ERRORS.c.id.in_(error_id)))
        tx.exec(delete(_PAYLOADS).where(_PAYLOADS.c.execution_id == execution_id))
        for slot, value in (keep or {}).items():
            tx.apply(self.saving_payload(execution_id, slot, value))
        for event in self.events(tx, execution_id, 0):
            if text_field := _TEXT_FIELDS.get(tag := event.body.WhichOneof("tag") or ""):
                getattr(event.body, tag).ClearField(text_field)
                key = {"execution_id": execution_id, "sequence": event.sequence}
                tx.apply(
                    [
                        _UPDATE_EVENT(
                            sealed_body=EventRow.body.seal_for(self._sealer, event.body, **key), **key
                        )
                    ]
                )

    def _where(self, tx: ReadTx, *conditions: Any) -> list[Execution]:
        query = select(_EXECUTIONS).where(*conditions).order_by(_EXECUTIONS.c.id)
        return [Execution(**row) for row in tx.rows(query).mappings()]


def plain_event(event: pb.EventBody) -> PlainEvent:
    """Joined, several of these are one `PlainEvents`."""
    return PlainEvent(pb.PlainEvents(items=[event]).SerializeToString())
