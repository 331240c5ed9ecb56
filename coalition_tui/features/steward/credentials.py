"""Passwords, tokens and keys in a text. detect-secrets knows the vendors' tokens."""

import importlib
import re
from functools import cache

from coalition_tui.protocol.masking import PREFIXED_TOKEN

_DETECTORS = {
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
    "telegram_token": "TelegramBotTokenDetector",
}
_LONG_WORD = re.compile(r"\S{20,2000}")
# Forms that it lacks. It knows the prefixed tokens only at yesterday's length.
_KEY_OR_JWT = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY|\beyJ[\w-]{8,2000}\.eyJ[\w-]{8}")
_WEBHOOK = re.compile(
    r"https?://(?:(?:[\w-]+\.){0,3}(?:web)?hooks?\.[\w.-]{1,100}"
    r"|(?!(?:www\.)?git)\S{1,200}?/(?:incoming)?(?:web)?hook\w{0,2})/(\S{1,500})",
    re.I,
)
_KEY = r"(?:secret|api|access|private|auth)[ _-]?key(?:_base)?"
_NAME = rf"(?:pass(?:word|wd|phrase)|(?<=[_-])(?:pass|pwd)|{_KEY}|secret|token)"
_VALUE = r"""(?P<quote>["']?)(?P<value>[^\s"'`,;]{1,200})"""
_ASSIGNED = re.compile(rf"""(?P<name>{_NAME})["']?(?P<sign> ?[:=] ?| is | (?=\S))(?<!==){_VALUE}""", re.I)
# In each of these places, whatever stands there is a secret.
_IN_ITS_PLACE = [
    re.compile(pattern, re.I)
    for pattern in (
        r"://[^\s/:@]{0,100}:(?P<value>[^\s/@]{3,200})@",
        rf"""\bcurl\b(?:.|\\\n){{0,500}}? (?:-[a-z]{{0,5}}u ?|--user[ =])["']?[^\s:]{{1,100}}:{_VALUE}""",
        rf"\b(?:mysql\w*|sshpass)\b.{{0,200}}? (?-i:-p)(?:(?<=sshpass -p) )?{_VALUE}",
        r"""\bauthorization["']?: ?["']?(?:basic|token|bearer) (?P<value>(?!(?-i:[a-z]+)\b)\S{8,200})""",
        rf"\bredis-cli\b.{{0,200}}? -a {_VALUE}",
        r"\bbearer (?P<value>(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,200})",
    )
]
# Such as $TOKEN, <your key>, os.environ[...], a path, or a stand-in.
_POINTS_TO_ONE = re.compile(
    r"[$<{*%(\[/~.…=]|[\w.]*[(\[]|[a-z_]+(?:\.[a-z_]+)+\W*$|your|my[_-]|change[_-]?me|example|redacted|x{3,}\b"
    r"|(?:none|null|true|false|pass|password|secret|token)\W*$",
    re.I,
)


@cache
def _vendors() -> list[re.Pattern[str]]:
    """Loaded at the first long word: the library brings an HTTP client with it."""
    plugins = {name: importlib.import_module(f"detect_secrets.plugins.{name}") for name in _DETECTORS}
    return [pattern for name, detector in _DETECTORS.items() for pattern in getattr(plugins[name], detector).denylist]


def holds_a_credential(text: str) -> bool:
    placed = (match["value"] for pattern in _IN_ITS_PLACE for match in pattern.finditer(text))
    return bool(
        PREFIXED_TOKEN.search(text)
        or _KEY_OR_JWT.search(text)
        or any(pattern.search(word) for word in _LONG_WORD.findall(text) for pattern in _vendors())
        or any(_has_a_key(match[1]) for match in _WEBHOOK.finditer(text))
        or any(not _POINTS_TO_ONE.match(value) for value in placed)
        or any(_is_literal(text, match) for match in _ASSIGNED.finditer(text))
    )


def _has_a_key(path: str) -> bool:
    """A page about webhooks has words in its path, and a webhook has a key."""
    return any(re.search(r"\d", part) for part in re.findall(r"[A-Za-z0-9]{12,}|[0-9a-f-]{36}", path))


def _is_literal(text: str, match: re.Match[str]) -> bool:
    """Whether what follows a name such as `password` is the secret itself, and not code or prose."""
    value = match["value"].rstrip(".)!?")
    name = re.split(r"[^\w-]", text[max(0, match.start() - 60) : match.end("name")])[-1]
    is_flag = name.startswith("--")
    if len(value) < 4 or _POINTS_TO_ONE.match(value) or (match["sign"] == " " and not is_flag):
        return False
    is_password = "pass" in match["name"].lower() or "pwd" in match["name"].lower()
    is_a_setting = match["sign"].strip() in ("=", ":") and (name.isupper() or is_flag)
    is_a_variable = re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value) and not match["quote"]
    if (is_a_setting or (match["quote"] and is_password)) and not is_a_variable:
        return len(value) >= (4 if is_password else 8) and value.lower() not in ("required", "optional", "missing")
    if is_password:
        return len(value) >= 6 and re.search(r"[\d!@#$%^&]", value) is not None
    return re.match(r"(?=\S*\d)(?=\S*[A-Za-z])[\w+/-]{12}", value) is not None
