"""Making an agent's own work fit to store: credentials masked, and long text cut with a mark."""

import re

MASK = "[masked]"

# A value holds nothing that a shell acts on, so a mask can never hide a part of a command that does something.
_VALUE = r"[\w+/=.~-]"
_KNOWN_PREFIXES = "sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|hf_|npm_|pypi-|coal_"
_NAMES = r"password|passwd|passphrase|secret|token|api[ _-]?key|access[ _-]?key|secret[_-]?key"
_LINE_END = r"(?:\r?\n|\\n)[+ -]?"

# Each pattern keeps its first group. It is tried only on text that holds one of its hints, in lower case.
_PATTERNS = [
    (
        ("private key-----",),
        re.compile(rf"(PRIVATE KEY-----{_LINE_END})(?:[A-Za-z0-9+/=]{{4,}}+(?:{_LINE_END}(?!--))?)++"),
    ),
    (
        ("sk-", "k_live_", "k_test_", "gh", "github_pat_", "glpat-", "xox", "aiza", "hf_", "npm_", "pypi-", "coal_"),
        re.compile(rf"(?:(?<![\w-])|(?<=\\n))({_KNOWN_PREFIXES})(?=[\w-]{{0,200}}[0-9A-Z])[\w-]{{20,}}"),
    ),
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


def masked(text: str) -> str:
    lowered = text.lower()
    if "secret" in lowered and _SAYS_SECRET.search(text):
        text = _ITS_VALUE.sub(rf"\1{MASK}", text)
    for hints, pattern in _PATTERNS:
        if any(hint in lowered for hint in hints):
            text = pattern.sub(rf"\1{MASK}", text)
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
