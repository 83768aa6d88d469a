"""What a view cannot do, in an opaque origin and in one of its own."""

import pytest
from aiohttp import web

from tests.browser.steps import BARE_VIEW, allowed_call, ask_host, bare_view_in, show_bare_view
from tests.support.calls import add_rule, new_chat, tool_name
from tests.support.connections import connect
from tests.support.mock_app import MockApp

pytestmark = pytest.mark.one_process_only

OPEN_TO_ALL = {"Access-Control-Allow-Origin": "*"}

in_both_sandboxes = pytest.mark.parametrize(
    "user", ["hub", "equipped_hub"], ids=["opaque", "own origin"], indirect=True
)


@pytest.fixture
def user(request):
    return request.getfixturevalue(getattr(request, "param", "hub")).new_user("admin")


@pytest.fixture
def other():
    with MockApp(name="Other") as other:
        other.add_tool("read_mail")
        other.route("GET", "/data", lambda _: web.Response(text="data", headers=OPEN_TO_ALL))
        yield other


def outcome(view, expression):
    """The expression's value, or the name of its error."""
    return view.evaluate(
        f"async () => {{ try {{ return await ({expression}); }} catch (e) {{ return e.name; }} }}"
    )


@in_both_sandboxes
def test_a_view_is_cut_off_from_the_console_and_the_api(page, user, app):
    app.add_view("show", BARE_VIEW, csp={"connectDomains": [user.url], "frameDomains": [user.url]})
    view = show_bare_view(page, allowed_call(user, app, "show"))

    assert outcome(view, "origin") != user.url
    assert outcome(view, "document.cookie") in ("SecurityError", "")
    for reach in (
        "top.document.title",
        "top.document.cookie",
        "top.localStorage.length",
        "top.location = '/inbox'",
    ):
        assert outcome(view, reach) == "SecurityError", reach
    assert outcome(view, f"open('{user.url}')") is None
    assert (
        outcome(view, f"fetch('{user.url}/v1/me', {{mode: 'no-cors', credentials: 'include'}})")
        == "TypeError"
    )
    assert outcome(view, "fetch('/v1/me', {mode: 'no-cors'})") == "TypeError"
    assert page.evaluate("document.cookie") == ""


def test_a_view_reaches_only_the_sites_that_it_declared(page, user, app, other):
    app.route("GET", "/data", lambda _: web.Response(text="data", headers=OPEN_TO_ALL))
    app.add_view("show", BARE_VIEW, csp={"connectDomains": [app.origin]})
    view = show_bare_view(page, allowed_call(user, app, "show"))

    assert outcome(view, f"fetch('{app.origin}/data').then((reply) => reply.text())") == "data"
    assert outcome(view, f"fetch('{other.origin}/data')") == "TypeError"
    assert (
        outcome(view, f"Object.assign(new Image(), {{src: '{other.origin}/data'}}).decode()")
        == "EncodingError"
    )
    with page.expect_console_message(lambda line: "frame-src" in line.text):
        view.evaluate(f"setTimeout(() => location = '{other.origin}/data')")
    assert other.seen("/data") == []


def test_a_view_calls_only_its_own_apps_tools_for_views(page, user, app, other):
    app.add_view("show", BARE_VIEW)
    app.add_tool("for_the_model", _meta={"ui": {"visibility": ["model"]}})
    app.add_tool("for_the_view", _meta={"ui": {"visibility": ["app"]}})
    add_rule(user, connect(user, other))
    view = show_bare_view(page, allowed_call(user, app, "show"))
    chat = new_chat(user)

    assert "result" in ask_host(view, "tools/call", {"name": "for_the_view"})
    for name in ("for_the_model", "read_mail"):
        assert "error" in ask_host(view, "tools/call", {"name": name})
        assert "error" in ask_host(view, "tools/call", {"name": tool_name(user, chat, name)})

    assert app.calls("for_the_model") == other.calls("read_mail") == []
    assert {tool["name"] for tool in ask_host(view, "tools/list")["result"]["tools"]} == {
        "echo",
        "show",
        "for_the_view",
    }


@in_both_sandboxes
def test_views_on_one_page_cannot_script_or_pose_as_each_other(page, user, app, other):
    app.add_view("first", BARE_VIEW)
    other.add_view("second", BARE_VIEW)
    view = show_bare_view(page, allowed_call(user, app, "first"))
    second = user.get(f"/v1/app-operations/{allowed_call(user, other, 'second')['operationId']}")
    page.evaluate(
        "async (operation) => void await (await import('/views/host.js')).openView(document.body, operation)",
        second,
    )
    neighbour = bare_view_in(page, "body > iframe")

    assert outcome(view, "top[1][0].document.title") == "SecurityError"
    view.evaluate(
        """for (const target of [top, top[1]])
            target.postMessage({jsonrpc: "2.0", id: 0, method: "tools/call", params: {name: "read_mail"}}, "*")"""
    )
    assert "result" in ask_host(neighbour, "tools/call", {"name": "echo"})
    assert other.calls("read_mail") == []


def test_with_a_view_origin_each_connection_has_its_own(open_page, equipped_hub, app):
    user = equipped_hub.new_user()
    app.add_view("show", BARE_VIEW)
    state = allowed_call(user, app, "show")

    origin = outcome(show_bare_view(open_page(user), state), "origin")

    assert origin == f"http://{state['connection']['id']}.views.localhost:{equipped_hub.port}"
