"""Every command, declared once. Help, menus, completion and the reference all come from here."""

from bot.commands import account, desk, market, threads, trading, watching
from bot.commands.declare import Command

COMMANDS: dict[str, Command] = {
    command.name: command
    for module in (market, watching, trading, account, threads, desk)
    for command in module.commands
}
