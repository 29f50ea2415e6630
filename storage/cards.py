"""Cards that were shown, and what their buttons mean, so that both outlive a restart."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from core.people import Chat
from core.plans import Proposal, ProposalStatus
from storage.codec import dump, load
from storage.db import Sql, Transaction


@dataclass(frozen=True)
class Outdated:
    """A message that still shows a proposal as it was."""

    number: int
    chat: Chat
    message: str
    shown: Proposal
    status: ProposalStatus


async def add(
    tx: Transaction,
    person_id: int,
    chat: Chat,
    buttons: Sequence[tuple[str, str]],
    proposal: Proposal | None,
    now: datetime,
) -> int:
    """`buttons` are labels with their data. Returns the card's number."""
    shown = (proposal.id, proposal.revision, proposal.status, dump(proposal)) if proposal else (None,) * 4
    number = await tx.value(
        "INSERT INTO cards (person_id, platform, address, buttons_json, created_at, proposal_id, revision, "
        "shown_status, proposal_json) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
        person_id,
        chat.platform,
        chat.address,
        dump(buttons),
        now,
        *shown,
    )
    return int(number)


async def remove(tx: Transaction, number: int) -> None:
    await tx.run("DELETE FROM cards WHERE id = ?", number)


async def forget_before(tx: Transaction, cutoff: datetime) -> None:
    """Their buttons still work. The terminal's are kept, since it presses by number, and so is a trade card's place."""
    await tx.run("DELETE FROM cards WHERE created_at < ? AND proposal_id IS NULL AND platform != 'terminal'", cutoff)
    await tx.run(
        "UPDATE cards SET shown_status = NULL, proposal_json = NULL WHERE shown_status = ? AND created_at < ?",
        ProposalStatus.EXPIRED,
        cutoff,
    )


async def set_message(tx: Transaction, number: int, message: str) -> None:
    await tx.run("UPDATE cards SET message = ? WHERE id = ?", message, number)


async def learn_message(
    tx: Transaction, person_id: int, chat: Chat, proposal_id: int, revision: int, message: str
) -> None:
    """From a press: a crash or a lost reply can leave a card delivered and its message unknown."""
    await tx.run(
        "UPDATE cards INDEXED BY cards_live SET message = ? WHERE platform = ? AND shown_status IS NOT NULL "
        "AND person_id = ? AND address = ? AND proposal_id = ? AND revision = ? AND message IS NULL",
        message,
        chat.platform,
        person_id,
        chat.address,
        proposal_id,
        revision,
    )


async def outdated(sql: Sql, platform: str, person_id: int | None = None) -> list[Outdated]:
    rows = await sql.all(
        "SELECT cards.id, address, message, proposal_json, "
        "iif(cards.revision = proposals.revision, status, 'replaced') AS now_status "
        "FROM cards INDEXED BY cards_live JOIN proposals ON proposals.id = proposal_id "
        "WHERE platform = ? AND shown_status IS NOT NULL AND message IS NOT NULL AND shown_status != now_status "
        "AND (? IS NULL OR cards.person_id = ?) ORDER BY cards.id",
        platform,
        person_id,
        person_id,
    )
    return [
        Outdated(
            row["id"],
            Chat(platform, row["address"]),
            row["message"],
            load(Proposal, row["proposal_json"]),
            ProposalStatus(row["now_status"]),
        )
        for row in rows
    ]


async def set_shown(tx: Transaction, number: int, status: ProposalStatus | None) -> None:
    """None for a card that is closed for good."""
    await tx.run(
        "UPDATE cards SET shown_status = ?, proposal_json = iif(? IS NULL, NULL, proposal_json) WHERE id = ?",
        status,
        status,
        number,
    )


async def proposal_in(sql: Sql, person_id: int, chat: Chat, message: str) -> int | None:
    proposal_id: int | None = await sql.value(
        "SELECT proposal_id FROM cards WHERE person_id = ? AND platform = ? AND address = ? AND message = ? "
        "ORDER BY id DESC LIMIT 1",
        person_id,
        chat.platform,
        chat.address,
        message,
    )
    return proposal_id


async def find_button(sql: Sql, person_id: int, chat: Chat, label: str, number: int | None) -> str | None:
    """The data of the newest button whose label starts with `label`; on one card, an exact label wins."""
    wanted = label.casefold()
    rows = await sql.all(
        "SELECT buttons_json FROM cards WHERE person_id = ? AND platform = ? AND address = ? "
        "AND (? IS NULL OR id = ?) AND buttons_json != '[]' ORDER BY id DESC LIMIT 500",
        person_id,
        chat.platform,
        chat.address,
        number,
        number,
    )
    for row in rows:
        matches = [(text.casefold(), data) for text, data in json.loads(row[0]) if text.casefold().startswith(wanted)]
        if matches:
            return str(min(matches, key=lambda match: match[0] != wanted)[1])
    return None


async def command_id(tx: Transaction, person_id: int, command: str) -> int:
    known = await tx.value("SELECT id FROM button_commands WHERE person_id = ? AND command = ?", person_id, command)
    insert = "INSERT INTO button_commands (person_id, command) VALUES (?, ?) RETURNING id"
    return int(known or await tx.value(insert, person_id, command))


async def command(sql: Sql, person_id: int, button_id: int) -> str | None:
    text: str | None = await sql.value(
        "SELECT command FROM button_commands WHERE person_id = ? AND id = ?", person_id, button_id
    )
    return text
