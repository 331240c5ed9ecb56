"""The programs that can be wrapped."""

from coalition_tui.runner.wrap.claude import Claude
from coalition_tui.runner.wrap.codex import Codex
from coalition_tui.runner.wrap.dialect import Dialect
from coalition_tui.runner.wrap.gemini import Gemini

DIALECTS: dict[str, Dialect] = {dialect.kind: dialect for dialect in (Claude(), Codex(), Gemini())}
