"""What kind of notice each one is, and how loudly a person wants it."""

from datetime import time

from core.people import Loudness, Notice, Preferences

KINDS = {
    "stops": "Stops that fill",
    "problems": "Problems and security",
    "fills": "Other fills",
    "alerts": "Alerts and kill criteria",
    "orders": "Order updates and fresh cards",
    "warnings": "Warnings near a stop",
    "dividends": "Dividends and splits",
    "briefs": "Briefs and reviews",
}
# Quiet hours do not hush these.
URGENT = ("stops", "problems")

_PROBLEM_KEYS = (
    "delayed:",
    "daily_loss:",
    "void:",
    "access:",
    "failed:",
    "unprotected:",
    "breach:",
    "outside:",
    "catch_up:",
)


def kind_of(notice: Notice) -> str:
    order = notice.facts.get("order") or {}
    if notice.kind == "fill":
        return "stops" if order.get("role") == "stop" else "fills"
    if notice.key.startswith(_PROBLEM_KEYS) or order.get("status") in ("refused", "unsent"):
        return "problems"
    if notice.key.startswith(("brief:", "review:")):
        return "briefs"
    if notice.key.startswith(("alert:", "unchecked:", "thesis:")):
        return "alerts"
    if notice.key.startswith("near:"):
        return "warnings"
    return "dividends" if notice.key.startswith(("split:", "dividend:")) else "orders"


def loudness(notice: Notice, preferences: Preferences, local_time: time) -> Loudness:
    if notice.kind in ("rule_draft", "thesis_draft") or notice.key.startswith("reminder:"):
        # The person has just asked for it, or asked for it at this time.
        return "on"
    kind = kind_of(notice)
    chosen = preferences.loudness.get(kind, "on")
    return "silent" if chosen == "on" and kind not in URGENT and preferences.is_quiet(local_time) else chosen


def quiet_sentence(preferences: Preferences, end_assumed: bool) -> str:
    """The quiet hours read back, with exactly what still sounds in them."""
    if preferences.quiet_hours is None:
        return "You have no quiet hours."
    start, end = preferences.quiet_hours
    sounding = [KINDS[kind].lower() for kind in URGENT if preferences.loudness.get(kind, "on") == "on"]
    muted = [KINDS[kind].lower() for kind in URGENT if preferences.loudness.get(kind, "on") != "on"]
    return (
        f"Quiet from {start:%H:%M} to {end:%H:%M}{' (I assumed the end)' * end_assumed}. "
        f"These still sound: {'; '.join([*sounding, 'reminders that you asked for'])}. "
        "All else arrives without a sound, warnings near a stop included."
    ) + (f" ⚠️ You have hushed these at all hours, under /settings notices: {'; '.join(muted)}." if muted else "")
