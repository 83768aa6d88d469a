"""Addresses, tokens and retries, against canned replies."""

import httpx
import pytest

from openbot import OpenBot, errors
from openbot.client.hub import hub_url
from tests.support.users import key

CHAT = {"id": key(), "createdAt": 0}


def scripted(*replies, token="token", **options):
    """A client, and the requests that it sends. A reply that is an exception is raised."""
    requests, remaining = [], list(replies)

    def answer(request):
        requests.append(request)
        if isinstance(reply := remaining.pop(0), Exception):
            raise reply
        return reply

    http = httpx.Client(transport=httpx.MockTransport(answer))
    return OpenBot("http://127.0.0.1", token, http=http, **options), requests


def refusal(status, tag, **fields):
    return httpx.Response(status, json={"_tag": tag, "message": "No.", **fields})


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" https://Hub.Example.com/ \n", "https://hub.example.com"),
        ("hub.example.com", "https://hub.example.com"),
        ("https://example.com/hub/v1/", "https://example.com/hub"),
        ("localhost:8080", "http://localhost:8080"),
        ("[::1]:8080/#/apps", "http://[::1]:8080"),
    ],
)
def test_an_address_is_taken_as_people_paste_it(typed, meant):
    assert hub_url(typed) == meant


@pytest.mark.parametrize("typed", ["ftp://example.com", "http://", "example.com:port"])
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(errors.InvalidInput, match="not an address"):
        hub_url(typed)


def test_the_local_hub_is_the_default_but_its_admin_token_is_not(tmp_path, monkeypatch):
    (tmp_path / "url").write_text("http://127.0.0.1:9\n")
    (tmp_path / "admin-token").write_text("admin")
    monkeypatch.setenv("OPENBOT_DATA_DIR", str(tmp_path))
    monkeypatch.delenv("OPENBOT_URL", raising=False)
    monkeypatch.delenv("OPENBOT_TOKEN", raising=False)
    sdk, requests = scripted(httpx.Response(200, json=[]), token=None)
    sdk.index.sources()
    assert hub_url(None) == "http://127.0.0.1:9"
    assert "authorization" not in requests[0].headers


def test_a_damaged_token_is_refused_without_being_shown():
    with pytest.raises(errors.InvalidInput) as refused:
        scripted(token="sec\nret")
    assert "sec" not in str(refused.value)


@pytest.mark.parametrize("value", [object(), "half a pair \ud83d"], ids=["object", "surrogate"])
def test_what_json_cannot_hold_is_refused_unsent(value):
    sdk, requests = scripted()
    with pytest.raises(errors.InvalidInput, match="cannot be sent"):
        sdk.tools.call(key(), "tool", {"value": value})
    assert requests == []


def test_an_id_cannot_name_another_route():
    sdk, requests = scripted()
    with pytest.raises(errors.InvalidInput):
        sdk.chats.delete(f"../user/tokens/{key()}")
    assert requests == []


@pytest.mark.parametrize(
    "failure",
    [httpx.ReadError("cut"), refusal(503, "Unavailable"), httpx.Response(502, text="<h1>Bad Gateway")],
)
def test_what_may_have_arrived_is_sent_again_only_if_that_is_safe(failure):
    sdk, _ = scripted(failure, httpx.Response(200, json=CHAT))
    assert sdk.chats.get(CHAT["id"]).id == CHAT["id"]
    sdk, requests = scripted(failure)
    with pytest.raises((errors.HubUnreachable, errors.Unavailable)):
        sdk.chats.create()
    assert len(requests) == 1


@pytest.mark.parametrize(
    "failure", [httpx.ConnectError("refused"), refusal(429, "RateLimited", retryAfter=0)]
)
def test_what_never_ran_is_always_sent_again(failure):
    sdk, _ = scripted(failure, httpx.Response(201, json=CHAT))
    assert sdk.chats.create().id == CHAT["id"]


def test_a_long_rate_limit_is_raised_at_once():
    sdk, _ = scripted(refusal(429, "RateLimited", retryAfter=3600))
    with pytest.raises(errors.RateLimited):
        sdk.me()


def test_a_delete_that_never_left_still_reports_what_is_missing():
    sdk, _ = scripted(httpx.ConnectError("refused"), refusal(404, "TokenNotFound"))
    with pytest.raises(errors.TokenNotFound):
        sdk.tokens.delete(key())


@pytest.mark.parametrize(
    "reply",
    [
        httpx.Response(200, text="<html>"),
        httpx.Response(404, json={"detail": "Not Found"}),
        httpx.Response(307, headers={"Location": "https://elsewhere.example/"}),
    ],
)
def test_what_is_not_a_hub_is_named_as_such(reply):
    sdk, requests = scripted(reply)
    with pytest.raises(errors.UnexpectedReply, match="hub's address"):
        sdk.me()
    assert len(requests) == 1


def test_a_stream_that_is_cut_before_any_event_goes_on_from_its_first_id():
    event = b'id: 8\ndata: {"_tag":"QuestionOpened","sequence":8,"at":0,"executionId":"x"}\n\n'
    sdk, requests = scripted(
        httpx.Response(200, content=b"id: 7\n\n: keepalive\n\nid: 8\nda"),
        httpx.Response(200, content=iter([bytes([byte]) for byte in event])),
    )
    assert next(sdk.events()).sequence == 8
    assert [request.url.params.get("afterSequence") for request in requests] == [None, "7"]
