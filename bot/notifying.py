"""What kind of notice each one is, and how loudly a person wants it."""

from datetime import time

from core.people import Loudness, Notice, Preferences

KINDS = {
    "stops": "Stops that fill",
    "problems": "Problems and security",
    "fills": "Other fills",
    "orders": "Order updates and fresh cards",
    "warnings": "Warnings near a stop",
    "dividends": "Dividends and splits",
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
    if notice.key.startswith("near:"):
        return "warnings"
    return "dividends" if notice.key.startswith(("split:", "dividend:")) else "orders"


def loudness(notice: Notice, preferences: Preferences, local_time: time) -> Loudness:
    if notice.kind == "rule_draft" or notice.key.startswith("reminder:"):
        # The person has just asked for it, or asked for it at this time.
        return "on"
    kind = kind_of(notice)
    chosen = preferences.loudness.get(kind, "on")
    return "silent" if chosen == "on" and kind not in URGENT and preferences.is_quiet(local_time) else chosen
