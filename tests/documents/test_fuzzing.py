"""Seeded schemathesis finds no 5xx, and no reply that departs from the OpenAPI document.

It sends the examples, a share of the fields' boundary values, and a few random requests. Most ids are replaced with
real ones, or nearly every reply would be a 404. For a long run: FUZZ_SHARE=1 FUZZ_EXAMPLES=25 FUZZ_SEED=3.
"""

import json
import os
import random
import re
from collections import defaultdict
from contextlib import suppress
from functools import cache

import pytest
import requests
import schemathesis
from schemathesis.cli import schemathesis as command

from tests.documents.world import World
from tests.support.hub import Hub
from tests.support.model import ScriptedModel

pytestmark = [pytest.mark.one_process_only, pytest.mark.timeout(900)]

SEED = os.environ.get("FUZZ_SEED", "0")
SHARE = float(os.environ.get("FUZZ_SHARE", "0.25"))
OPTIONS = {
    "--phases": "examples,coverage,fuzzing",
    "--checks": "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance",
    "--max-examples": os.environ.get("FUZZ_EXAMPLES", "2"),
    "--seed": SEED,
    # This stream never ends.
    "--exclude-path": "/v1/events",
    "--generation-with-security-parameters": "false",
    "--generation-database": "none",
    "--suppress-health-check": "all",
    "--output-sanitize": "false",
    "--warnings": "off",
    "--workers": "1",
}


@pytest.fixture
def world():
    with ScriptedModel() as model, Hub(env=model.env) as hub, World(hub) as world:
        yield world


@pytest.fixture
def confined(world, monkeypatch):
    """Rewrites each address in a body on its way out, so that the hub dials nothing but the mock App."""
    app, send = world.app, requests.Session.send
    addresses = {"input": app.origin, "url": app.url, "cardurl": app.card_url, "issuer": app.origin}

    def rewritten(value, name=""):
        if isinstance(value, dict):
            return {key: rewritten(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [rewritten(each, name) for each in value]
        return addresses.get(name.lower().replace("_", ""), value) if isinstance(value, str) else value

    def send_confined(session, request, **options):
        assert request.url.startswith(f"{world.hub.url}/")
        if request.body:
            try:
                request.body = json.dumps(rewritten(json.loads(request.body))).encode()
            except ValueError:
                request.body = b"not JSON"
            request.headers["Content-Length"] = str(len(request.body))
        return send(session, request, **options | {"allow_redirects": False, "proxies": {}})

    monkeypatch.setattr(requests.Session, "send", send_confined)


@pytest.fixture
def statuses(world):
    """Makes each request real, and collects the statuses of each operation."""
    seen, chance = defaultdict(set), random.Random(SEED)
    scene_of = cache(lambda label: world.scene(label.split()[1]))

    @schemathesis.hook
    def filter_case(context, case):
        is_boundary = case.meta.phase.name == "coverage"
        return not is_boundary or case.operation.label not in seen or chance.random() < SHARE

    @schemathesis.hook
    def before_call(context, case, kwargs):
        scene = scene_of(case.operation.label)
        case.headers["Authorization"] = f"Bearer {scene.token}"
        for place in (case.path_parameters, case.query, case.body):
            for name in scene.names:
                if isinstance(place, dict) and name in place and chance.random() < 0.8:
                    place[name] = scene.real(name)
        with suppress(KeyError, TypeError, ValueError):
            if 0 < float(case.query["wait"]) <= 60:
                case.query["wait"] = 0.01

    @schemathesis.hook
    def after_call(context, case, response):
        seen[case.operation.label].add(response.status_code)

    yield seen
    schemathesis.hooks.unregister_all()


def test_the_api_keeps_to_its_document(world, confined, statuses, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = [f"{name}={value}" for name, value in OPTIONS.items()]
    with pytest.raises(SystemExit) as ended:
        command(["run", f"{world.hub.url}/openapi.json", "--no-color", "--no-shrink", *options])

    error_ids = re.findall(r"error_id\W+([\w-]{36})", world.hub.logs())
    causes = [world.hub.admin.get(f"/v1/platform/errors/{each}")["cause"][-1500:] for each in error_ids[:20]]
    assert ended.value.code == 0, "\n\n".join(set(causes))
    only_refused = {label: seen for label, seen in statuses.items() if min(seen) >= 400}
    assert len(only_refused) < len(statuses) / 10, only_refused
