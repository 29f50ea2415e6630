"""A strict Bot API server. Where the published API description is at hand, all traffic is checked against it."""

import asyncio
import json
import re
import time
from contextlib import suppress
from functools import cache
from io import BytesIO
from itertools import count

from aiohttp import web
from PIL import Image

from tests.shared import CONTRACTS
from tests.standins.loopback import LoopbackServer
from tests.world import until

TOKEN = "123456789:AAF-stand-in-token-0123456789abcdefghij"
OWNER, STRANGER, GROUP = 5_000_000_001, 666, -100_200_300
ME = {"id": 123456789, "is_bot": True, "first_name": "Desk", "username": "desk_bot"}

_TEXT_PARAMETERS = {"text", "caption", "callback_query_id", "file_id", "language_code"}
_PLAIN_TYPES = {"Integer": int, "String": str, "Boolean": bool, "Float": (int, float), "InputFile": bytes}


class Refusal(Exception):
    def __init__(self, code, description, **parameters):
        self.code, self.description, self.parameters = code, description, parameters


@cache
def _spec():
    path = CONTRACTS / "telegram" / "api.json"
    return json.loads(path.read_text()) if path.exists() else None


def _conforms(value, type_names):
    def is_a(name):
        if name.startswith("Array of "):
            return isinstance(value, list) and all(_conforms(each, [name.removeprefix("Array of ")]) for each in value)
        if name in _PLAIN_TYPES:
            return isinstance(value, _PLAIN_TYPES[name])
        described = _spec()["types"][name]
        if described.get("subtypes"):
            return _conforms(value, described["subtypes"])
        return isinstance(value, dict) and _fits(value, described.get("fields", []))

    return any(map(is_a, type_names))


def _fits(values, fields):
    known = {field["name"]: field for field in fields}
    return all(name in known and _conforms(value, known[name]["types"]) for name, value in values.items()) and all(
        name in values for name, field in known.items() if field["required"]
    )


def _chat(chat_id):
    return {"id": chat_id, "type": "private"} if chat_id > 0 else {"id": chat_id, "type": "supergroup", "title": "G"}


def _user(user_id, language=None):
    return {"id": user_id, "is_bot": False, "first_name": "Someone"} | ({"language_code": language} if language else {})


def words(message):
    return message.get("text") or message.get("caption") or ""


def buttons(message):
    return {
        b["text"]: b["callback_data"] for row in message.get("reply_markup", {}).get("inline_keyboard", []) for b in row
    }


class BotApi(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.messages, self.photos, self.calls, self.toasts, self.menus = [], {}, [], {}, {}
        # What each person's app reports, if anything.
        self.languages = {}
        self.documents, self.deleted, self.uploads = [], [], {}
        self.down, self.blocked, self.lost_topics = False, set(), set()
        self._updates, self._queries, self._faults = [], set(), []
        self._arrived = asyncio.Event()
        self._update_ids, self._message_ids = count(700), count(1)
        self._quiet_until = 0

    # What people do.

    def write(self, text, user=OWNER, chat=None, topic=None, age_seconds=0, **more):
        message = {
            "message_id": next(self._message_ids),
            "from": self._sender(user),
            "chat": _chat(chat or user),
            **more,
        }
        message["date"] = int(time.time()) - age_seconds
        if text is not None:
            message["text"] = text
            if command := re.match(r"/[\w@]+", text):
                message["entities"] = [{"type": "bot_command", "offset": 0, "length": command.end()}]
        if topic:
            message |= {"message_thread_id": topic, "is_topic_message": True}
        return self.deliver({"message": message})

    def upload(self, content, field="document", chat=None, caption=None, **described):
        file_id = f"file{len(self.uploads)}"
        self.uploads[file_id] = content
        sent = {"file_id": file_id, "file_unique_id": file_id, "file_size": len(content), **described}
        return self.write(None, chat=chat, **{field: sent}, **({"caption": caption} if caption else {}))

    def tap(self, message, data, user=OWNER):
        """`data` is a label on the message, or raw button data from an earlier state of it."""
        data = next((value for label, value in buttons(message).items() if label.startswith(data)), data)
        query_id = str(next(self._message_ids))
        self._queries.add(query_id)
        query = {
            "id": query_id,
            "from": self._sender(user),
            "chat_instance": "1",
            "data": data,
            "message": dict(message),
        }
        self.deliver({"callback_query": query})
        return query_id

    def deliver(self, update):
        update = {**update, "update_id": next(self._update_ids)}
        if _spec() and not _conforms(update, ["Update"]):
            self.violations.append(f"not an Update: {update}")
        self._updates.append(update)
        self._arrived.set()
        return update

    async def sees(self, wanted, after=0):
        """The first of the bot's messages, from index `after` on, that holds these words."""
        return await until(
            lambda: next((m for m in self.messages[after:] if wanted in words(m)), None),
            lambda: f"“{wanted}” among {[words(m) for m in self.messages[after:]]}",
        )

    @property
    def menu(self):
        return self.menus.get((None, None), [])

    def menu_of(self, user):
        """The narrowest scope wins, and within it the app's language."""
        language = self.languages.get(user, "")[:2]
        scopes = [(user, language), (user, None), (None, language), (None, None)]
        found = next(self.menus[each] for each in scopes if each in self.menus)
        return {each["command"]: each["description"] for each in found}

    def _sender(self, user):
        return _user(user, self.languages.get(user))

    def count(self, wanted):
        return sum(wanted in words(message) for message in self.messages)

    # What goes wrong.

    def fail(self, method, code, description="", delivered=False, **parameters):
        self._faults.append((method, Refusal(code, description, **parameters), delivered))

    # The server.

    async def handle(self, request):
        path = re.fullmatch(r"/bot([^/]+)/(\w+)", request.path)
        if self.down:
            return web.Response(status=502, text="<html>Bad Gateway</html>")
        if download := re.fullmatch(rf"/file/bot{TOKEN}/documents/(\w+)", request.path):
            return web.Response(body=self.uploads[download[1]])
        try:
            if not path or path[1] != TOKEN:
                raise Refusal(401, "Unauthorized")
            method, given = path[2], await self._parameters(request)
            self.calls.append((method, given))
            described = _spec() and _spec()["methods"].get(method)
            if not hasattr(self, f"_{method.lower()}") or (_spec() and not _fits(given, described.get("fields", []))):
                self._violate(f"{method} does not take {given}")
            if "chat_id" in given and time.monotonic() < self._quiet_until:
                self._violate(f"{method} came before retry_after had passed")
            fault = next((each for each in self._faults if each[0] == method), None)
            if fault:
                self._faults.remove(fault)
                self._quiet_until = time.monotonic() + fault[1].parameters.get("retry_after", 0)
                if not fault[2]:
                    raise fault[1]
            result = await getattr(self, f"_{method.lower()}")(files=await request.post(), **given)
            if fault:
                raise fault[1]
            if described and not _conforms(result, described["returns"]):
                self.violations.append(f"{method} must not return {result}")
            return web.json_response({"ok": True, "result": result})
        except Refusal as refusal:
            body = {"ok": False, "error_code": refusal.code, "description": refusal.description}
            return web.json_response(
                body | ({"parameters": refusal.parameters} if refusal.parameters else {}), status=refusal.code
            )

    async def _parameters(self, request):
        given = {}
        for name, value in (await request.post()).items():
            if isinstance(value, web.FileField):
                given |= {name: value.file.read()} if name in ("photo", "document") else {}
            else:
                given[name] = value if name in _TEXT_PARAMETERS else json.loads(value)
        return given

    def _violate(self, description):
        self.violations.append(description)
        raise Refusal(400, f"Bad Request: {description}")

    async def _getme(self, files):
        return ME

    async def _getfile(self, files, file_id):
        if file_id not in self.uploads:
            raise Refusal(400, "Bad Request: invalid file_id")
        size = len(self.uploads[file_id])
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": size, "file_path": f"documents/{file_id}"}

    async def _deletewebhook(self, files):
        return True

    async def _setmycommands(self, files, commands, scope=None, language_code=None):
        if not all(
            re.fullmatch(r"[a-z0-9_]{1,32}", c["command"]) and 0 < len(c["description"]) <= 256 for c in commands
        ):
            self._violate("BOT_COMMAND_INVALID")
        if language_code and not re.fullmatch("[a-z]{2}", language_code):
            self._violate("invalid language code specified")
        self.menus[scope and scope["chat_id"], language_code] = commands
        return True

    async def _getupdates(self, files, allowed_updates, timeout, offset=0):  # noqa: ASYNC109
        self._updates = [update for update in self._updates if update["update_id"] >= offset]
        if not self._updates:
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), min(timeout, 0.5))
        return self._updates[:100]

    async def _answercallbackquery(self, files, callback_query_id, text=None):
        if callback_query_id not in self._queries or len(text or "") > 200:
            self._violate("query is too old, answered already, or its text is too long")
        self._queries.remove(callback_query_id)
        self.toasts[callback_query_id] = text
        return True

    async def _sendmessage(
        self,
        files,
        chat_id,
        text,
        entities=(),
        link_preview_options=None,
        message_thread_id=None,
        reply_markup=None,
        disable_notification=False,
    ):
        return self._add(chat_id, message_thread_id, self._content("text", text, entities, reply_markup))

    async def _sendphoto(
        self,
        files,
        chat_id,
        photo,
        caption=None,
        caption_entities=(),
        message_thread_id=None,
        reply_markup=None,
        disable_notification=False,
    ):
        content = self._content("caption", caption, caption_entities, reply_markup) | self._photo(photo)
        message = self._add(chat_id, message_thread_id, content)
        self.photos[message["message_id"]] = photo
        return message

    async def _senddocument(self, files, chat_id, document, message_thread_id=None):
        message = self._add(chat_id, message_thread_id, {"document": {"file_id": "d", "file_unique_id": "d"}})
        self.documents.append(document)
        return message

    async def _deletemessage(self, files, chat_id, message_id):
        if chat_id < 0:
            raise Refusal(400, "Bad Request: message can't be deleted")
        self.deleted.append(message_id)
        return True

    async def _editmessagetext(
        self, files, chat_id, message_id, text, entities=(), link_preview_options=None, reply_markup=None
    ):
        return self._edit(chat_id, message_id, "text", self._content("text", text, entities, reply_markup))

    async def _editmessagecaption(self, files, chat_id, message_id, caption, caption_entities=(), reply_markup=None):
        return self._edit(
            chat_id, message_id, "photo", self._content("caption", caption, caption_entities, reply_markup)
        )

    async def _editmessagemedia(self, files, chat_id, message_id, media, reply_markup=None):
        self.photos[message_id] = photo = files[media["media"].removeprefix("attach://")].file.read()
        content = self._content("caption", media.get("caption"), media.get("caption_entities", ()), reply_markup)
        return self._edit(chat_id, message_id, "photo", content | self._photo(photo))

    def _photo(self, photo):
        width, height = Image.open(BytesIO(photo)).size
        if len(photo) > 10_000_000 or width + height > 10_000 or max(width / height, height / width) > 20:
            self._violate("PHOTO_INVALID_DIMENSIONS")
        return {"photo": [{"file_id": str(hash(photo)), "file_unique_id": "u", "width": width, "height": height}]}

    def _content(self, field, text, entities, reply_markup):
        if field == "text" and not text.strip():
            self._violate("message text is empty")
        if len(text or "") > (4096 if field == "text" else 1024):
            self._violate(f"message {field} is too long")
        if len(entities) > 100:
            self._violate("entities past the hundredth are ignored")
        units = (text or "").encode("utf-16-le")
        for entity in entities:
            start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
            if not start < end <= len(units) or "\ufffd" in units[start:end].decode("utf-16-le", "replace").replace(
                "\ufffd", "", text.count("\ufffd")
            ):
                self._violate("can't parse entities")
        rows = (reply_markup or {}).get("inline_keyboard", [])
        if any(not 0 < len(row) <= 8 for row in rows) or sum(map(len, rows)) > 100:
            self._violate("too many buttons")
        if not all(
            0 < len(button["callback_data"].encode()) <= 64 and button["text"] for row in rows for button in row
        ):
            self._violate("BUTTON_DATA_INVALID")
        content = {
            field: text,
            "entities" if field == "text" else "caption_entities": list(entities),
            "reply_markup": reply_markup,
        }
        return {name: value for name, value in content.items() if value}

    def _add(self, chat_id, topic, content):
        if chat_id in self.blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        if topic == 1 or topic in self.lost_topics:
            raise Refusal(400, "Bad Request: message thread not found")
        message = {"message_id": next(self._message_ids), "date": int(time.time()), "chat": _chat(chat_id), "from": ME}
        message |= {"message_thread_id": topic, "is_topic_message": True} if topic else {}
        self.messages.append(message | content)
        return self.messages[-1]

    def _edit(self, chat_id, message_id, needs, content):
        message = next((m for m in self.messages if (m["chat"]["id"], m["message_id"]) == (chat_id, message_id)), None)
        if message is None:
            raise Refusal(400, "Bad Request: message to edit not found")
        if needs not in message:
            self._violate(f"there is no {needs} in the message to edit")
        replaced = ("text", "caption", "entities", "caption_entities", "reply_markup")
        edited = {name: value for name, value in message.items() if name not in replaced} | content
        if edited == message:
            raise Refusal(400, "Bad Request: message is not modified")
        message.clear()
        message.update(edited)
        return message
