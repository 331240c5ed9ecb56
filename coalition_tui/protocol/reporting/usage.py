"""The tokens of a model call, and their price."""

from contextlib import suppress
from typing import NamedTuple

_MOST_TOKENS = 10**8


def count_in(value: object) -> int:
    digits = str(value).removesuffix(".0")
    is_a_count = digits.isascii() and digits.isdigit() and len(digits) < 20
    if is_a_count:
        return min(int(digits), _MOST_TOKENS)
    return 0


class Usage(NamedTuple):
    """Counts of tokens. Those from and to the cache are part of `tokens_in`."""

    tokens_in: int = 0
    tokens_out: int = 0
    from_cache: int = 0
    to_cache: int = 0

    @property
    def total(self) -> int:
        return self.tokens_in + self.tokens_out

    def in_words(self, model: str) -> str:
        if not self.total:
            return ""
        cached = f" ({self.from_cache:,} from the cache)" if self.from_cache else ""
        tokens = f"{self.tokens_in:,} tokens in{cached}, {self.tokens_out:,} out"
        return " · ".join(filter(None, [tokens, self._cost(model)]))

    def _cost(self, model: str) -> str:
        """By the table that comes with the package genai-prices. Nothing is fetched."""
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=self.tokens_in,
            output_tokens=self.tokens_out,
            cache_read_tokens=self.from_cache,
            cache_write_tokens=self.to_cache,
        )
        with suppress(LookupError, ValueError):
            dollars = genai_prices.calc_price(usage, model).total_price
            amount = f"{dollars:.6f}".rstrip("0").ljust(4, "0")
            return f"${amount} at list price"
        return ""
