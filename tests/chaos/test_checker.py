from collections import Counter

import pytest

from tests.chaos.record import Record, Window, Write, violations


def record(write=None, **fields):
    write = Write("a", "c", "e", **{"status": "completed", "reply": "a", **(write or {})})
    return Record(**{"writes": [write], "requests": [("c", "a")], "ran": Counter("a"), **fields})


UNKNOWN = {"status": "outcome_unknown", "unknowns": [(10, 20)]}


@pytest.mark.parametrize(
    ("run", "found"),
    [
        (record(), []),
        (record({"status": None}), ["lost"]),
        (record(other_work={"removal": "waiting"}), ["stuck"]),
        (record(ran=Counter("aa")), ["repeated"]),
        (record({"retries_decided": 1}, ran=Counter("aa")), []),
        (record(grants_sent=Counter("xx")), ["repeated"]),
        (record(ran=Counter("ab")), ["unrecorded"]),
        (record({"status": "failed"}), ["wrong"]),
        (record({"reply": "b"}), ["wrong"]),
        (record(closed_at={"c": 0}), ["after close"]),
        (record(UNKNOWN, closed_at={"c": 0}, windows=[Window(15, 30)]), []),
        (record(UNKNOWN, windows=[Window(21, 30), Window(0, 30, "other")]), ["needless unknown"]),
    ],
)
def test_the_checker_finds_each_broken_promise(run, found):
    assert [violation.partition(":")[0] for violation in violations(run)] == found
