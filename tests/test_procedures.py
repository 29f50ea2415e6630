"""Routines in Markdown, run by an isolated agent."""

import pytest

from agent.tools import ALL_TOOLS, READ_ONLY
from tests.standins.models import calling
from tests.world import kinds, labels, text


@pytest.fixture
def folder(studio):
    studio.desk.configuration.procedures_folder.mkdir(parents=True)
    return studio.desk.configuration.procedures_folder


async def test_three_are_built_in_and_one_that_needs_a_symbol_asks(studio, model_server):
    assert labels(await studio.say("/procedure")) == ["Brief me on a symbol", "Earnings preview", "Portfolio review"]
    await studio.press("Earnings preview")
    model_server.will("There is no date.")
    assert text((await studio.press("NVDA"))[-1]) == "There is no date."
    assert "news of NVDA" in model_server.sent()


async def test_it_sees_nothing_of_the_thread_and_can_only_read(studio, model_server):
    model_server.will("Noted.")
    await studio.say("my secret plan is Nebula")
    await studio.say("remember that Quokka is my word")
    tried = calling(("quote", {"symbol": "KO"}), ("propose_trade", {"symbol": "KO"}), ("remember", {"note": "x"}))
    model_server.will(tried, "KO is at $100. It has a P/E of 23.4.")
    cards = await studio.send(text="brief me on KO")
    offered = {each["function"]["name"] for each in model_server.requests[-1]["tools"]}
    assert offered <= READ_ONLY <= {each.name for each in ALL_TOOLS}
    assert [each for each in ("Nebula", "Quokka") if each in model_server.sent()] == []
    assert ("proposal" in kinds(cards), await studio.count("notes")) == (False, 1)
    assert text(next(each for each in cards if each.kind == "reply")).startswith("KO is at $100.\n\nI removed")
    assert await studio.count("spending", "feature = 'procedure'") == 1


@pytest.mark.parametrize("name", ["dip check.md", "Dip_Check.MD", "dip-check.md.txt"])
async def test_a_file_dropped_in_the_home_runs_at_once_however_it_was_saved(studio, model_server, folder, name):
    (folder / name).write_bytes("\ufeff#Is it a dip?\r\n\r\n1. Quote {{ Symbol }} in € {and more}.\r\n".encode())
    model_server.will("No.")
    assert (await studio.send(text="/procedure dip check coke"))[0].title == "Running: Is it a dip? · KO"
    assert "Quote KO in € {and more}." in model_server.sent()


async def test_a_bad_file_is_named_with_its_reason_and_the_rest_work(studio, folder):
    files = {
        "wide.md": "# Wide\nSteps".encode("utf-16"),
        "empty.md": b"# Title",
        "big.md": b"x" * 20_001,
        "a.docx": b"PK",
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    card = await studio.say("/procedure")
    assert card.data["left_out"] == [
        "a.docx: it needs a name that ends in .md.",
        "big.md: the limit is 20,000 bytes.",
        "empty.md: it has no steps.",
        "wide.md: save it as UTF-8.",
    ]
    assert len(card.data["procedures"]) == 3
