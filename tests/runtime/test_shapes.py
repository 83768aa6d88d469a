"""The protos and the public models describe the same things."""

import importlib
import json
import pkgutil
from collections import defaultdict
from typing import Literal, get_args, get_origin

import pytest
from hypothesis import given
from hypothesis import strategies as st

import openbot.models
import openbot_protos
from openbot.models.base import Input, Model
from openbot.models.executions import ExecutionEvent, Result
from openbot_protocol import jsontext
from openbot_protos.common.v1 import executions_pb2
from openbot_runtime.convert import is_tag, spellings, to_message, to_model

JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**30), 10**30) | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


def modules(package):
    found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    return [importlib.import_module(module.name) for module in found]


def pairs():
    """A union's member is named after its tag, which other unions may use too."""
    models = defaultdict(list)
    for module in modules(openbot.models):
        for name, value in vars(module).items():
            if isinstance(value, type) and issubclass(value, Model) and value.__module__ == module.__name__:
                tag = value.model_fields.get("tag")
                for each in {name, tag.default if tag else name}:
                    models[each].append(value)
    messages = [
        message
        for module in modules(openbot_protos)
        if module.__name__.endswith("_pb2")
        for message in module.DESCRIPTOR.message_types_by_name.values()
    ]
    messages += [nested for message in messages for nested in message.nested_types]
    return [
        pytest.param(models[each.name], each, id=each.full_name) for each in messages if each.name in models
    ]


def agree(model, message):
    fields = {field.name.removesuffix("_json"): field for field in message.fields if not is_tag(field)}
    public = {name: field for name, field in model.model_fields.items() if name != "tag" or name in fields}
    # A member's model also has the fields that its union's members share.
    may_have_more = "tag" in model.model_fields or issubclass(model, Input)
    return (fields.keys() <= public.keys() if may_have_more else fields.keys() == public.keys()) and all(
        set(spellings(field.enum_type).values()) == set(get_args(public[name].annotation))
        for name, field in fields.items()
        if field.enum_type and get_origin(public[name].annotation) is Literal
    )


@pytest.mark.parametrize(("models", "message"), pairs())
def test_a_model_and_its_message_agree(models, message):
    assert any(agree(model, message) for model in models)


@given(JSON)
def test_opaque_json_crosses_unchanged(value):
    event = ExecutionEvent(sequence=1, at=2, body=Result(value=value))
    wire = to_message(event, executions_pb2.ExecutionEvent).SerializeToString()
    assert to_model(executions_pb2.ExecutionEvent.FromString(wire), ExecutionEvent) == event


@given(JSON, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans())
def test_json_reads_the_same_however_it_was_saved(value, encoding, escaped):
    assert jsontext.loads(json.dumps(value, ensure_ascii=escaped).encode(encoding)) == value


def test_half_an_emoji_is_replaced_and_nothing_else():
    assert jsontext.loads(rb'"\ud83d \ud83d\ude00 \\ud83d"') == "\ufffd \U0001f600 \\ud83d"
