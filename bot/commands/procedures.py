"""Routines that an isolated agent runs with tools that only read."""

import asyncio
from dataclasses import replace

from agent.budget import Feature
from agent.procedures import Procedure, load_procedures
from agent.tools import READ_ONLY
from bot.answers import Question
from bot.cards import Button, Card, Text, in_rows
from bot.commands.declare import Call, Subject
from core.errors import BadInput
from core.language import tr, tr_context

commands = Subject("Research")


@commands.command("procedure", "/procedure · /procedure brief NVDA · /procedure portfolio")
async def procedure(call: Call) -> Card:
    """List and run routines, such as an earnings preview."""
    desk = call.desk
    known, faults = await asyncio.to_thread(load_procedures, desk.configuration.procedures_folder)
    if call.words.lower() in ("", "list"):
        return _listing(known, faults if call.person.role == "owner" else [])
    chosen, rest = _chosen(known, call.words)
    if (agent := desk.configuration.agent_for(call.person_id)) is None:
        raise BadInput(tr("A procedure needs a model. {why}", why=desk.configuration.why_no_agent_for(call.person_id)))
    if chosen.takes_a_symbol and not rest:
        return await replace(call, words=chosen.name).ask_which(tr("{title}: which symbol?", title=chosen.label))
    if rest and not chosen.takes_a_symbol:
        raise BadInput(
            tr("“{title}” takes no symbol; /procedure {name} runs it.", title=chosen.label, name=chosen.name)
        )
    symbol = (await call.resolve(rest)).symbol if rest else ""
    isolated = replace(agent, toolbox=agent.toolbox.only(READ_ONLY), procedure=chosen.about(symbol))
    title, tab = f"{chosen.label} {symbol}".strip(), desk.budget.tab(call.person_id, Feature.PROCEDURE)
    desk.answers.ask(
        Question(
            isolated, call.book, call.chat, call.thread, tr("Run the procedure: {title}", title=title), call.cause, tab
        )
    )
    return Card(
        "notice",
        tr("Running: {title}", title=chosen.label) + f" · {symbol}" * bool(symbol),
        buttons=[[Button(tr_context("a run", "Stop"), "/stop")]],
    )


def _chosen(known: dict[str, Procedure], words: str) -> tuple[Procedure, str]:
    """By its name or its title, wherever that stands among the words; and the other words."""
    typed = f" {words} "
    names = [
        (name, each)
        for each in known.values()
        for name in (each.name, each.name.replace("-", " "), each.title, each.label)
    ]
    for name, each in sorted(names, key=lambda pair: -len(pair[0])):
        if (start := typed.lower().find(f" {name.lower()} ")) >= 0:
            rest = f"{typed[:start]} {typed[start + len(name) + 1 :]}".split()
            return each, " ".join(word for word in rest if word.lower() not in ("run", "me", "on", "for"))
    raise BadInput(tr("There is no procedure called “{words}”; /procedure lists them.", words=words[:40]))


def _listing(known: dict[str, Procedure], faults: list[str]) -> Card:
    lines = [f"/procedure {each.name}{' NVDA' * each.takes_a_symbol} – {each.label}" for each in known.values()]
    return Card(
        "procedures",
        tr("Procedures"),
        [
            Text("\n".join(lines)),
            Text("\n".join(tr("⚠️ Left out: {fault}", fault=each) for each in faults)),
            Text(tr("The owner adds one as a Markdown file in the home's procedures folder."), "quiet"),
        ],
        in_rows([Button(each.label, f"/procedure {each.name}") for each in list(known.values())[:10]], 2),
        {"procedures": list(known), "left_out": faults},
    )
