"""The address rules, as pure functions and with a made-up resolver. Nothing here dials."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from openbot_protocol.egress import Egress, EgressError, PrivateHosts, is_public, redirect_target
from openbot_protocol.egress.resolver import CheckedResolver

NOT_PUBLIC = """
    0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 168.63.129.16 169.254.169.254 172.16.0.1 192.0.0.192 192.168.1.1
    198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 ::ffff:0:10.0.0.1
    64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1 2001:db8::1 2002:a00:1:: fc00::1 fe80::1 fec0::1 ff02::1
""".split()  # noqa: SIM905


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_what_is_not_global_is_refused(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:4700::1111", "64:ff9b::93.184.216.34"])
def test_global_addresses_are_allowed(address):
    assert is_public(ip_address(address))


@given(st.ip_addresses(v=4), st.sampled_from(["::ffff:", "64:ff9b::"]))
def test_a_wrapped_address_is_judged_as_the_one_inside(address: IPv4Address, prefix: str):
    assert is_public(IPv6Address(f"{prefix}{address}")) == is_public(address)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("https://10.0.0.1/", "PrivateAddress"),
        ("https://[::ffff:10.0.0.1]/", "PrivateAddress"),
        ("http://apps.example/", "PlainHttp"),
        ("ftp://apps.example/", "InvalidUrl"),
        ("https://user:password@apps.example/", "InvalidUrl"),
        ("https://apps.example:99999/", "InvalidUrl"),
        ("https://apps..example/", "InvalidUrl"),
        ("https://apps\0.example/", "InvalidUrl"),
        ("https://apps example/", "InvalidUrl"),
        ("https://2130706433/", "InvalidUrl"),
        ("https://[zz]/", "InvalidUrl"),
        ("", "InvalidUrl"),
    ],
)
def test_a_url_is_refused_with_its_reason(url, reason):
    with pytest.raises(EgressError) as raised:
        Egress().check(url)
    assert (raised.value.reason, raised.value.sent) == (reason, False)
    assert ("OPENBOT_PRIVATE_HOSTS" in raised.value.message) == (reason != "InvalidUrl")


@settings(max_examples=300)
@given(st.text("ab0:/[]@%.é\0 \\#?", max_size=16))
def test_any_text_is_a_url_or_a_clear_refusal(rest):
    try:
        assert Egress().check(f"https://{rest}").raw_host
    except EgressError as error:
        assert error.reason in ("InvalidUrl", "PrivateAddress")


def test_the_setting_is_read_as_people_type_it():
    typed = PrivateHosts.parse(" Apps.Internal. , 10.0.0.7/8,[fd00::1],,\n")
    assert typed == PrivateHosts.parse("apps.internal,10.0.0.0/8,fd00::1")


@pytest.mark.parametrize("entry", ["http://apps.internal", "apps.internal:8080", "*.internal", "10.0.0.0/33"])
def test_a_bad_setting_names_its_entry(entry):
    with pytest.raises(ValueError, match="is not a host name") as raised:
        PrivateHosts.parse(f"localhost,{entry}")
    assert entry in str(raised.value)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("setting", "plain_http", "found", "dialled"),
    [
        ("", False, ["10.0.0.1", "93.184.216.34"], ["93.184.216.34"]),
        ("", False, ["10.0.0.1"], "PrivateAddress"),
        ("10.0.0.0/8", False, ["10.0.0.1", "192.168.0.1"], ["10.0.0.1"]),
        ("10.0.0.0/8", True, ["93.184.216.34"], "PlainHttp"),
        ("apps.example", True, ["192.168.0.1"], ["192.168.0.1"]),
        ("other.example", False, ["192.168.0.1"], "PrivateAddress"),
    ],
)
async def test_only_checked_addresses_are_handed_on(setting, plain_http, found, dialled):
    async def lookup(_):
        return found

    resolver = CheckedResolver(PrivateHosts.parse(setting), lookup, plain_http=plain_http)
    try:
        outcome = [result["host"] for result in await resolver.resolve("apps.example", 443)]
    except EgressError as error:
        outcome = error.reason
    assert outcome == dialled


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("https://private.example", "PrivateAddress"),
        ("http://private.example", "PlainHttp"),
        ("http://missing.example", "PlainHttp"),
        ("https://missing.example", None),
        ("http://listed.example", None),
        ("http://10.0.0.1", None),
    ],
)
async def test_a_host_can_be_checked_before_it_is_used(url, reason):
    async def lookup(host):
        if host != "private.example":
            raise socket.gaierror
        return ["192.168.0.1"]

    try:
        refused = await Egress("10.0.0.0/8,listed.example", lookup=lookup).check_host(url)
    except EgressError as error:
        refused = error.reason
    assert refused == reason


@pytest.mark.parametrize(
    ("url", "location", "target"),
    [
        ("https://apps.example/mcp", "/mcp/", "https://apps.example/mcp/"),
        ("https://apps.example/mcp", "http://apps.example/mcp/", "https://apps.example/mcp/"),
        ("https://apps.example:8443/mcp", "http://apps.example:8443/mcp/", "https://apps.example:8443/mcp/"),
    ],
)
def test_a_redirect_stays_on_https(url, location, target):
    assert redirect_target(URL(url), location) == URL(target)


def test_a_redirect_to_another_plain_site_is_refused():
    with pytest.raises(EgressError, match="from HTTPS to plain HTTP"):
        redirect_target(URL("https://apps.example/"), "http://other.example/")
