"""What a goal gathers people for, such as a dinner or a trip."""

import re
from typing import NamedTuple


class Occasion(NamedTuple):
    """A kind of gathering."""

    name: str
    usual_hour: int | None
    """None for one that takes whole days."""
    other_words: str = ""


_OCCASIONS = (
    Occasion("trip", None, r"holiday|vacation|getaway|\w*reise|ausflug|urlaub|voyage|viaje"),
    Occasion("offsite", None),
    Occasion("retreat", None),
    Occasion("dinner", 19, r"supper|\w*abendessen|dîner|cena"),
    Occasion("party", 19, r"\w*feier|fête|fiesta"),
    Occasion("drinks", 18, "apéro"),
    Occasion("lunch", 12, r"\w*mittagessen|déjeuner|almuerzo"),
    Occasion("picnic", 12, "picknick"),
    Occasion("barbecue", 17, "bbq"),
    Occasion("brunch", 10),
    Occasion("breakfast", 8, "frühstück|desayuno"),
    Occasion("meetup", 18),
    Occasion("workshop", 10),
    Occasion("outing", 10),
    Occasion("wedding", 14, "hochzeit|mariage|boda"),
)


def occasion_of(goal: str) -> Occasion | None:
    """The one that is named first."""
    found = []
    for occasion in _OCCASIONS:
        words = "|".join(filter(None, [occasion.name, occasion.other_words]))
        if match := re.search(rf"(?<!third[ -])(?<!round[ -])\b(?:{words})\b", goal, re.I):
            found.append((match.start(), occasion))
    if found:
        return min(found, key=lambda one: one[0])[1]
    return None


def is_a_journey(goal: str) -> bool:
    occasion = occasion_of(goal)
    return occasion is not None and occasion.usual_hour is None
