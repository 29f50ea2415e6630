"""`/settings`: a menu of buttons, each of which is a command that can be typed too."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from agent.tools import ALL_TOOLS
from bot.cards import Button, Card, Fields, Text, in_rows
from bot.commands.declare import Call, Subject
from bot.configuration import NEWS_SOURCES, TOOLS
from bot.local_time import quiet_hours_in, zone_label, zone_named
from bot.notifying import KINDS, URGENT, quiet_sentence
from core.errors import BadInput
from core.language import Language, speaking, tr
from core.people import Loudness, Preferences
from market.news import SOURCES
from storage import people

commands = Subject("The desk")

_LEVELS: tuple[Loudness, ...] = ("on", "silent", "off")
_APPS = {"last": "the app I last wrote in", "telegram": "Telegram", "discord": "Discord", "both": "both apps"}
_LANGUAGES = {Language.ENGLISH: "English", Language.CHINESE: "简体中文"}
_CITIES = ("New York", "Los Angeles", "London", "Berlin", "Shanghai", "Sydney")
_OTHER_NAMES = {r"^(time[ -]zone|tz)\b": "timezone", r"^quiet hours\b": "quiet"}


@commands.command("settings", "/settings timezone london · /settings quiet 10pm-7am · /settings notices fills silent")
async def settings(call: Call) -> Card:
    """Time zone, notices, quiet hours, news sources and tools."""
    typed = call.words.lower()
    for other, name in _OTHER_NAMES.items():
        typed = re.sub(other, name, typed)
    page, _, words = typed.partition(" ")
    if not page:
        return _menu(call)
    if page not in _PAGES:
        raise BadInput(f"The settings are {', '.join(_PAGES)}; /settings alone has buttons for them.")
    return await _PAGES[page](call, words)


@commands.command("lang", "/lang zh · /lang en")
async def lang(call: Call) -> Card:
    """Switch between English and Chinese."""
    buttons = [[Button(name, f"/lang {language}", in_place=True) for language, name in _LANGUAGES.items()]]
    if not call.words:
        return Card("question", "Language · 语言", buttons=buttons)
    language = Language.of_locale("zh" if re.search(r"(?i)^(cn|chinese|mandarin)|[中汉简]", call.words) else call.words)
    if language is Language.ENGLISH and not re.match(r"(?i)en|英", call.words):
        raise BadInput(tr("The desk speaks English and Simplified Chinese: /lang en or /lang zh."))
    await prefer(call, replace(call.person.preferences, language=language))
    with speaking(language):
        return Card("notice", tr("I will speak English from now on"), data={"language": language})


def _menu(call: Call) -> Card:
    preferences, configuration = call.person.preferences, call.desk.configuration
    zone = configuration.timezone_of(call.person)
    hushed = ", ".join(f"{kind} {level}" for kind, level in preferences.loudness.items() if level != "on")
    quiet = preferences.quiet_hours and "{:%H:%M} to {:%H:%M}".format(*preferences.quiet_hours)
    rows = {
        "timezone": ("Time zone", zone_label(zone.value), zone.by),
        "notices": ("Notices", hushed or "all on", "chat" if hushed else "default"),
        "quiet": ("Quiet hours", quiet or "none", "chat" if quiet else "default"),
        "app": (
            "Notices go to",
            _APPS[preferences.notices_to],
            "default" if preferences.notices_to == "last" else "chat",
        ),
    }
    if call.person.role == "owner":
        for page, label, setting in (("news", "News sources", NEWS_SOURCES), ("tools", "Tools", TOOLS)):
            off = configuration.switched_off(setting)
            rows[page] = (label, f"{', '.join(sorted(off.value))} off" if off.value else "all on", off.by)
    return Card(
        "settings",
        "Settings",
        [
            Fields(
                [
                    (label, f"{value} ({'default' if by == 'default' else f'from {by}'})")
                    for label, value, by in rows.values()
                ]
            )
        ],
        in_rows([_button(label, page) for page, (label, _, _) in rows.items()], 2),
        {page: {"value": value, "from": by} for page, (_, value, by) in rows.items()},
    )


async def _timezone(call: Call, words: str) -> Card:
    if call.desk.configuration.timezone_of(call.person).by == "the environment":
        raise BadInput("POCKETDESK_TIMEZONE is set in the environment, which outranks chat; change it there.")
    if not words:
        choices = [_button(city, f"timezone {city}") for city in _CITIES]
        return _page(
            "Which time zone?", "Tap one, or type a city or a name like Asia/Tokyo.", in_rows(choices, 3), "timezone"
        )
    call = await prefer(call, replace(call.person.preferences, timezone=zone_named(words)))
    await call.desk.timetable.follow_zones()
    return _menu(call)


async def _notices(call: Call, words: str) -> Card:
    if words:
        kind, _, typed = words.partition(" ")
        level = next((each for each in _LEVELS if each == typed), None)
        if kind not in KINDS or level is None:
            raise BadInput(f"Name a kind ({', '.join(KINDS)}) and on, silent or off.")
        call = await prefer(
            call, replace(call.person.preferences, loudness=call.person.preferences.loudness | {kind: level})
        )
    levels = {kind: call.person.preferences.loudness.get(kind, "on") for kind in KINDS}
    rows = [
        [_button(f"{KINDS[kind]}: {level}", f"notices {kind} {_LEVELS[(_LEVELS.index(level) + 1) % len(_LEVELS)]}")]
        for kind, level in levels.items()
    ]
    return _page(
        "Notices", "Tap to step through on, silent and off. What follows from your own tap is always shown.", rows
    )


async def _quiet(call: Call, words: str) -> Card:
    if not words:
        choices = [_button(each, f"quiet {each}") for each in ("22:00-07:00", "23:00-08:00", "Off")]
        text = f"In them notices arrive without a sound, except {' and '.join(URGENT)}. Tap one, or type your own."
        return _page("Quiet hours", text, [choices], "quiet")
    hours, end_assumed = quiet_hours_in(words)
    call = await prefer(call, replace(call.person.preferences, quiet_hours=hours))
    menu = _menu(call)
    return replace(menu, blocks=[Text(quiet_sentence(call.person.preferences, end_assumed)), *menu.blocks])


async def _app(call: Call, words: str) -> Card:
    linked = await people.platforms_of(call.desk.db.reader, call.person_id)
    choices = ["last", *linked, *["both"] * (len(linked) > 1)]
    if not words:
        text = "If that app is down, the other one gets them. With both, trade cards go to both too. /link adds an app."
        return _page(
            "Where should notices go?",
            text,
            [[_button(_APPS[each][0].upper() + _APPS[each][1:], f"app {each}")] for each in choices],
        )
    if words not in choices:
        raise BadInput(f"Choose one of {', '.join(choices)}; /link adds another app.")
    return _menu(await prefer(call, replace(call.person.preferences, notices_to=words)))


async def _news(call: Call, words: str) -> Card:
    in_use = {name for source in call.desk.news.sources for name in source.switches}
    unused = ", ".join(name for name in SOURCES if name not in in_use)
    note = " “market” is all the feeds that come with prices."
    note += f" Not asked even when on, for want of a key or of live prices: {unused}." if unused else ""
    return await _switches(call, "news", "News sources", NEWS_SOURCES, SOURCES, words, note)


async def _tools(call: Call, words: str) -> Card:
    names = [tool.name for tool in ALL_TOOLS if tool.name not in call.desk.configuration.absent_tools]
    return await _switches(call, "tools", "The agent's tools", TOOLS, names, words)


async def _switches(
    call: Call, page: str, title: str, setting: str, names: Sequence[str], words: str, note: str = ""
) -> Card:
    call.require_owner()
    off = call.desk.configuration.switched_off(setting)
    if off.by == "the environment":
        raise BadInput(f"{setting.upper()} is set in the environment, which outranks chat; change it there.")
    value = off.value
    if words:
        name, _, state = words.partition(" ")
        if name not in names or state not in ("on", "off"):
            raise BadInput(f"Name one of {', '.join(names)}, and on or off.")
        value = value | {name} if state == "off" else value - {name}
        await call.desk.configuration.save(**{setting: sorted(value)})
    buttons = [
        _button(f"{name}: {'off' if name in value else 'on'}", f"{page} {name} {'on' if name in value else 'off'}")
        for name in names
    ]
    return _page(title, f"Tap to switch one, for everyone on this desk.{note}", in_rows(buttons, 2))


async def prefer(call: Call, preferences: Preferences) -> Call:
    async with call.desk.db.transaction() as tx:
        await people.set_preferences(tx, call.person_id, preferences)
    return replace(call, person=replace(call.person, preferences=preferences))


def _button(label: str, words: str) -> Button:
    return Button(label, f"/settings {words}".strip(), in_place=True)


def _page(title: str, text: str, rows: Sequence[Sequence[Button]], typed_for: str | None = None) -> Card:
    awaiting = f"/settings {typed_for} {{}}" if typed_for else None
    return Card("settings", title, [Text(text)], [*rows, [_button("Back", "")]], awaiting=awaiting)


_PAGES: dict[str, Callable[[Call, str], Awaitable[Card]]] = {
    "timezone": _timezone,
    "notices": _notices,
    "quiet": _quiet,
    "app": _app,
    "news": _news,
    "tools": _tools,
}
