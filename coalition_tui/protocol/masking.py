"""Making an agent's own work fit to store: credentials masked, and long text cut with a mark."""

import re
from collections.abc import Callable

MASK = "[masked]"

_OWN_TOKEN = re.compile(r"coal_[0-9a-f]{32,}")
_OPAQUE_WORD = re.compile(r"(?=[\w+=-]{0,15}\d|[\w+=-]{16})[\w+=-]{3,}", re.ASCII)

_VALUE = r"[\w+/=.~-]"
_PREFIXES = (
    *("sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
    *("glpat-", "xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "AIza", "hf_", "npm_", "pypi-", "coal_"),
)
PREFIXED_TOKEN = re.compile(rf"(?:(?<![\w-])|(?<=\\n))({'|'.join(_PREFIXES)})(?=[\w-]{{0,200}}[0-9A-Z])[\w-]{{20,}}")
_NAMES = r"password|passwd|passphrase|secret|token|api[ _-]?key|access[ _-]?key|secret[_-]?key"
_LINE_END = r"(?:\r?\n|\\n)[+ -]?"

# Each pattern keeps its first group. It is tried only on text that holds one of its hints, in lower case.
_PATTERNS = [
    (
        ("private key-----",),
        re.compile(rf"(PRIVATE KEY-----{_LINE_END})(?:[A-Za-z0-9+/=]{{4,}}+(?:{_LINE_END}(?!--))?)++"),
    ),
    (tuple(prefix.lower() for prefix in _PREFIXES), PREFIXED_TOKEN),
    (("akia", "asia"), re.compile(r"\b(AKIA|ASIA)[0-9A-Z]{16}\b")),
    (("eyj",), re.compile(r"()\beyJ[\w-]{8,2000}+\.eyJ[\w-]{8,}+\.[\w-]*")),
    (("://",), re.compile(r"(://[\w.%+-]{0,100}:)[\w.%+=~!-]{3,200}(?=@)")),
    (
        ("bearer ", "basic "),
        re.compile(rf"(?i)\b(bearer |authorization: basic )(?={_VALUE}{{0,200}}\d){_VALUE}{{12,}}"),
    ),
    (
        ("pass", "secret", "token", "key"),
        re.compile(rf"""(?i)((?:{_NAMES})\\?["']? ?[:=] ?\\?["']?)(?![./~])(?={_VALUE}{{0,200}}\d){_VALUE}{{8,}}"""),
    ),
    (
        ("pass", "secret", "token", "key"),
        re.compile(rf"""(?i)((?:{_NAMES})\\?["']? ?[:=] ?\\?["'])(?![./~]){_VALUE}{{16,}}(?=\\?["'])"""),
    ),
]


# An agent's own trace of a call such as `remember`, as JSON, as JSON inside JSON, or as a title.
_SAYS_SECRET = re.compile(r"""\bsecret\\*["']?(?:: ?|=)[Tt]rue\b""")
_ITS_VALUE = re.compile(r"""(\b(?:value|text)\\*["']?(?:: ?|=)\\*["']?)(?:(?<=["'])[^"'\\$`;|&<>\n]+|\d+)""")


def without_own_tokens(text: str) -> str:
    """The text with Coalition's own tokens masked. Unlike other credentials, these have no place in any text."""
    if "coal_" in text:
        return _OWN_TOKEN.sub(f"coal_{MASK}", text)
    return text


def masked(text: str) -> str:
    return _masked(text, rf"\1{MASK}")


def masked_for_approval(text: str) -> str:
    """A person is to allow what this text does, so a mask stands for one opaque word, and never for a path or more."""

    def mask_opaque_words(found: re.Match[str]) -> str:
        return found[1] + _OPAQUE_WORD.sub(MASK, found[0].removeprefix(found[1]))

    return _masked(text, mask_opaque_words)


def _masked(text: str, mask: str | Callable[[re.Match[str]], str]) -> str:
    text = without_own_tokens(text)
    lowered = text.lower()
    if "secret" in lowered and _SAYS_SECRET.search(text):
        text = _ITS_VALUE.sub(mask, text)
    for hints, pattern in _PATTERNS:
        if any(hint in lowered for hint in hints):
            text = pattern.sub(mask, text)
    return text


def cut(text: str, most_bytes: int) -> str:
    """Text that is too long keeps its beginning and its end, where a command's verdict is."""
    raw = text.encode(errors="replace")
    if len(raw) <= most_bytes:
        return raw.decode()  # Without any lone surrogate, which no JSON or database could take.
    half = most_bytes // 2 - 40
    mark = f"\n[{len(raw) - 2 * half:,} bytes were cut here]\n"
    return raw[:half].decode(errors="ignore") + mark + raw[-half:].decode(errors="ignore")


def storable(text: str, most_bytes: int) -> str:
    """Masking can make text a little longer, hence the second cut."""
    return cut(masked(cut(text, most_bytes)), most_bytes)
