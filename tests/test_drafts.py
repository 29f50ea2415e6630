import asyncio

from bot.cards import Card
from bot.platforms.drafts import EditedDraft
from tests.world import until


async def test_the_first_words_do_not_wait_out_the_pause_and_later_ones_do():
    shown = []

    async def preview(message, card):
        shown.append(card.title)
        return "7"

    draft = EditedDraft(preview, pause_seconds=3600, message=None)
    draft.show(Card("progress", "Thinking"))
    await until(lambda: shown)
    draft.show(Card("reply", "First"))
    await until(lambda: len(shown) == 2)
    draft.show(Card("reply", "First words"))
    await asyncio.sleep(0.01)
    assert (await draft.close(), shown) == ("7", ["Thinking", "First"])
