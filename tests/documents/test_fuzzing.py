"""Seeded schemathesis finds no 5xx, and no reply that departs from the OpenAPI document.

Set FUZZ_EXAMPLES and FUZZ_SEED for a longer run, or another.
Most ids are replaced with real ones, or nearly every reply would be a 404.
"""

import json
import os
import random
from contextlib import suppress

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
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
SEED = int(os.environ.get("FUZZ_SEED", "0"))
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


def make_real(case, scene, chance):
    for place in (case.path_parameters, case.query, case.body):
        for name in scene.names:
            if isinstance(place, dict) and name in place and chance.random() < 0.9:
                place[name] = scene.real(name)
    with suppress(KeyError, TypeError, ValueError):
        if 0 < float(case.query["wait"]) <= 60:
            case.query["wait"] = 0.01


def fuzz(operation, world, session):
    """Gives the statuses that it saw, and the faults."""
    scene, chance, statuses, faults = world.scene(operation.path), random.Random(0), set(), []

    def attempt(case):
        make_real(case, scene, chance)
        session.cookies.clear()
        headers = {"Authorization": f"Bearer {scene.token}"}
        response = case.call(base_url=world.hub.url, session=session, headers=headers, timeout=60)
        statuses.add(response.status_code)
        try:
            case.validate_response(response, checks=CHECKS)
        except BaseExceptionGroup as failures:
            faults.append(f"{operation.label}\n{failures.message[:2000]}")

    takes_input = list(operation.iter_parameters()) or operation.body
    for mode in GenerationMode if takes_input else [GenerationMode.POSITIVE]:
        bounded = settings(
            max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        seed(SEED)(bounded(given(operation.as_strategy(generation_mode=mode))(attempt)))()
    return statuses, faults


def test_the_api_keeps_to_its_document():
    with ScriptedModel() as model, Hub(env=model.env) as hub, World(hub) as world:
        schema = schemathesis.openapi.from_dict(hub.anonymous.get("/openapi.json"))
        schema.config.generation.update(with_security_parameters=False)
        operations = [each.ok() for each in schema.get_all_operations() if each.ok().path != ENDLESS]
        session = ConfinedSession(hub.url, world.app)
        results = {operation.label: fuzz(operation, world, session) for operation in operations}

    first_faults = [faults[0] for _, faults in results.values() if faults]
    assert not first_faults, "\n\n".join(first_faults)
    only_refused = {label: statuses for label, (statuses, _) in results.items() if min(statuses) >= 400}
    assert len(only_refused) < len(results) / 6, only_refused
