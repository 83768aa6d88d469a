"""Which addresses may be dialled. Nothing here touches the network."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network
from typing import Self

from yarl import URL

Address = IPv4Address | IPv6Address

LOOPBACK = "localhost,127.0.0.0/8,::1"

# A last label of digits alone would be an IPv4 address in one of its odd spellings.
HOST_NAME = re.compile(r"(?:[\w-]{1,63}\.){0,126}(?!\d+\.?$)[\w-]{1,63}\.?")

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")

# `ipaddress` calls some of these global, depending on the Python release.
_NOT_PUBLIC = (
    ip_network("192.0.0.0/24"),  # protocol assignments, among them one cloud's metadata service
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("168.63.129.16/32"),  # Azure's host agent
    ip_network("224.0.0.0/4"),  # multicast
    ip_network("2001::/23"),  # protocol assignments, among them Teredo tunnels to IPv4
    ip_network("2002::/16"),  # 6to4 tunnels to IPv4
    ip_network("3fff::/20"),  # documentation
)


def is_public(address: Address) -> bool:
    address = _destination(address)
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _NOT_PUBLIC)


def _destination(address: Address) -> Address:
    """A mapped or translated IPv6 address ends up at the IPv4 address inside it."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


@dataclass(frozen=True)
class PrivateHosts:
    """Where Apps may live although the address is private, and where plain HTTP is allowed."""

    names: frozenset[str] = frozenset()
    networks: tuple[IPv4Network | IPv6Network, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads comma-separated host names, addresses and CIDR ranges. Raises ValueError."""
        names, networks = set(), []
        for entry in text.replace(",", " ").split():
            if HOST_NAME.fullmatch(entry):
                names.add(URL.build(host=entry.lower()).raw_authority.rstrip("."))
                continue
            try:
                networks.append(ip_network(entry.strip("[]"), strict=False))
            except ValueError:
                raise ValueError(
                    f"{entry!r} is not a host name, an address or a CIDR range. "
                    "Write it with no scheme, port or wildcard, such as apps.internal or 10.0.0.0/8."
                ) from None
        return cls(frozenset(names), tuple(networks))

    def lists_name(self, host: str) -> bool:
        return host.rstrip(".") in self.names

    def allows(self, host: str, address: Address, *, plain_http: bool) -> bool:
        """Whether `address`, which `host` resolved to, may be dialled."""
        if self.lists_name(host) or any(_destination(address) in network for network in self.networks):
            return True
        return not plain_http and is_public(address)
