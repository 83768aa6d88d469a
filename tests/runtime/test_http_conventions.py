import socket
import uuid

import grpc
import pytest
from yarl import URL

from openbot_protos.authz.v1 import users_pb2, users_pb2_grpc

TOKENS = "/v1/user/tokens"


def refusal(response, status, tag):
    assert (response.status_code, response.json()["_tag"]) == (status, tag)
    return response.json()["message"]


def test_a_call_with_no_token_is_told_how_to_send_one(hub):
    response = hub.anonymous.http.get("/v1/me")
    assert "Authorization: Bearer" in refusal(response, 401, "AuthenticationRequired")
    assert response.headers["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize("bad", ["1", str(uuid.uuid1()), uuid.uuid4().hex, f"{uuid.uuid4()}%0A"])
def test_only_uuids_of_version_4_or_7_are_ids(user, bad):
    assert "UUID" in refusal(user.http.get(f"/v1/executions/{bad}"), 400, "InvalidInput")
    refusal(user.http.get(f"/v1/executions/{str(uuid.uuid4()).upper()}"), 404, "ExecutionNotFound")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"name": ', "not JSON"),
        (b'{"name": NaN}', "not JSON"),
        (b'{"name": "\xff"}', "not JSON"),
        (b'{"name": "a\\u0000"}', "name"),
        (b'{"name": "a", "acess": "full"}', "acess"),
        (b'{"name":' + b"[" * 127 + b"]" * 127 + b"}", "name"),
        (b'{"name":' + b"[" * 128 + b"]" * 128 + b"}", "128 levels"),
        (b"[" * 1_000_000, "128 levels"),
    ],
    ids=range(8),
)
def test_a_bad_body_is_refused_with_its_cause(user, body, cause):
    assert cause in refusal(user.http.post(TOKENS, content=body), 400, "InvalidInput")


def test_a_body_is_json_whatever_its_label(user):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert user.http.post(TOKENS, content='{"name": "é"}', headers=form).json()["token"]["name"] == "é"


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_the_limit_is_refused(user, chunked):
    at_the_limit = b'{"name": "big"}'.ljust(8 << 20)
    assert user.http.post(TOKENS, content=at_the_limit).status_code == 201
    body = iter([at_the_limit, b" "]) if chunked else at_the_limit + b" "
    assert "8 MiB" in refusal(user.http.post(TOKENS, content=body), 413, "TooLarge")


def test_routing_errors_have_the_same_shape(user):
    refusal(user.http.get("/v1/nothing"), 404, "RouteNotFound")
    refusal(user.http.put("/v1/me"), 405, "MethodNotAllowed")


def test_the_probes_answer(hub):
    assert hub.anonymous.get("/healthz") == hub.anonymous.get("/readyz") == {"status": "ok"}


@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_a_client_that_has_closed_its_sending_side_gets_its_reply(hub, method):
    url = URL(hub.url)
    for _ in range(20):
        with socket.create_connection((url.host, url.port)) as connection:
            connection.sendall(f"{method} /nothing HTTP/1.1\r\nHost: hub\r\n\r\n".encode())
            connection.shutdown(socket.SHUT_WR)
            assert connection.makefile("rb").read().startswith(b"HTTP/1.1 404")


@pytest.mark.cluster_only
def test_by_default_a_grpc_port_speaks_only_tls(hub):
    address = f"127.0.0.1:{hub.replicas['authz'][0].port}"
    with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError) as refused:
        users_pb2_grpc.UserServiceStub(channel).ListUsers(users_pb2.ListUsersRequest(limit=1))
    assert refused.value.code() == grpc.StatusCode.UNAVAILABLE
