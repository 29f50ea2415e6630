"""Chat Completions, which every other provider speaks, each in its own accent."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import openai

from agent.models.openai_client import connect, fault_in, faults, require_events
from agent.models.protocol import Completion, Ending, OnText, Prompt, Unreachable, written_by
from agent.models.providers import Profile
from agent.models.text_calls import new_call_id
from core.language import tr
from core.messages import Message, Role, ToolCall, Usage

_ENDINGS = {"length": Ending.CUT_OFF, "content_filter": Ending.REFUSED}
_FOREIGN_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
# Text is about four characters a token; a count far under that means part of the prompt was dropped.
_TOO_MANY_CHARACTERS_A_TOKEN = 9


class ChatCompletions:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._client = connect(profile)
        self._completions = self._client.chat.completions

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, prompt: Prompt, options: Mapping[str, Any], on_text: OnText) -> Completion:
        messages: list[Any] = [{"role": "system", "content": prompt.system}, *map(self._wire, prompt.messages)]
        tools: list[Any] = [{"type": "function", "function": vars(tool)} for tool in prompt.tools]
        answer = _Answer()
        with faults():
            stream = await self._completions.create(
                model=self._profile.model,
                messages=messages,
                tools=tools or openai.omit,
                # DeepSeek and Ollama silently ignore `max_completion_tokens`.
                max_tokens=prompt.most_tokens or self._profile.max_tokens,
                stream=True,
                extra_body=dict(options),
            )
            async with stream:
                await require_events(stream)
                async for chunk in stream:
                    before = answer.text
                    answer.add(chunk.to_dict(warnings=False))
                    if answer.text != before:
                        on_text(answer.text)
        if answer.finish_reason is None:
            raise Unreachable("the stream ended early")
        if answer.finish_reason in ("error", "insufficient_system_resource"):
            raise fault_in("server_error")
        ending = _ENDINGS.get(answer.finish_reason, Ending.COMPLETE)
        return Completion(answer.message(), ending, self._truncation(prompt, answer.usage))

    def _wire(self, message: Message) -> dict[str, Any]:
        if message.role is Role.TOOL:
            return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
        wire: dict[str, Any] = {"role": str(message.role), "content": message.text}
        if message.role is Role.USER:
            return wire
        provider = self._profile.provider.name
        raw = message.raw if written_by(message, self._profile) else {}
        if raw.get("reasoning_content") or provider == "deepseek":
            wire["reasoning_content"] = raw.get("reasoning_content", "")
        if raw.get("reasoning_details"):
            wire["reasoning_details"] = raw["reasoning_details"]
        for call in message.calls:
            # Servers refuse a history that holds broken arguments, even their own model's.
            function = {"name": call.name, "arguments": call.arguments if call.parsed else "{}"}
            extra = raw.get("extra_content", {}).get(call.id) or (
                provider == "gemini" and not raw and _FOREIGN_SIGNATURE
            )
            signed = {"extra_content": extra} if extra else {}
            wire.setdefault("tool_calls", []).append(
                {"id": call.id, "type": "function", "function": function, **signed}
            )
        return wire

    def _truncation(self, prompt: Prompt, usage: Usage | None) -> str | None:
        """On overflow Ollama drops the oldest messages and answers 200."""
        characters = len(prompt.system) + sum(len(message.text) for message in prompt.messages)
        local = self._profile.provider.key_setting is None
        if local and usage and 0 < usage.input_tokens * _TOO_MANY_CHARACTERS_A_TOKEN < characters:
            return tr("The model saw only part of this thread. Raise its context (OLLAMA_CONTEXT_LENGTH), or use /new.")
        return None


@dataclass
class _Call:
    id: str
    index: int | None
    name: str = ""
    arguments: str = ""
    extra_content: Any = None


@dataclass
class _Answer:
    """Joins a stream by hand: the SDK's helper glues Gemini's parallel calls into one."""

    text: str = ""
    reasoning: str = ""
    details: list[dict[str, Any]] = field(default_factory=list)
    calls: list[_Call] = field(default_factory=list)
    finish_reason: str | None = None
    usage: Usage | None = None

    def add(self, chunk: dict[str, Any]) -> None:
        if counted := chunk.get("usage"):
            self.usage = _usage(counted)
        for choice in chunk.get("choices") or []:
            delta = choice.get("delta") or {}
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
            self.text += delta.get("content") or ""
            self.reasoning += delta.get("reasoning_content") or ""
            for detail in delta.get("reasoning_details") or []:
                self._add_detail(detail)
            for fragment in delta.get("tool_calls") or []:
                self._add_call(fragment)

    def message(self) -> Message:
        raw = {
            "reasoning_content": self.reasoning,
            "reasoning_details": self.details,
            "extra_content": {call.id: call.extra_content for call in self.calls if call.extra_content},
        }
        calls = tuple(ToolCall(call.id, call.name, call.arguments or "{}") for call in self.calls)
        return Message(Role.ASSISTANT, self.text, calls, usage=self.usage, raw=raw)

    def _add_call(self, fragment: dict[str, Any]) -> None:
        call_id, index, function = fragment.get("id"), fragment.get("index"), fragment.get("function") or {}
        same = (
            each for each in reversed(self.calls) if (each.id == call_id if call_id else index in (None, each.index))
        )
        call = next(same, None)
        # Gemini leaves out the index or repeats it, and may send no id: a second name starts a second call.
        if call is None or (not call_id and function.get("name") and call.name and call.arguments.endswith("}")):
            self.calls.append(call := _Call(call_id or new_call_id(), index))
        call.name = function.get("name") or call.name
        call.arguments += function.get("arguments") or ""
        call.extra_content = fragment.get("extra_content") or call.extra_content

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """OpenRouter streams one block of reasoning in pieces, and wants the block back whole."""
        last = self.details[-1] if self.details else {}
        piece = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if piece and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            joined = (last.get(piece) or "") + (detail.get(piece) or "")
            last.update({key: value for key, value in detail.items() if value}, **{piece: joined})
        else:
            self.details.append(dict(detail))


def _usage(counted: dict[str, Any]) -> Usage:
    prompt, details = counted.get("prompt_tokens") or 0, counted.get("prompt_tokens_details") or {}
    # Gemini leaves thinking out of the completion count, but not out of the total.
    output = max(counted.get("completion_tokens") or 0, (counted.get("total_tokens") or 0) - prompt)
    cached = details.get("cached_tokens") or counted.get("prompt_cache_hit_tokens") or 0
    return Usage(prompt, output, cached, details.get("cache_write_tokens") or 0)
