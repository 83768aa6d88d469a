import pytest

from tests.index.publishers import (
    APPS,
    DETAILS,
    Published,
    Site,
    card_urls,
    enlist,
    in_order,
    pages,
    recheck,
    results,
    unique,
)

TAG = unique()


@pytest.fixture(scope="module")
def apps(hub):
    """Each has TAG in its description."""
    with Site() as site:
        apps = {
            title: Published(site, name=name, title=title, description=f"{TAG} {description}")
            for name, title, description in [
                ("test.example/b", "Straße", "ΟΔΥΣΣΕΎΣ in İstanbul"),
                ("test.example/b", "Sale", '100% off_line, o\'clock "sharp" back\\slash'),
                ("test.example/b-2", "日历", "团队日历和会议 Календарь"),
                ("test.example/a", "Cafe\u0301", "1000 offline\x00maps"),
                ("Test.example/z", f"{TAG} title", "nothing"),
            ]
        }
        enlist(hub.new_user(), *apps.values())
        yield apps


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("STRASSE", "Straße"),
        ("οδυσσεύς", "Straße"),
        ("istanbul", "Straße"),
        ("кАЛЕНДАРЬ", "日历"),
        ("日历和", "日历"),
        ("CAFÉ", "Cafe\u0301"),
        (" offline \t maps ", "Cafe\u0301"),
        ("100%", "Sale"),
        ("%", "Sale"),
        ("off_", "Sale"),
        ("o'clock \"", "Sale"),
        ("k\\s", "Sale"),
        ("off_ine", None),
        ("' OR ''='", None),
    ],
)
def test_a_query_is_plain_text_in_any_case(hub, apps, query, title):
    ours = {app.card_url for app in apps.values()}
    found = [url for url in card_urls(*pages(hub, query=query)) if url in ours]
    assert found == ([apps[title].card_url] if title else [])


def test_matches_name_the_fields(hub, apps):
    def matches(query):
        found = (app for page in pages(hub, query=query, limit=50) for app in page["apps"])
        return next(
            app["matches"] for app in found if app["entry"]["cardUrl"] == apps[f"{TAG} title"].card_url
        )

    assert [matches(query) for query in (TAG, "example/z", "127.0.0", "")] == [
        ["name", "description"],
        ["name"],
        ["publisher"],
        [],
    ]


@pytest.mark.parametrize("limit", [1, 2, 5])
def test_pages_give_each_app_once_by_name_and_then_url(hub, apps, limit):
    read = list(pages(hub, query=TAG, limit=limit))
    assert card_urls(*read) == in_order(*apps.values())
    assert len(read) == -(-len(apps) // limit)


def test_a_cursor_belongs_to_its_search(hub, apps):
    cursor = hub.anonymous.get(APPS, query=TAG, limit=1)["nextCursor"]
    assert hub.anonymous.get(APPS, query=TAG[1:], cursor=cursor, status=400)["_tag"] == "IndexInputInvalid"
    assert card_urls(hub.anonymous.get(APPS, query=TAG, cursor=cursor)) == in_order(*apps.values())[1:]


@pytest.mark.parametrize(
    ("path", "parameters", "tag"),
    [
        (APPS, {"query": "x" * 201}, "IndexInputInvalid"),
        *((APPS, {"limit": limit}, "IndexInputInvalid") for limit in (0, 51, "ten", 10**20)),
        *((APPS, {"cursor": cursor}, "IndexInputInvalid") for cursor in ("nonsense", "é\x00", "e30")),
        (APPS, {"source": "nobody"}, "IndexNotFound"),
        (DETAILS, {}, "IndexInputInvalid"),
        (DETAILS, {"cardUrl": "not a url"}, "IndexInputInvalid"),
        (DETAILS, {"cardUrl": "https://apps.example/\x00"}, "IndexNotFound"),
    ],
)
def test_errors(hub, path, parameters, tag):
    assert hub.anonymous.get(path, status=404 if tag == "IndexNotFound" else 400, **parameters)["_tag"] == tag


def test_a_renamed_app_is_found_by_its_new_text_only(hub, user, app):
    enlist(user, app)
    old_name, app.card["name"] = app.card["name"], f"test.example/{unique()}"
    recheck(user, app)
    assert (hub.anonymous.get(APPS, query=old_name)["apps"], len(results(hub, app))) == ([], 1)


@pytest.mark.one_process_only
def test_a_page_of_large_cards_ends_early_and_loses_none(hub, user, site):
    word = unique()
    large = [Published(site, title=word, _meta={"padding": "x" * (2 << 20)}) for _ in range(3)]
    enlist(user, *large)
    read = list(pages(hub, query=word))
    assert (len(read), card_urls(*read)) == (2, in_order(*large))
    site.catalog["entries"].clear()
    assert {recheck(user, app)["_tag"] for app in large} == {"Withdrawn"}
