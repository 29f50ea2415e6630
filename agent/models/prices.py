"""What a call costs. An unknown hosted model is dear, never free."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from agent.models.providers import Profile
from core.messages import Usage
from core.money import ZERO

# Providers that charge for writing to their cache charge up to this.
_CACHE_WRITE = Decimal("1.25")


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens."""

    input: Decimal
    output: Decimal
    # Default: as much as any other input.
    cached: Decimal | None = None

    def of(self, usage: Usage) -> Decimal:
        fresh = max(0, usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens)
        read = usage.cached_tokens * (self.input if self.cached is None else self.cached)
        written = (fresh + usage.cache_write_tokens * _CACHE_WRITE) * self.input
        return (read + written + usage.output_tokens * self.output).scaleb(-6)


CEILING = Price(Decimal(10), Decimal(50))
CEILING_AUDIO_HOUR = Decimal(1)
# Newer than the price list.
_UNLISTED = {"claude-sonnet-5-6": Price(Decimal(2), Decimal(10)), "claude-opus-5-6": Price(Decimal(4), Decimal(20))}
_LISTED_AS = {"gemini": "google"}


class Prices:
    def __init__(self, overrides: Mapping[str, Price]) -> None:
        self._overrides = overrides

    def cost(self, profile: Profile, usage: Usage, now: datetime) -> Decimal:
        known = self._known(profile, usage, now)
        return CEILING.of(usage) if known is None else known

    def is_known(self, profile: Profile, now: datetime) -> bool:
        return self._known(profile, Usage(1, 1), now) is not None

    def audio_hour(self, profile: Profile, override: Decimal | None) -> Decimal:
        """Dollars to transcribe an hour."""
        if override is not None or profile.provider.key_setting is None:
            return override or ZERO
        import genai_prices

        hour = genai_prices.Usage(audio_seconds=3600, input_audio_seconds=3600)
        try:
            listed = genai_prices.calc_price(hour, profile.model, provider_id=profile.provider.name).total_price
        except LookupError:
            return CEILING_AUDIO_HOUR
        # A model that is priced by tokens comes to zero.
        return listed or CEILING_AUDIO_HOUR

    def _known(self, profile: Profile, usage: Usage, now: datetime) -> Decimal | None:
        # A price that is set for this model is its price by API key.
        if profile.model in self._overrides and not profile.provider.is_plan:
            return self._overrides[profile.model].of(usage)
        if profile.provider.key_setting is None:
            return ZERO
        if profile.model in _UNLISTED:
            return _UNLISTED[profile.model].of(usage)
        import genai_prices

        counted = genai_prices.Usage(
            input_tokens=max(usage.input_tokens, usage.cached_tokens + usage.cache_write_tokens),
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        )
        provider = _LISTED_AS.get(profile.provider.name, profile.provider.name)
        try:
            found = genai_prices.calc_price(counted, profile.model, provider_id=provider, genai_request_timestamp=now)
        except LookupError:
            return None
        # The list has entries with no prices, which it adds up to zero.
        return found.total_price if found.total_price or profile.model.endswith(":free") else None
