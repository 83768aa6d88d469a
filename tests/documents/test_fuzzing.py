"""Seeded schemathesis finds no 5xx, and no reply that departs from the OpenAPI document.

Set FUZZ_EXAMPLES for a longer run. Most ids are replaced with real ones, or nearly every reply would be a 404.
"""

import json
import os
import random
from collections import defaultdict
from contextlib import suppress

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.documents.world import World
from tests.support.hub import Hub
from tests.support.model import ScriptedModel

pytestmark = [pytest.mark.one_process_only, pytest.mark.timeout(0)]

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
ENDLESS = "/v1/events"


class ConfinedSession(requests.Session):
    """Rewrites each address in a body on its way out, so that the hub dials nothing but the mock App."""

    def __init__(self, hub_url, app):
        super().__init__()
        self.trust_env = False
        self._hub_url = hub_url
        self._addresses = {"input": app.origin, "url": app.url, "cardurl": app.card_url, "issuer": app.origin}

    def send(self, request, **options):
        assert request.url.startswith(f"{self._hub_url}/")
        if request.body:
            try:
                request.body = json.dumps(self._confined(json.loads(request.body))).encode()
            except ValueError:
                request.body = b"not JSON"
            request.headers["Content-Length"] = str(len(request.body))
        return super().send(request, **options | {"allow_redirects": False})

    def _confined(self, value, name=""):
        if isinstance(value, dict):
            return {key: self._confined(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self._confined(each, name) for each in value]
        return self._addresses.get(name.lower().replace("_", ""), value) if isinstance(value, str) else value


def make_real(case, world, chance):
    for place in (case.path_parameters, case.query, case.body):
        if isinstance(place, dict):
            for name, value in world.values_for(case.operation.path).items():
                if name in place and chance.random() < 0.85:
                    place[name] = value
    with suppress(KeyError, TypeError, ValueError):
        if 0 < float(case.query["wait"]) <= 60:
            case.query["wait"] = 0.01


def test_the_api_keeps_to_its_document():
    with ScriptedModel() as model, Hub(env=model.env) as hub, World(hub) as world:
        schema = schemathesis.openapi.from_dict(hub.anonymous.get("/openapi.json"))
        operations = [each.ok() for each in schema.get_all_operations() if each.ok().path != ENDLESS]
        session = ConfinedSession(hub.url, world.app)
        chance, statuses, faults = random.Random(0), defaultdict(set), {}

        def attempt(case):
            make_real(case, world, chance)
            headers = {"Authorization": f"Bearer {hub.admin.token}"}
            response = case.call(base_url=hub.url, session=session, headers=headers, timeout=60)
            statuses[case.operation.label].add(response.status_code)
            try:
                case.validate_response(response, checks=CHECKS)
            except BaseExceptionGroup as failures:
                faults.setdefault(case.operation.label, failures.message[:2000])

        for operation in sorted(operations, key=world.turn_of):
            for mode in GenerationMode:
                fuzz(operation.as_strategy(generation_mode=mode), attempt, operation, mode)

    assert not faults, "\n\n".join(f"{label}\n{fault}" for label, fault in faults.items())
    never_succeeded = {label: seen for label, seen in statuses.items() if min(seen) >= 400}
    assert len(never_succeeded) < len(operations) / 4, never_succeeded
    print(never_succeeded)


def fuzz(cases, attempt, operation, mode):
    if mode is GenerationMode.NEGATIVE and not (list(operation.iter_parameters()) or operation.body):
        return

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(cases)
    def run(case):
        attempt(case)

    run()
