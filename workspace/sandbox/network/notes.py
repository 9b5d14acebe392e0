"""What a run's output says about the places that it did not reach."""

from schemas.places import Place

_MAX_NAMED = 10


def refusal(places: list[Place], setting: str) -> str:
    named = ", ".join(map(str, places[:_MAX_NAMED]))
    if len(places) > _MAX_NAMED:
        named += f" and {len(places) - _MAX_NAMED} more"
    remedy = f'To allow one, add it to `{setting}` in the repository\'s settings: {setting} = ["{places[0]}"]'
    return f"refused to connect to {named}. {remedy}"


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
