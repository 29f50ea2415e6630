"""Letting people in: one person on two apps, and members."""

import re
from collections.abc import Callable, Mapping, Sequence

from bot.access import LIFETIMES
from bot.cards import Button, Card, Text, in_rows, paging
from bot.cards.layout import labelled
from bot.commands.declare import Call, Subject
from bot.commands.personal_data import erase_person
from core.errors import BadInput
from core.language import tr, tr_context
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
            raise BadInput(tr("From one app you can remove your other one; /link list shows them."))
        async with desk.db.transaction() as tx:
            await people.remove_identity(tx, words[1], call.person_id)
            await audit.append(tx, desk.clock.now(), call.person_id, "unlinked", platform=words[1])
        return Card("notice", tr("{app} is not linked any more", app=words[1].capitalize()))
    if words not in ([], ["list"]):
        raise BadInput(tr("That is not a code; send /link by itself to get one."))
    open_to = {name: way for name, way in desk.access.ways_in.items() if name not in linked}
    if words or (linked and desk.access.ways_in and not open_to):
        removals = [
            Button(tr("Remove {name}", name=name.capitalize()), f"/link remove {name}")
            for name in linked
            if name != call.chat.platform
        ]
        hint = "" if len(linked) > 1 or open_to else tr("This desk runs on one app only; its owner can add the other.")
        apps = tr_context("between two names", " and ").join(map(str.capitalize, linked))
        title = tr("You are on {apps}", apps=apps) if linked else tr("You are on no chat app yet")
        return Card("notice", title, [Text(hint)], [[*removals, Button(tr("Where notices go"), "/settings app")]])
    code = await desk.access.issue("link", call.person_id)
    warning = tr(
        "It works once, within {minutes} minutes. Whoever uses it gets your book.",
        minutes=LIFETIMES["link"].seconds // 60,
    )
    return Card("code", tr("Link your other app"), [_ways(open_to, code), Text(warning)], data={"code": code})


@commands.command("invite", "/invite · /invite list · /invite remove 2 · /invite revoke", owner_only=True)
async def invite(call: Call) -> Card:
    """Invite a member, or list and remove members."""
    desk, words = call.desk, call.words.lower()
    if not words:
        code = await desk.access.issue("invite", call.person_id)
        terms = tr(
            "It works once, within {days} days. They get their own book, and use your model.",
            days=LIFETIMES["invite"].days,
        )
        blocks = [_ways(desk.access.ways_in, code), Text(terms)]
        return Card(
            "code", tr("Pass on this invitation"), blocks, [[Button(tr("Members"), "/invite list")]], {"code": code}
        )
    if found := re.fullmatch(r"(remove|confirm remove) #?([0-9]{1,15})", words):
        member = await people.find(desk.db.reader, int(found[2]))
        if member is None or member.role != "member":
            raise BadInput(tr("There is no such member; /invite list shows them."))
        if found[1] == "remove":
            confirm = Button(tr("Remove and erase"), f"/invite confirm remove {member.id}", "danger", in_place=True)
            text = Text(tr("They lose access, and their books, threads and notes are erased."))
            return Card(
                "question",
                tr("Remove {name}?", name=member.name),
                [text, Text(tr("Backups made before now keep their copy."), "quiet")],
                [[confirm, Button(tr("Keep"), "/invite list", in_place=True)]],
            )
        return await _members(call, 1, await erase_person(call, member.id))
    if words == "revoke":
        async with desk.db.transaction() as tx:
            await codes.revoke(tx, "invite", call.person_id)
    elif call.page()[1].lower() not in ("list", "members"):
        raise BadInput(tr("Use /invite, /invite list, /invite remove 2 or /invite revoke."))
    return await _members(call, call.page()[0] if words.startswith("list") else 1)


async def _members(call: Call, page: int, caveats: Sequence[Text] = ()) -> Card:
    sql = call.desk.db.reader
    members = await people.members(sql)
    shown = members[(page - 1) * _MEMBERS_A_PAGE : page * _MEMBERS_A_PAGE]
    unused = await codes.count(sql, "invite", call.desk.access.wall_clock.now())
    lines = [f"{each.id}. {each.name} ({', '.join(await people.platforms_of(sql, each.id))})" for each in shown]
    turning = paging("/invite list", page, len(members) > page * _MEMBERS_A_PAGE, (tr("Back"), tr("More")))
    return Card(
        "members",
        tr("Members: {count}", count=len(members)),
        [Text("\n".join(lines)), Text(tr("Unused invitations: {unused}", unused=unused), "quiet"), *caveats],
        [
            *in_rows([Button(tr("Remove {name}", name=each.id), f"/invite remove {each.id}") for each in shown], 5),
            [
                *turning,
                Button(tr("Invite"), "/invite"),
                *[Button(tr("Revoke unused"), "/invite revoke", in_place=True)] * bool(unused),
            ],
        ],
        {"members": [{"id": each.id, "name": each.name} for each in shown]},
    )


def _ways(ways_in: Mapping[str, Callable[[str], str]], code: str) -> Text:
    ways = [labelled(name.capitalize(), way(code)) for name, way in ways_in.items()]
    return Text("\n\n".join(ways) or tr("Send this to the bot in a private chat: {code}", code=code))
