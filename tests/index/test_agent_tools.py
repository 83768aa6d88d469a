"""The index as a model sees it."""

from tests.index.publishers import enlist
from tests.support.calls import call, new_chat, text_of


def test_an_agent_finds_an_app_that_someone_else_connected(hub, user, site, app, restrict):
    enlist(hub.new_user(), app)
    agent = user.with_token()
    chat = new_chat(agent)
    assert app.card_url in text_of(call(agent, chat, "openbot_search_apps", {"query": app.card["name"]}))
    assert site.catalog_url in text_of(call(agent, chat, "openbot_app_details", {"cardUrl": app.card_url}))
    assert user.get("/v1/connections")["items"] == []

    (restriction,) = restrict(app.card_url)
    refusal = call(agent, chat, "openbot_app_details", {"cardUrl": app.card_url})
    assert refusal["isError"] and restriction["reason"] in text_of(refusal)
