"""House rules. The command shows them or drafts a change; only the card's button confirms one."""

from bot.cards import Card
from bot.cards.rules import draft_card, help_card, no_exception_card, rules_card
from bot.commands.declare import Call, Subject
from core.errors import BadInput
from core.language import tr
from storage.rule_drafts import standing
from trading import rule_drafts

commands = Subject("Trading")


@commands.command(
    "rules", "/rules · /rules position 15% · /rules cooling 24h · /rules ban TSLA · /rules help", reads=True
)
async def rules(call: Call) -> Card:
    """Show this book's house rules, or change one."""
    desk, words = call.desk, call.words.lower()
    if words == "help":
        return help_card()
    if words in ("", "ignore"):
        card = no_exception_card if words else rules_card
        return card(await standing(desk.db.reader, call.book.id, desk.clock.now()))
    if words.partition(" ")[0] in ("confirm", "yes", "cancel"):
        raise BadInput(tr("Only a button confirms or cancels a change. /rules shows those that are waiting."))
    call.require_serving()
    reading = await rule_drafts.read(call.words, call.book, call.resolve)
    async with desk.db.transaction() as tx:
        return draft_card(await rule_drafts.draft(tx, call.book.id, reading, call.cause, "person", desk.clock.now()))
