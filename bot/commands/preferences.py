"""`/settings`: a menu of buttons, each of which is a command that can be typed too."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from agent.tools import ALL_TOOLS
from bot.cards import Button, Card, Text, in_rows
from bot.cards.layout import labelled
from bot.commands.declare import Call, Subject
from bot.commands.settings_menu import app_text, level_text, menu_card, setting_button
from bot.configuration import NEWS_SOURCES, TOOLS
from bot.local_time import quiet_hours_in, zone_named
from bot.notifying import KINDS, quiet_sentence
from core.errors import BadInput
from core.language import Language, capitalised, listed, speaking, tr, tr_context, tr_later
from core.people import Loudness, Preferences
from market.news import SOURCES
from storage import people

commands = Subject("The desk")

_LEVELS: tuple[Loudness, ...] = ("on", "silent", "off")
_LANGUAGES = {Language.ENGLISH: "English", Language.CHINESE: "简体中文"}
_CITIES = (
    tr_later("New York"),
    tr_later("Los Angeles"),
    tr_later("London"),
    tr_later("Berlin"),
    tr_later("Shanghai"),
    tr_later("Sydney"),
)
_OTHER_NAMES = {
    r"^(time[ -]zone|tz)\b": "timezone",
    r"^quiet hours\b": "quiet",
    r"^时区 ?": "timezone ",
    r"^免打扰 ?": "quiet ",
}


@commands.command("settings", "/settings timezone london · /settings quiet 10pm-7am · /settings notices fills silent")
async def settings(call: Call) -> Card:
    """Time zone, notices, quiet hours, news sources and tools."""
    typed = call.words.lower()
    for other, name in _OTHER_NAMES.items():
        typed = re.sub(other, name, typed)
    page, _, words = typed.partition(" ")
    if not page:
        return menu_card(call)
    if page not in _PAGES:
        raise BadInput(tr("The settings are {names}; /settings alone has buttons for them.", names=listed(_PAGES)))
    return await _PAGES[page](call, words)


@commands.command("lang", "/lang zh · /lang en")
async def lang(call: Call) -> Card:
    """Switch between English and Chinese."""
    buttons = [[Button(name, f"/lang {language}", in_place=True) for language, name in _LANGUAGES.items()]]
    if not call.words:
        return Card("question", "Language · 语言", buttons=buttons)
    if (language := Language.named(call.words)) is None:
        raise BadInput(tr("The desk speaks English and Simplified Chinese: /lang en or /lang zh."))
    await prefer(call, replace(call.person.preferences, language=language))
    for follow in call.desk.outbox.on_new_language.values():
        follow(call.person_id)
    with speaking(language):
        return Card("notice", tr("I will speak English from now on"), data={"language": language})


async def _timezone(call: Call, words: str) -> Card:
    if call.desk.configuration.timezone_of(call.person).by == "the environment":
        raise BadInput(_outranked("pocketdesk_timezone"))
    if not words:
        choices = [setting_button(tr(city), f"timezone {city}") for city in _CITIES]
        return _page(
            tr("Which time zone?"),
            tr("Tap one, or type a city or a name like Asia/Tokyo."),
            in_rows(choices, 3),
            "timezone",
        )
    call = await prefer(call, replace(call.person.preferences, timezone=zone_named(words)))
    await call.desk.timetable.follow_zones()
    return menu_card(call)


async def _notices(call: Call, words: str) -> Card:
    if words:
        kind, _, typed = words.partition(" ")
        level = next((each for each in _LEVELS if each == typed), None)
        if kind not in KINDS or level is None:
            raise BadInput(tr("Name a kind ({kinds}) and on, silent or off.", kinds=listed(KINDS)))
        call = await prefer(
            call, replace(call.person.preferences, loudness=call.person.preferences.loudness | {kind: level})
        )
    levels = {kind: call.person.preferences.loudness.get(kind, "on") for kind in KINDS}
    rows = [
        [
            setting_button(
                labelled(tr(KINDS[kind]), level_text(level)),
                f"notices {kind} {_LEVELS[(_LEVELS.index(level) + 1) % len(_LEVELS)]}",
            )
        ]
        for kind, level in levels.items()
    ]
    return _page(
        tr("Notices"),
        tr("Tap to step through on, silent and off. What follows from your own tap is always shown."),
        rows,
    )


async def _quiet(call: Call, words: str) -> Card:
    if not words:
        choices = [setting_button(each, f"quiet {each}") for each in ("22:00-07:00", "23:00-08:00")]
        choices.append(setting_button(tr_context("a switch", "Off"), "quiet Off"))
        text = tr("In them notices arrive without a sound, except stops and problems. Tap one, or type your own.")
        return _page(tr("Quiet hours"), text, [choices], "quiet")
    hours, end_assumed = quiet_hours_in(words)
    call = await prefer(call, replace(call.person.preferences, quiet_hours=hours))
    menu = menu_card(call)
    return replace(menu, blocks=[Text(quiet_sentence(call.person.preferences, end_assumed)), *menu.blocks])


async def _app(call: Call, words: str) -> Card:
    linked = await people.platforms_of(call.desk.db.reader, call.person_id)
    choices = ["last", *linked, *["both"] * (len(linked) > 1)]
    if not words:
        text = tr(
            "If that app is down, the other one gets them. With both, trade cards go to both too. /link adds an app."
        )
        return _page(
            tr("Where should notices go?"),
            text,
            [[setting_button(capitalised(app_text(each)), f"app {each}")] for each in choices],
        )
    if words not in choices:
        raise BadInput(tr("Choose one of {choices}; /link adds another app.", choices=listed(choices)))
    return menu_card(await prefer(call, replace(call.person.preferences, notices_to=words)))


async def _news(call: Call, words: str) -> Card:
    in_use = {name for source in call.desk.news.sources for name in source.switches}
    notes = [tr("“market” is all the feeds that come with prices.")]
    if unused := listed(name for name in SOURCES if name not in in_use):
        notes.append(tr("Not asked even when on, for want of a key or of live prices: {names}.", names=unused))
    return await _switches(call, "news", tr("News sources"), NEWS_SOURCES, SOURCES, words, *notes)


async def _tools(call: Call, words: str) -> Card:
    names = [tool.name for tool in ALL_TOOLS if tool.name not in call.desk.configuration.absent_tools]
    return await _switches(call, "tools", tr("The agent's tools"), TOOLS, names, words)


async def _switches(
    call: Call, page: str, title: str, setting: str, names: Sequence[str], words: str, *notes: str
) -> Card:
    call.require_owner()
    off = call.desk.configuration.switched_off(setting)
    if off.by == "the environment":
        raise BadInput(_outranked(setting))
    value = off.value
    if words:
        name, _, state = words.partition(" ")
        if name not in names or state not in ("on", "off"):
            raise BadInput(tr("Name one of {names}, and on or off.", names=listed(names)))
        value = value | {name} if state == "off" else value - {name}
        await call.desk.configuration.save(**{setting: sorted(value)})
    buttons = [
        setting_button(
            labelled(name, level_text("off" if name in value else "on")),
            f"{page} {name} {'on' if name in value else 'off'}",
        )
        for name in names
    ]
    return _page(title, " ".join([tr("Tap to switch one, for everyone on this desk."), *notes]), in_rows(buttons, 2))


async def prefer(call: Call, preferences: Preferences) -> Call:
    async with call.desk.db.transaction() as tx:
        await people.set_preferences(tx, call.person_id, preferences)
    return replace(call, person=replace(call.person, preferences=preferences))


def _outranked(setting: str) -> str:
    return tr("{setting} is set in the environment, which outranks chat; change it there.", setting=setting.upper())


def _page(title: str, text: str, rows: Sequence[Sequence[Button]], typed_for: str | None = None) -> Card:
    awaiting = f"/settings {typed_for} {{}}" if typed_for else None
    return Card(
        "settings",
        title,
        [Text(text)],
        [*rows, [setting_button(tr_context("to a menu", "Back"), "")]],
        awaiting=awaiting,
    )


_PAGES: dict[str, Callable[[Call, str], Awaitable[Card]]] = {
    "timezone": _timezone,
    "notices": _notices,
    "quiet": _quiet,
    "app": _app,
    "news": _news,
    "tools": _tools,
}
