"""The Responses API as a ChatGPT plan may use it: with a login's token, and fewer parameters."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from typing import Any

from agent.models.openai_responses import OpenAIResponses
from agent.models.plan_faults import explained_for_plan, is_login_refused, is_used_up
from agent.models.protocol import Completion, Fault, OnText, Prompt
from agent.models.providers import Login, Profile
from core.messages import Message

_NAMESPACE = "desk"
_BRIEFLY_DOWN = re.compile(r"subscription_sharing_(usage|user)_unavailable")


class ChatGptPlan(OpenAIResponses):
    def __init__(self, profile: Profile, login: Login) -> None:
        super().__init__(profile)
        self._login = login
        # Each wait for a token takes a thread, which the rest of the desk needs too.
        self._asking = asyncio.Lock()

    async def complete(self, prompt: Prompt, options: Mapping[str, Any], on_text: OnText) -> Completion:
        """Raises `ModelDown` as well, where another try cannot help."""
        refused = None
        while True:
            async with self._asking:
                token = await self._login.token(refused)
            try:
                return await self._stream(prompt, options, on_text, {"Authorization": f"Bearer {token}"})
            except Fault as fault:
                # A token can die before its time, and then a new one is worth one try.
                if refused is None and is_login_refused(fault):
                    refused = token
                    continue
                if is_used_up(fault) and (down := explained_for_plan(fault, self._profile)):
                    raise down from None
                # In mid-stream it has no status.
                status = 503 if _BRIEFLY_DOWN.search(str(fault)) else fault.status
                raise type(fault)(str(fault).replace(token, "…"), status, fault.retry_after) from None

    def _terms(self, prompt: Prompt, tools: list[Any]) -> dict[str, Any]:
        """It takes no limit on the reply, and functions only inside a namespace."""
        grouped = {"type": "namespace", "name": _NAMESPACE, "description": "The trading desk's tools.", "tools": tools}
        return {"tools": [grouped]} if tools else {}

    def _items(self, message: Message) -> Iterator[Any]:
        for item in super()._items(message):
            is_anothers_call = item.get("type") == "function_call" and "id" not in item
            yield item | {"namespace": _NAMESPACE} if is_anothers_call else item
