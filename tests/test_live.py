"""Real money: it is asked for by name, said on every card, tapped twice, and bound to one account."""

import pytest

from bot.app import Mode, open_desk
from bot.cards import LIVE
from bot.settings import Settings
from core.errors import CannotStart
from tests.alpaca_world import SETTINGS
from tests.world import MONDAY, kinds, labels, text

OTHER_ACCOUNT = "11111111-1111-4111-8111-111111111111"


@pytest.fixture
def real_money(monkeypatch):
    """Loopback stands for the live address, which no test may name to a client."""
    monkeypatch.setattr(Settings, "alpaca_is_live", True)


@pytest.fixture
async def live(open_alpaca):
    return await open_alpaca(live_trading="alpaca", broker_service="alpaca,paper")


def test_paper_is_the_default_and_only_alpacas_own_address_is_live():
    assert not Settings().alpaca_is_live
    assert Settings(alpaca_base_url="https://api.alpaca.markets/v2").alpaca_is_live


@pytest.mark.parametrize(
    ("settings", "mode", "why"),
    [
        ({}, Mode(), "LIVE_TRADING=alpaca"),
        ({"live_trading": "alpaca"}, Mode(at=MONDAY), "cannot use a real broker"),
        ({"live_trading": "alpaca"}, Mode(data="prices"), "cannot price real money"),
        ({"alpaca_secret_key": None}, Mode(), "ALPACA_SECRET_KEY"),
    ],
)
async def test_the_desk_refuses_to_start(real_money, settings, mode, why):
    with pytest.raises(CannotStart, match=why):
        async with open_desk(Settings(**SETTINGS | settings), mode):
            pass


async def test_an_order_takes_two_different_taps_and_every_card_says_live(live):
    seen, card = len(live.screen.cards), await live.say("buy 10 ko")
    proposal = card.proposal
    assert kinds(await live.send(press=f"confirm:{proposal.id}:{proposal.revision}")) == ["error"]
    for _ in range(2):
        (question,) = await live.press("Approve", card)
    assert (labels(question), live.venue.accepted) == (["Reject", "Confirm"], [])
    assert kinds(await live.press("Confirm")) == ["fill"]
    await live.press("Confirm")
    assert len(live.venue.accepted) == 1
    for words in ("/positions", "/orders", "/balance", "/risk", "/rules", "/sentinel", "/history", "sell half ko"):
        await live.say(words)
    await live.rule("trades 5")
    await live.trade("KO", 95)
    shown = [each for each in [*live.screen.cards[seen:], *live.screen.edits] if each.kind != "error"]
    assert [each.title for each in shown if not each.title.startswith(LIVE) or text(each).count("LIVE") != 1] == []


async def test_an_edit_undoes_the_first_tap(live):
    await live.say("buy 10 ko")
    (question,) = await live.press("Approve")
    edited = (await live.say("make it half")).proposal
    assert kinds(await live.press("Confirm", question)) == ["error"]
    assert kinds(await live.send(press=f"confirm:{edited.id}:{edited.revision}")) == ["error"]
    assert live.venue.accepted == []


async def test_a_late_second_tap_sends_nothing(live):
    await live.say("buy 10 ko")
    (question,) = await live.press("Approve")
    await live.tick(minutes=16)
    assert (kinds(await live.press("Confirm", question)), live.venue.accepted) == (["proposal"], [])


async def test_a_button_stays_with_the_book_of_its_card(live):
    live.venue.outside(symbol="KO", side="buy", qty="10")
    (notice,) = await live.settle()
    positions = await live.say("/positions")
    await live.say("/account paper")
    assert LIVE not in text(await live.say("/positions"))
    assert (await live.press("Sell KO", positions))[0].title == f"{LIVE} · Sell 10 KO?"
    await live.press("Fix", notice)
    assert (await live.say("93")).title == f"{LIVE} · Change the exits of 10 KO?"


async def test_a_button_of_a_closed_book_does_nothing_in_another(world):
    await world.do("buy 10 ko")
    old = await world.say("/positions")
    await world.press("Yes, reset", await world.say("/account reset"))
    await world.do("buy 10 ko")
    assert "no longer in use" in text((await world.press("Sell KO", old))[0])


async def test_a_member_has_only_paper(live):
    mia = await live.member()
    for words in ("/account alpaca-live", "/account new alpaca"):
        assert kinds(await live.send(text=words, **mia)) == ["error"]
    (card,) = await live.send(text="buy 1 ko", **mia)
    await live.send(press=live.button("Approve", card), **mia)
    assert live.venue.accepted == []


async def test_a_book_refuses_the_keys_of_another_account_until_it_is_closed(alpaca):
    await alpaca.do("buy 10 ko")
    card = await alpaca.say("buy 5 ko")
    alpaca.venue.account["id"] = OTHER_ACCOUNT
    alpaca.server.requests.clear()
    assert [each.title for each in await alpaca.restart()] == ["Keys refused, and nothing was sent"]
    await alpaca.press("Approve", card)
    assert "another Alpaca account" in text(await alpaca.say("/positions"))
    assert set(alpaca.server.requests) == {("GET", "/v2/account")}
    await alpaca.press("Yes, close", await alpaca.say("/account close alpaca"))
    await alpaca.settle()
    assert (await alpaca.say("/positions")).kind == "positions"
    assert len(alpaca.venue.accepted) == 1


@pytest.mark.parametrize("words", ["/account reset", "/account close alpaca", "/erase"])
async def test_a_real_book_cannot_be_wiped_to_get_round_its_rules(alpaca, words):
    assert (await alpaca.say(words)).kind == "error"
