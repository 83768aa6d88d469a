"""A fixture for the conftest.py of each folder that blocks Apps."""

import pytest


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
