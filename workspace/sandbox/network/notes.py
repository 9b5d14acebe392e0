"""What a run's output says about the places that it did not reach."""

import re

from schemas.places import Place

_MAX_NAMED = 10
NO_CONNECTION = re.compile(
    r"(?i)connection ?refused|network is unreachable|name resolution|name or service not known|no such host"
    r"|could not (resolve|connect)|couldn't connect|UnknownHost|ECONNREFUSED|ENETUNREACH|ENOTFOUND|EAI_AGAIN"
)


def refusal(places: list[Place], setting: str) -> str:
    remedy = f'To allow one, add it to `{setting}` in the repository\'s settings: {setting} = ["{places[0]}"]'
    return f"refused to connect to {_some(places)}. {remedy}"


def of_run(refused: dict[Place, Place], failed: dict[Place, str], setting: str) -> str:
    lines = []
    for place, cause in list(failed.items())[:_MAX_NAMED]:
        lines.append(f"{place} is allowed, but could not be reached: {cause}")
    for place, asked in list(refused.items())[:_MAX_NAMED]:
        if asked != place:
            lines.append(f"{asked.host} leads to {place.host}, which needs an entry of its own")
    if refused:
        lines.append(refusal(list(refused), setting))
    return "".join(f"\nPizarra's sandbox: {line}" for line in lines)


def hint(output: str, grants: list[Place], setting: str) -> str:
    """A client that goes round the proxy is stopped by the system, and the gateway never learns its aim."""
    if not grants or not NO_CONNECTION.search(output):
        return ""
    return f"\nPizarra's sandbox: this run could reach only {_some(grants)}. `{setting}` allows other places"


def _some(places: list[Place]) -> str:
    named = ", ".join(map(str, places[:_MAX_NAMED]))
    if len(places) > _MAX_NAMED:
        named += f" and {len(places) - _MAX_NAMED} more"
    return named
