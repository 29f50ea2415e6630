"""Letting people in: one person on two apps, and members."""

import re

from bot.access import LIFETIMES
from bot.cards import Button, Card, Text, in_rows, paging
from bot.commands.declare import Call, Subject
from bot.commands.personal_data import erase_person
from core.errors import BadInput
from storage import audit, codes, people

commands = Subject("The desk")

_MEMBERS_A_PAGE = 20


@commands.command("link", "/link · /link CODE · /link list · /link remove discord")
async def link(call: Call) -> Card:
    """Use the same desk from Telegram and Discord."""
    desk, words = call.desk, call.words.lower().split()
    linked = await people.platforms_of(desk.db.reader, call.person_id)
    if words[:1] == ["remove"]:
        if len(words) != 2 or words[1] not in linked or words[1] == call.chat.platform:
            raise BadInput("From one app you can remove your other one; /link list shows them.")
        async with desk.db.transaction() as tx:
            await people.remove_identity(tx, words[1], call.person_id)
            await audit.append(tx, desk.clock.now(), call.person_id, "unlinked", platform=words[1])
        return Card("notice", f"{words[1].capitalize()} is not linked any more")
    if words not in ([], ["list"]):
        raise BadInput("That is not a code; send /link by itself to get one.")
    open_to = {name: way for name, way in desk.access.ways_in.items() if name not in linked}
    if words or (linked and desk.access.ways_in and not open_to):
        removals = [
            Button(f"Remove {name.capitalize()}", f"/link remove {name}")
            for name in linked
            if name != call.chat.platform
        ]
        hint = "" if len(linked) > 1 or open_to else "This desk runs on one app only; its owner can add the other."
        title = f"You are on {' and '.join(map(str.capitalize, linked)) or 'no chat app yet'}"
        return Card("notice", title, [Text(hint)], [[*removals, Button("Where notices go", "/settings app")]])
    code = await desk.access.issue("link", call.person_id)
    warning = f"It works once, within {LIFETIMES['link'].seconds // 60} minutes. Whoever uses it gets your book."
    return Card("code", "Link your other app", [_ways(open_to, code), Text(warning)], data={"code": code})


@commands.command("invite", "/invite · /invite list · /invite remove 2 · /invite revoke", owner_only=True)
async def invite(call: Call) -> Card:
    """Invite a member, or list and remove members."""
    desk, words = call.desk, call.words.lower()
    if not words:
        code = await desk.access.issue("invite", call.person_id)
        terms = f"It works once, within {LIFETIMES['invite'].days} days. They get their own book, and use your model."
        blocks = [_ways(desk.access.ways_in, code), Text(terms)]
        return Card("code", "Pass on this invitation", blocks, [[Button("Members", "/invite list")]], {"code": code})
    if found := re.fullmatch(r"(remove|confirm remove) #?([0-9]{1,15})", words):
        member = await people.find(desk.db.reader, int(found[2]))
        if member is None or member.role != "member":
            raise BadInput("There is no such member; /invite list shows them.")
        if found[1] == "remove":
            confirm = Button("Remove and erase", f"/invite confirm remove {member.id}", "danger", in_place=True)
            text = Text("They lose access, and their books, threads and notes are erased.")
            return Card(
                "question", f"Remove {member.name}?", [text], [[confirm, Button("Keep", "/invite list", in_place=True)]]
            )
        await erase_person(call, member.id)
    elif words == "revoke":
        async with desk.db.transaction() as tx:
            await codes.revoke(tx, "invite", call.person_id)
    elif call.page()[1].lower() not in ("list", "members"):
        raise BadInput("Use /invite, /invite list, /invite remove 2 or /invite revoke.")
    return await _members(call, call.page()[0] if words.startswith("list") else 1)


async def _members(call: Call, page: int) -> Card:
    sql = call.desk.db.reader
    members = await people.members(sql)
    shown = members[(page - 1) * _MEMBERS_A_PAGE : page * _MEMBERS_A_PAGE]
    unused = await codes.count(sql, "invite", call.desk.access.wall_clock.now())
    lines = [f"{each.id}. {each.name} ({', '.join(await people.platforms_of(sql, each.id))})" for each in shown]
    turning = paging("/invite list", page, len(members) > page * _MEMBERS_A_PAGE, ("Back", "More"))
    return Card(
        "members",
        f"Members: {len(members)}",
        [Text("\n".join(lines)), Text(f"Unused invitations: {unused}", "quiet")],
        [
            *in_rows([Button(f"Remove {each.id}", f"/invite remove {each.id}") for each in shown], 5),
            [
                *turning,
                Button("Invite", "/invite"),
                *[Button("Revoke unused", "/invite revoke", in_place=True)] * bool(unused),
            ],
        ],
        {"members": [{"id": each.id, "name": each.name} for each in shown]},
    )


def _ways(ways_in: dict[str, str], code: str) -> Text:
    ways = [f"{name.capitalize()}: {way.replace('{}', code)}" for name, way in ways_in.items()]
    return Text("\n\n".join(ways) or f"Send this to the bot in a private chat: {code}")
