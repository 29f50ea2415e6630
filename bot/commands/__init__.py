"""Every command, declared once. Help, menus, completion and the reference all come from here."""

from bot.commands import (
    account,
    alerts,
    autopilot,
    books,
    briefs,
    cost,
    desk,
    firings,
    market,
    members,
    models,
    performance,
    personal_data,
    preferences,
    procedures,
    recall,
    research,
    rules,
    safety,
    scorecard,
    sources,
    status,
    theses,
    threads,
    trading,
    watching,
)
from bot.commands.declare import Command

COMMANDS: dict[str, Command] = {
    command.name: command
    for module in (
        market,
        watching,
        research,
        scorecard,
        recall,
        procedures,
        sources,
        cost,
        trading,
        autopilot,
        rules,
        account,
        performance,
        safety,
        theses,
        alerts,
        firings,
        briefs,
        books,
        personal_data,
        threads,
        desk,
        status,
        preferences,
        models,
        members,
    )
    for command in module.commands
}
