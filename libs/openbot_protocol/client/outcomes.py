"""How a call ends: with a result, or with questions for the person."""

from dataclasses import dataclass
from typing import Any

from openbot_protocol.client.errors import AppError
from openbot_protocol.wire import MISSING_CAPABILITY, URL_VISIT_REQUIRED, Json, as_object

ELICIT = "elicitation/create"


@dataclass(frozen=True, slots=True, repr=False)
class Completed:
    value: Json
    """The App's whole result, unchecked."""


@dataclass(frozen=True, slots=True, repr=False)
class InputRequired:
    """Make the same call again with `Resume(state, responses)`: at once, if there are no `requests`."""

    requests: dict[str, Json]
    """Each input key's question, as `{"method": "elicitation/create", "params": {...}}`."""
    state: str | None = None
    starts_over: bool = False
    """The App wants links visited, and is not told the answers: call again only if all were accepted."""


@dataclass(frozen=True, slots=True, repr=False)
class Resume:
    state: str | None
    responses: dict[str, Json]


Outcome = Completed | InputRequired


def from_result(result: Json) -> Outcome:
    if result.get("resultType") != "input_required":
        return Completed(result)
    requests, state = as_object(result.get("inputRequests")), result.get("requestState")
    if not all(map(is_question, requests.values())) or not (requests or isinstance(state, str)):
        raise AppError(
            {"code": MISSING_CAPABILITY, "message": "Unsupported input request", "data": requests},
            "The App asked for input other than a form or a web link, which is all that this client offers.",
        )
    return InputRequired(requests, state if isinstance(state, str) else None)


def from_error(error: AppError) -> InputRequired | None:
    links = as_object(error.details.reveal().get("data")).get("elicitations")
    if error.code != URL_VISIT_REQUIRED or not isinstance(links, list) or not links:
        return None
    requests = {
        f"link-{number}": {"method": ELICIT, "params": {**as_object(link), "mode": "url"}}
        for number, link in enumerate(links, 1)
    }
    return InputRequired(requests, starts_over=True) if all(map(is_question, requests.values())) else None


def is_question(request: Any) -> bool:
    """A form, or a link that a browser would visit and not run."""
    params = as_object(as_object(request).get("params"))
    if not params or request.get("method") != ELICIT:
        return False
    if params.get("mode") == "url":
        return isinstance(url := params.get("url"), str) and url.lower().startswith(("https://", "http://"))
    return isinstance(params.get("requestedSchema"), dict)


def with_defaults(question: Json, answer: Json) -> Json:
    """An accepted form, with the question's defaults in the fields that it leaves out."""
    fields = as_object(as_object(question["params"].get("requestedSchema")).get("properties"))
    defaults = {
        name: value for name in fields if (value := as_object(fields[name]).get("default")) is not None
    }
    if answer.get("action") != "accept" or not defaults:
        return answer
    return {**answer, "content": {**defaults, **as_object(answer.get("content"))}}
