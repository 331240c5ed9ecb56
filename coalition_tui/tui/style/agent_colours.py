"""A colour for each agent. None is nearer to the background than the theme's own colour for agents."""

import colorsys
import zlib
from functools import lru_cache

from textual.color import Color

# Turns of the colour wheel from the theme's colour. In the shipped themes they keep clear of people's and of errors'.
_TURNS = (0, 0.27, 0.78, 0.1, 0.39, 0.88, 0.185, 0.71)
_OF_A_TERMINAL = ("green", "magenta", "blue", "bright_cyan", "bright_green", "bright_magenta", "bright_blue")
_APART = 0.2
_LEAST_SATURATION = 0.6


def _luminance(colour: Color) -> float:
    linear = [one / 12.92 if one <= 0.04045 else ((one + 0.055) / 1.055) ** 2.4 for one in colour.normalized]
    return sum(weight * one for weight, one in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


def palette(agent: str, *, is_dark: bool) -> list[Color]:
    base = Color.parse(agent)
    if agent.startswith("ansi_"):
        return [base, *(Color.parse(f"ansi_{name}") for name in _OF_A_TERMINAL)]
    hue, _, saturation = colorsys.rgb_to_hls(*base.normalized)
    saturation = max(saturation, _LEAST_SATURATION)
    furthest = Color(255, 255, 255) if is_dark else Color(0, 0, 0)
    every_other = sorted(_TURNS)[1::2]
    colours = [base]
    for turn in _TURNS[1:]:
        colour = _as_bright(base, hue + turn, saturation, is_dark=is_dark)
        if turn in every_other:  # Neighbours on the wheel then differ in brightness too.
            colour = colour.blend(furthest, 0.35)
        colours.append(colour)
    return colours


def _as_bright(base: Color, hue: float, saturation: float, *, is_dark: bool) -> Color:
    """Of the two nearest, the one that is further from the background."""

    def at(lightness: float) -> Color:
        red, green, blue = (round(255 * one) for one in colorsys.hls_to_rgb(hue % 1, lightness, saturation))
        return Color(red, green, blue)

    darker = 0.0
    lighter = 1.0
    for _ in range(9):
        middle = (darker + lighter) / 2
        if _luminance(at(middle)) < _luminance(base):
            darker = middle
        else:
            lighter = middle
    return at(lighter if is_dark else darker)


def _distance(place: int, others: set[int]) -> float:
    """Around the wheel, to the nearest of the others. Beyond `_APART` all are as good."""
    turns = (abs(_TURNS[place] - _TURNS[other]) for other in others)
    return min([_APART, *(min(turn, 1 - turn) for turn in turns)])


@lru_cache(maxsize=1024)
def place_of(agent: str, in_order_of_joining: tuple[str, ...]) -> int:
    """Its id chooses its colour. If an earlier agent of the room has that or one like it, it takes the next."""
    taken: set[int] = set()
    for one in (*in_order_of_joining, agent):
        if len(taken) == len(_TURNS):
            taken.clear()
        first = zlib.crc32(one.encode())
        free = [place for step in range(len(_TURNS)) if (place := (first + step) % len(_TURNS)) not in taken]
        place = max(free, key=lambda place: _distance(place, taken))
        if one == agent:
            break
        taken.add(place)
    return place
