"""A time of day, as people type it."""

CLOCK = r"([0-9]{1,2})(?:[:.]([0-9]{2}))? ?(am|pm)?"
HALF_A_DAY, DAY = 12 * 60, 24 * 60


def minutes_meant(hour: str, minute: str | None, half: str | None) -> list[int]:
    """Of `CLOCK`'s groups, after midnight: as written, then in the other half of the day if that could be meant."""
    if int(hour) > (12 if half else 24) or int(minute or 0) >= 60:
        return []
    written = (int(hour) % 12 + 12 * (half == "pm") if half else int(hour) % 24) * 60 + int(minute or 0)
    return [written] if half else [written, (written + HALF_A_DAY) % DAY]


def is_by_24_hours(hour: str) -> bool:
    return hour.startswith("0") or int(hour) > 12
