"""The first page of `/settings`: each setting's value, and where that comes from."""

from bot.cards import Button, Card, Fields, in_rows
from bot.commands.declare import Call
from bot.configuration import NEWS_SOURCES, TOOLS
from bot.local_time import hours_text, zone_label
from bot.notifying import KINDS
from core.language import Language, listed, speaking, spoken, tr, tr_context, tr_later
from core.people import Loudness

_APPS = {"last": tr_later("the app I last wrote in"), "both": tr_later("both apps")}
_ORIGINS = {
    "default": tr_later("{value} (default)"),
    "chat": tr_later("{value} (from chat)"),
    "the environment": tr_later("{value} (from the environment)"),
}


def menu_card(call: Call) -> Card:
    rows = _rows(call)
    with speaking(Language.ENGLISH):
        data = {page: {"value": value, "from": by} for page, (_, value, by) in _rows(call).items()}
    return Card(
        "settings",
        tr("Settings"),
        [Fields([(label, tr(_ORIGINS[by], value=value)) for label, value, by in rows.values()])],
        in_rows([setting_button(label, page) for page, (label, _, _) in rows.items()], 2),
        data,
    )


def setting_button(label: str, words: str) -> Button:
    return Button(label, f"/settings {words}".strip(), in_place=True)


def app_text(choice: str) -> str:
    return tr(_APPS[choice]) if choice in _APPS else choice.capitalize()


def level_text(level: Loudness) -> str:
    return {
        "on": tr_context("a switch", "on"),
        "silent": tr_context("a switch", "silent"),
        "off": tr_context("a switch", "off"),
    }[level]


def _rows(call: Call) -> dict[str, tuple[str, str, str]]:
    preferences, configuration = call.person.preferences, call.desk.configuration
    zone, all_on = configuration.timezone_of(call.person), tr("all on")
    hushed = listed(
        f"{_kind_text(kind)} {level_text(level)}" for kind, level in preferences.loudness.items() if level != "on"
    )
    quiet = preferences.quiet_hours and hours_text(*preferences.quiet_hours)
    rows: dict[str, tuple[str, str, str]] = {
        "timezone": (tr("Time zone"), zone_label(zone.value), zone.by),
        "notices": (tr("Notices"), hushed or all_on, "chat" if hushed else "default"),
        "quiet": (tr("Quiet hours"), quiet or tr_context("no quiet hours", "none"), "chat" if quiet else "default"),
        "app": (
            tr("Notices go to"),
            app_text(preferences.notices_to),
            "default" if preferences.notices_to == "last" else "chat",
        ),
    }
    if call.person.role == "owner":
        for page, label, setting in (("news", tr("News sources"), NEWS_SOURCES), ("tools", tr("Tools"), TOOLS)):
            off = configuration.switched_off(setting)
            rows[page] = (label, f"{listed(sorted(off.value))} {level_text('off')}" if off.value else all_on, off.by)
    return rows


def _kind_text(kind: str) -> str:
    """The word that is typed is itself English."""
    return kind if spoken() is Language.ENGLISH else tr(KINDS[kind])
