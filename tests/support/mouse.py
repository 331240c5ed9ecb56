"""What a terminal writes for the mouse. Places count from 0."""


def _report(button, place, end="M"):
    return f"\x1b[<{button};{place[0] + 1};{place[1] + 1}{end}"


def point(place):
    return _report(35, place)


def click(place, button=0):
    return _report(button, place) + _report(button, place, "m")


def drag(*places):
    return [_report(0, places[0]), *(_report(32, place) for place in places[1:]), _report(0, places[-1], "m")]


def wheel(place, *, up):
    return _report(64 if up else 65, place)
