"""What a model writes in an argument where it has nothing to say."""

# A model that is made to fill in every argument writes one of these where it has nothing to say.
_NOTHING = ("", "null")
# These could be a fact's value, but nobody chooses them as a key.
_NO_KEY = (*_NOTHING, "none", "undefined")


def means_nothing(value: object) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def is_real_key(value: object) -> bool:
    return value is not None and str(value).strip().lower() not in _NO_KEY
