"""Anthropic's Messages API."""

import json
from collections.abc import Mapping
from typing import Any

import anthropic

from agent.models.protocol import Completion, Ending, Fault, OnText, Prompt, Unreachable, written_by
from agent.models.providers import Profile
from core.messages import Message, Role, ToolCall, Usage

_ENDINGS = {
    "end_turn": Ending.COMPLETE,
    "tool_use": Ending.COMPLETE,
    "stop_sequence": Ending.COMPLETE,
    "pause_turn": Ending.PAUSED,
    "refusal": Ending.REFUSED,
}


class AnthropicMessages:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        # The SDK adds `/v1` itself, and would sleep for as long as any Retry-After says.
        base_url = profile.base_url.rstrip("/").removesuffix("/v1")
        self._client = anthropic.AsyncAnthropic(api_key=profile.api_key, base_url=base_url, max_retries=0)
        self._messages = self._client.messages

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, prompt: Prompt, options: Mapping[str, Any], on_text: OnText) -> Completion:
        tools: list[Any] = [
            {"name": t.name, "description": t.description, "input_schema": t.parameters} for t in prompt.tools
        ]
        text, finished = "", False
        try:
            async with self._messages.stream(
                model=self._profile.model,
                system=prompt.system,
                messages=self._wire(prompt),
                tools=tools or anthropic.omit,
                max_tokens=prompt.most_tokens or self._profile.max_tokens,
                extra_body=dict(options),
            ) as stream:
                async for event in stream:
                    finished = finished or event.type == "message_stop"
                    if event.type == "text":
                        text += event.text
                        on_text(text)
                if not finished:
                    raise Unreachable("the stream ended early")
                return _completion(await stream.get_final_message())
        except anthropic.APIConnectionError as error:
            raise Unreachable(str(error)) from error
        except anthropic.APIStatusError as error:
            # An error in mid-stream comes with status 200.
            status = None if error.status_code == 200 else error.status_code
            raise Fault(str(error.body or error), status, error.response.headers.get("retry-after")) from error

    def _wire(self, prompt: Prompt) -> list[Any]:
        """Thinking is bound to all that came before it, so only the turn in progress keeps its own."""
        wire: list[dict[str, Any]] = []
        ids: dict[str | None, str] = {}
        turn_start = prompt.turn_start
        for index, message in enumerate(prompt.messages):
            if message.role is Role.TOOL:
                result = {"type": "tool_result", "tool_use_id": ids[message.call_id], "content": message.text}
                blocks = [{**result, "is_error": message.failed}]
            elif index > turn_start and written_by(message, self._profile):
                ids |= {call.id: call.id for call in message.calls}
                blocks = list(message.raw)
            else:
                # Another provider's ids may repeat, or hold characters that this API refuses.
                ids |= {call.id: f"call_{index}_{number}" for number, call in enumerate(message.calls)}
                blocks = [{"type": "text", "text": message.text}] if message.text.strip() else []
                blocks += [
                    {"type": "tool_use", "id": ids[call.id], "name": call.name, "input": call.parsed or {}}
                    for call in message.calls
                ]
            role = "assistant" if message.role is Role.ASSISTANT else "user"
            if wire and wire[-1]["role"] == role:
                wire[-1]["content"] += blocks
            elif blocks:
                wire.append({"role": role, "content": blocks})
        return wire


def _completion(final: anthropic.types.Message) -> Completion:
    ending = _ENDINGS.get(final.stop_reason or "", Ending.CUT_OFF)
    calls = tuple(ToolCall(b.id, b.name, json.dumps(b.input)) for b in final.content if b.type == "tool_use")
    if calls and final.stop_reason != "tool_use":
        ending = Ending.REFUSED if ending is Ending.REFUSED else Ending.CUT_OFF
    counted = final.usage
    read, written = counted.cache_read_input_tokens or 0, counted.cache_creation_input_tokens or 0
    message = Message(
        Role.ASSISTANT,
        "".join(block.text for block in final.content if block.type == "text"),
        calls,
        # Anthropic counts cached tokens on top of its input figure.
        usage=Usage(counted.input_tokens + read + written, counted.output_tokens, read, written),
        raw=list(final.to_param()["content"]),
    )
    return Completion(message, ending)
