"""OpenAI's Responses API: the only one on which its current models can both reason and use tools."""

from collections.abc import Iterator, Mapping
from typing import Any

from agent.models.openai_client import connect, fault_in, faults, require_events
from agent.models.protocol import Completion, Ending, OnText, Prompt, Unreachable, written_by
from agent.models.providers import Profile
from core.messages import Message, Role, ToolCall, Usage


class OpenAIResponses:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._client = connect(profile)
        self._responses = self._client.responses

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, prompt: Prompt, options: Mapping[str, Any], on_text: OnText) -> Completion:
        return await self._stream(prompt, options, on_text)

    async def _stream(
        self, prompt: Prompt, options: Mapping[str, Any], on_text: OnText, headers: Mapping[str, str] | None = None
    ) -> Completion:
        # Left to itself the API turns strict, and the model then fills optional arguments with zeros.
        tools: list[Any] = [
            {
                "type": "function",
                "name": t.name,
                "description": t.description,
                "parameters": t.parameters,
                "strict": False,
            }
            for t in prompt.tools
        ]
        text, items = "", []
        with faults():
            stream = await self._responses.create(
                model=self._profile.model,
                instructions=prompt.system,
                input=[item for message in prompt.messages for item in self._items(message)],
                store=False,
                stream=True,
                extra_body=self._terms(prompt, tools) | dict(options),
                extra_headers=headers,
            )
            async with stream:
                await require_events(stream)
                async for parsed in stream:
                    event: dict[str, Any] = parsed.to_dict(warnings=False)
                    match event.get("type"):
                        case "response.output_text.delta":
                            text += event["delta"]
                            on_text(text)
                        case "response.output_item.done":
                            items.append(event["item"])
                        # The SDK raises nothing for these.
                        case "error":
                            raise fault_in(event)
                        case "response.failed":
                            raise fault_in(event["response"].get("error"))
                        case "response.completed" | "response.incomplete":
                            return _completion(event["response"], items, text)
        raise Unreachable("the stream ended early")

    def _terms(self, prompt: Prompt, tools: list[Any]) -> dict[str, Any]:
        return {"max_output_tokens": prompt.most_tokens or self._profile.max_tokens} | (
            {"tools": tools} if tools else {}
        )

    def _items(self, message: Message) -> Iterator[Any]:
        if message.role is Role.TOOL:
            yield {"type": "function_call_output", "call_id": message.call_id, "output": message.text}
        elif written_by(message, self._profile):
            yield from message.raw
        else:
            if message.text:
                yield {"role": str(message.role), "content": message.text}
            for call in message.calls:
                yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def _completion(response: dict[str, Any], items: list[dict[str, Any]], streamed: str) -> Completion:
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    reason = (response.get("incomplete_details") or {}).get("reason")
    if reason == "content_filter" or any(part["type"] == "refusal" for part in parts):
        ending = Ending.REFUSED
    else:
        ending = Ending.CUT_OFF if response.get("status") == "incomplete" else Ending.COMPLETE
    usage = None
    if counted := response.get("usage"):
        details = counted.get("input_tokens_details") or {}
        usage = Usage(
            counted["input_tokens"],
            counted["output_tokens"],
            details.get("cached_tokens") or 0,
            details.get("cache_write_tokens") or 0,
        )
    # Nothing is stored at OpenAI, so reasoning without its encrypted content would be "not found".
    replayable = all(item.get("encrypted_content") for item in items if item["type"] == "reasoning")
    message = Message(
        Role.ASSISTANT,
        "\n\n".join(part["text"] for part in parts if part["type"] == "output_text") or streamed,
        tuple(ToolCall(i["call_id"], i["name"], i["arguments"]) for i in items if i["type"] == "function_call"),
        usage=usage,
        raw=items if replayable and ending is Ending.COMPLETE else None,
    )
    return Completion(message, ending)
