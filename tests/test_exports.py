"""/export: the whole record, trades as CSV and the audit trail as JSON Lines."""

import csv
import json
import threading
import unicodedata
from dataclasses import replace
from hashlib import sha256
from io import BytesIO, StringIO
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import exports, spreadsheets
from storage import audit, orders, personal_data
from tests.world import D, labels

FORMULAS = [
    "=1+1",
    "+1",
    "-1+A1",
    "@SUM(A1)",
    "\t=1",
    "\r=1",
    "  =1",
    "\n=1",
    "\u3000＝1",
    "＋1",
    "－1",
    "＠A",
    "\u200b=1",
]


def rows(card):
    return list(csv.DictReader(StringIO(card.file.content.decode("utf-8-sig"), newline="")))


def entries(card):
    return [json.loads(line) for line in card.file.content.decode().splitlines()]


async def trade_as(world, words, member):
    (card,) = await world.send(text=words, **member)
    await world.send(press=world.button("Approve", card), **member)


async def test_bare_export_is_the_json_file_with_buttons_for_the_others(world):
    card = await world.say("/export")
    assert (labels(card), len(json.loads(card.file.content)["books"])) == (["Trades (CSV)", "Audit trail"], 1)
    names = [(await world.press(label, card))[0].file.name for label in labels(card)]
    assert names == ["pocketdesk-trades.csv", "pocketdesk-audit.jsonl"]
    assert (await world.say("/export nonsense")).kind == "error"


async def test_trades_are_the_fills_of_every_book_oldest_first_and_a_loss_is_a_number(world):
    await world.do("/buy 10 KO")
    await world.trade("KO", 98)
    await world.do("/sell 10 KO")
    await world.desk.books.close(world.book, reopen_with=D(50_000))
    await world.tick(minutes=1)
    await world.do("/buy 1 NVDA")
    card = await world.say("/export trades")
    assert card.file.content.startswith(
        b"\xef\xbb\xbftime,book,symbol,side,quantity,price,commission,realised,reason\r\n"
    )
    bought, sold, _ = found = rows(card)
    assert [(each["time"], each["book"], each["symbol"], each["side"], each["quantity"]) for each in found] == [
        ("2026-03-09 14:00:00", "paper (closed, no. 1)", "KO", "buy", "10"),
        ("2026-03-09 14:01:00", "paper (closed, no. 1)", "KO", "sell", "10"),
        ("2026-03-09 14:02:00", "paper", "NVDA", "buy", "1"),
    ]
    assert (bought["realised"], bought["reason"]) == ("", "You said: /buy 10 KO")
    gain = 10 * (D(sold["price"]) - D(bought["price"])) - D(sold["commission"]) - D(bought["commission"])
    assert D(sold["realised"]) == gain < 0


async def test_no_book_name_or_reason_can_run_as_a_formula(world):
    await world.do("/buy 10 KO")
    ((_, fill),) = await personal_data.fills(world.db.reader, world.desk.owner_id)
    file = exports.trades([(each, replace(fill, reason=each)) for each in FORMULAS])
    for row, typed in zip(rows(replace(await world.say("/export trades"), file=file)), FORMULAS, strict=True):
        assert row["book"] == row["reason"]
        assert row["reason"].lstrip("\n").startswith("'")
        assert row["reason"].replace("'", "") == typed


@given(st.text("=+-@＝＋－＠ \u3000\t\r\n;,\"'a1"), st.sampled_from(",;\t"))
def test_no_cell_starts_a_formula_whichever_separator_the_spreadsheet_assumes(typed, separator):
    csv.writer(written := StringIO()).writerow(["first", spreadsheets.inert(typed), "last"])
    for row in csv.reader(StringIO(written.getvalue(), newline=""), delimiter=separator):
        for cell in row:
            assert not unicodedata.normalize("NFKC", cell).lstrip().startswith(tuple("=+-@"))


def test_ordinary_text_is_left_alone():
    assert spreadsheets.inert(typed := "Café, up 5% - cheap; “BRK-B”\nP/E = 9") == typed


async def test_the_exported_trail_can_be_checked_by_its_own_hashes(world):
    mia = await world.member()
    await world.say("/erase confirm")
    await trade_as(world, "/buy 1 NVDA", mia)
    await world.do("/buy 10 KO")
    found = entries(await world.say("/export audit"))
    for each in found:
        linked = "\n".join(str(each[key]) for key in ("previous_hash", "at", "person_id", "kind", "payload_hash"))
        assert sha256(linked.encode()).hexdigest() == each["hash"]
        assert each["payload"] is None or sha256(each["payload"].encode()).hexdigest() == each["payload_hash"]
    assert [each["kind"] for each in found if each["payload"] is None] == ["book_opened", "erased"]
    assert len(found) == await world.count("audit", f"person_id = {world.desk.owner_id}")
    verdict = await audit.verify(world.db.reader)
    assert (verdict.fault, verdict.last_hash) == (None, found[-1]["hash"])


async def test_each_person_exports_only_their_own(world):
    mia = await world.member()
    await world.do("/buy 10 KO")
    await trade_as(world, "/buy 1 NVDA", mia)
    for who, person_id, own, other in ((mia, mia["person_id"], "NVDA", "KO"), ({}, world.desk.owner_id, "KO", "NVDA")):
        (trades,), (trail,) = [await world.send(text=f"/export {what}", **who) for what in ("trades", "audit")]
        assert [each["symbol"] for each in rows(trades)] == [own]
        assert {each["person_id"] for each in entries(trail)} == {person_id}
        assert other not in trail.file.content.decode()


async def test_a_fill_during_the_export_neither_doubles_nor_hides_a_row(world, monkeypatch):
    for symbol in ("KO", "NVDA"):
        await world.do(f"/buy 1 {symbol}")
    history, late = orders.history, ["/buy 1 AMD"]

    async def read_then_fill(*arguments):
        batch = await history(*arguments)
        if late:
            await world.do(late.pop())
        return batch

    monkeypatch.setattr(personal_data, "_FILLS_AT_ONCE", 1)
    monkeypatch.setattr(orders, "history", read_then_fill)
    found = await personal_data.fills(world.db.reader, world.desk.owner_id)
    assert [each.order.symbol for _, each in found] == ["KO", "NVDA", "AMD"]


@pytest.mark.parametrize("what", ["", "trades", "audit"])
async def test_a_large_export_is_whole_zipped_and_made_off_the_event_loop(world, monkeypatch, what):
    await world.do("/buy 10 KO")
    plain = (await world.say(f"/export {what}")).file
    make, threads = exports._file, []
    monkeypatch.setattr(exports, "_file", lambda *given: threads.append(threading.current_thread()) or make(*given))
    monkeypatch.setattr(exports, "_LARGEST_PLAIN_EXPORT", 10)
    monkeypatch.setattr(audit, "_BATCH", 2)
    content = ZipFile(BytesIO((await world.say(f"/export {what}")).file.content)).read(plain.name)
    # The whole record has grown by the card of the first export.
    assert content == plain.content if what else json.loads(content)["audit"] == json.loads(plain.content)["audit"]
    assert [each is threading.main_thread() for each in threads] == [False]
