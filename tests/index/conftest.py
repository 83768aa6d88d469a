import pytest

from tests.index.publishers import Published, Site


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def other_site():
    with Site() as site:
        yield site


@pytest.fixture
def app(site):
    return Published(site)


@pytest.fixture
def restrict(hub):
    """Sets the platform's restrictions to these Card URLs, and gives them."""

    def restrict(*card_urls):
        restrictions = [
            {"cardUrl": url, "reason": "Phishing.", "appealUrl": "https://hub.example/appeal"}
            for url in card_urls
        ]
        return hub.admin.patch("/v1/platform/settings", {"appRestrictions": restrictions})["appRestrictions"]

    yield restrict
    restrict()
