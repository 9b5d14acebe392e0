"""Which places a list grants. Nothing here looks up a name or opens a connection."""

from collections.abc import Iterable
from ipaddress import ip_address, ip_network

from schemas.places import Address, Place

# Clouds hand out a machine's credentials at these, as most do at a link-local address.
_METADATA = {ip_address(one) for one in ("100.100.100.200", "168.63.129.16", "fd00:ec2::254", "fd20:ce::254")}
_THIS_NETWORK = ip_network("0.0.0.0/8")


def allows(grants: Iterable[Place], asked: Place) -> bool:
    return any(_covers(grant, asked) for grant in grants)


def _covers(grant: Place, asked: Place) -> bool:
    if grant.port not in (None, asked.port):
        return False
    if grant.is_pattern:
        return asked.host.endswith(grant.host.removeprefix("*"))
    return grant.host == asked.host or (grant.is_localhost and asked.is_localhost)


def is_guarded(address: Address) -> bool:
    """Whether only a grant of the address itself opens it. Whoever owns a name can point it anywhere."""
    if address.is_loopback or address.is_link_local or address.is_unspecified or address.is_multicast:
        return True
    return address in _METADATA or address in _THIS_NETWORK


def is_on_this_machine(place: Place) -> bool:
    return place.is_localhost or bool(place.address and place.address.is_loopback)
