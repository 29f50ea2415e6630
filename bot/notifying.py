"""What kind of notice each one is, and how loudly a person wants it."""

from datetime import time

from core.language import tr, tr_context, tr_later
from core.people import Loudness, Notice, Preferences

KINDS = {
    "stops": tr_later("Stops that fill"),
    "problems": tr_later("Problems and security"),
    "fills": tr_later("Other fills"),
    "alerts": tr_later("Alerts and kill criteria"),
    "orders": tr_later("Order updates and fresh cards"),
    "warnings": tr_later("Warnings near a stop"),
    "dividends": tr_later("Dividends and splits"),
    "briefs": tr_later("Briefs and reviews"),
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
    "outage:",
    "outage_over:",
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
        return tr("You have no quiet hours.")
    start, end = preferences.quiet_hours
    sounding = [tr(KINDS[kind]).lower() for kind in URGENT if preferences.loudness.get(kind, "on") == "on"]
    muted = [tr(KINDS[kind]).lower() for kind in URGENT if preferences.loudness.get(kind, "on") != "on"]
    if end_assumed:
        hours = tr("Quiet from {start:%H:%M} to {end:%H:%M} (I assumed the end).", start=start, end=end)
    else:
        hours = tr("Quiet from {start:%H:%M} to {end:%H:%M}.", start=start, end=end)
    between = tr_context("between kinds of notice", "; ")
    sounds = tr(
        "These still sound: {kinds}. All else arrives without a sound, warnings near a stop included.",
        kinds=between.join([*sounding, tr("reminders that you asked for")]),
    )
    hushed = tr("⚠️ You have hushed these at all hours, under /settings notices: {kinds}.", kinds=between.join(muted))
    return " ".join([hours, sounds, *[hushed] * bool(muted)])
