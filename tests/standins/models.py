"""A strict stand-in for the three model APIs. It streams scripted replies, and refuses what providers refuse."""

import asyncio
import json
import re
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import count

from aiohttp import web

from tests.standins.loopback import LoopbackServer

KEY = "stand-in-key-0123456789"
# Dollars for a million tokens.
PRICE = {"input": 0.1, "output": 0.5, "cached": 0.01}


@dataclass
class Reply:
    text: str = ""
    # Each is a name and its arguments: a dict, or JSON text that may be broken.
    calls: list = field(default_factory=list)
    # One of stop, length, refusal, pause, broken (the stream just ends) and error (in mid-stream).
    ending: str = "stop"
    input_tokens: int = 5000
    # The stream waits on this after the first half of its text.
    gate: asyncio.Event | None = None


@dataclass
class Failure:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def calling(*calls, text=""):
    return Reply(text, list(calls))


class Invalid(Exception):
    pass


def _require(condition, complaint):
    if not condition:
        raise Invalid(complaint)


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class ModelServer(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.script, self.requests, self.headers, self.replies = [], [], [], []
        self.provider = "custom"
        # Answers whatever the script does not, from the request.
        self.improviser = None
        self._ids, self._issued = count(1), {}

    def settings(self, provider):
        self.provider = provider
        base_url = self.url if provider == "anthropic" else f"{self.url}/v1"
        reach = {"agent_provider": provider, "agent_base_url": base_url, "agent_api_key": KEY}
        return reach | {"agent_model": "scripted", "agent_prices": json.dumps({"scripted": PRICE})}

    def will(self, *replies):
        self.script += [Reply(each) if isinstance(each, str) else each for each in replies]

    def forget_signatures(self):
        """As another provider would, which never issued them."""
        self._issued.clear()

    def sent(self, index=-1):
        """A request as text, with the JSON inside its strings made readable."""
        return json.dumps(self.requests[index], ensure_ascii=False).replace('\\"', '"')

    async def handle(self, request):
        body = await request.json()
        self.requests.append(body)
        self.headers.append(request.headers)
        check, events = {
            "/v1/responses": (self._check_responses, self._responses_events),
            "/v1/messages": (self._check_messages, self._messages_events),
            "/v1/chat/completions": (self._check_chat, self._chat_events),
        }[request.path]
        try:
            key = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix("Bearer ")
            _require(self._takes(key, request.path), "the wrong key was sent")
            _require(body.get("stream") is True, "not streamed")
            check(body)
            _require(self.script or self.improviser, "the model was asked more often than the test expected")
        except Invalid as error:
            self.violations.append(str(error))
            return web.json_response({"error": {"type": "invalid_request_error", "message": str(error)}}, status=400)
        reply = self.script.pop(0) if self.script else await self.improviser(body)
        self.replies.append(reply)
        if isinstance(reply, Failure):
            return web.json_response(reply.body, status=reply.status, headers=reply.headers)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        try:
            for event in events(body, reply):
                if isinstance(event, asyncio.Event):
                    await event.wait()
                    continue
                name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
                await response.write(f"{name}data: {_json(event)}\n\n".encode())
        except ConnectionError:
            pass
        return response

    def _takes(self, key, path):
        return key == KEY or self.provider in ("custom", "ollama")

    def _text(self, reply, event):
        for index, half in enumerate(_halves(reply.text)):
            yield event(half)
            if index == 0 and reply.gate:
                yield reply.gate

    # OpenAI Responses.

    def _check_responses(self, body):
        _require(self.provider == "openai", "only OpenAI speaks Responses")
        self._check_responses_body(body)

    def _check_responses_body(self, body):
        allowed = {
            "model",
            "instructions",
            "input",
            "tools",
            "max_output_tokens",
            "store",
            "stream",
            "reasoning",
            "temperature",
        }
        _require(set(body) <= allowed, f"unknown parameters {set(body) - allowed}")
        _require(body.get("store") is False, "the response would be stored")
        _require(
            all("name" in t and t.get("strict") is False for t in body.get("tools", [])),
            "tools must be flat, and say strict",
        )
        unanswered, previous = set(), {}
        for item in body["input"]:
            kind = item.get("type", "message")
            if item.get("id"):
                _require(item == self._issued[item["id"]], f"item {item['id']} came back changed")
                _require(kind == "reasoning" or previous.get("id"), "an item came back without its reasoning")
            if kind == "function_call":
                unanswered.add(item["call_id"])
            elif kind == "function_call_output":
                _require(item["call_id"] in unanswered, "No tool call found for function call output")
                unanswered.remove(item["call_id"])
            elif item.get("role") == "user":
                _require(not unanswered, "No tool output found for function call")
            previous = item
        _require(not unanswered, "No tool output found for function call")

    def _responses_events(self, body, reply):
        number = next(self._ids)
        items = [{"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": f"sealed-{number}"}]
        if reply.text or reply.ending == "refusal":
            part = {"type": "output_text", "text": reply.text, "annotations": []}
            part = {"type": "refusal", "refusal": "No."} if reply.ending == "refusal" else part
            phase = "commentary" if reply.calls else "final_answer"
            items.append(
                {
                    "type": "message",
                    "id": f"msg_{number}",
                    "role": "assistant",
                    "status": "completed",
                    "phase": phase,
                    "content": [part],
                }
            )
        for index, (name, arguments) in enumerate(reply.calls):
            ids = {"id": f"fc_{number}_{index}", "call_id": f"call_{number}_{index}"}
            items.append(
                {"type": "function_call", **ids, "name": name, "arguments": _json(arguments), "status": "completed"}
            )
        self._issued |= {item["id"]: item for item in items}
        yield {"type": "response.created", "response": {"id": f"resp_{number}", "status": "in_progress", "output": []}}
        yield {
            "type": "response.output_item.added",
            "output_index": 0,
            "item": {**items[0], "encrypted_content": "part"},
        }
        yield from self._text(
            reply, lambda half: {"type": "response.output_text.delta", "delta": half, "output_index": 1}
        )
        # Some servers give every item the same index.
        yield from ({"type": "response.output_item.done", "output_index": 0, "item": item} for item in items)
        usage = {
            "input_tokens": reply.input_tokens,
            "output_tokens": 40,
            "input_tokens_details": {"cached_tokens": 1000},
        }
        if reply.ending == "error":
            yield {
                "type": "response.failed",
                "response": {"status": "failed", "error": {"code": "server_error", "message": "Oops"}},
            }
        elif reply.ending == "length":
            response = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "usage": usage}
            yield {"type": "response.incomplete", "response": response}
        elif reply.ending != "broken":
            yield {"type": "response.completed", "response": {"status": "completed", "output": items, "usage": usage}}

    # Anthropic Messages.

    def _signature(self, body, messages):
        return sha256(json.dumps([body["system"], body.get("tools"), messages]).encode()).hexdigest()

    def _check_messages(self, body):
        _require(self.provider == "anthropic", "only Anthropic speaks Messages")
        allowed = {
            "model",
            "system",
            "messages",
            "tools",
            "max_tokens",
            "stream",
            "output_config",
            "cache_control",
            "temperature",
        }
        _require(set(body) <= allowed and "max_tokens" in body, f"unknown parameters {set(body) - allowed}")
        messages, unanswered, seen = body["messages"], [], set()
        turn_start = max(
            i for i, m in enumerate(messages) if m["role"] == "user" and m["content"][-1]["type"] == "text"
        )
        _require(
            messages[-1]["role"] == "user" or self._issued.pop("paused", False), "this model does not support prefill"
        )
        for index, message in enumerate(messages):
            blocks = message["content"]
            _require(blocks and message["role"] == ("user", "assistant")[index % 2], "roles must alternate")
            results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            _require(results == unanswered, "tool_use ids were found without tool_result blocks immediately after")
            unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
            _require(
                all(re.fullmatch(r"[\w-]+", each) and each not in seen for each in unanswered),
                "tool_use ids must be unique",
            )
            seen |= set(unanswered)
            if index > turn_start and unanswered:
                _require(blocks[0]["type"] == "thinking", "the turn in progress lost its thinking")
            for block in blocks:
                if block["type"] == "thinking":
                    _require(
                        block["signature"] == self._signature(body, messages[:index]),
                        "bound to a different conversation",
                    )
                if block["type"] == "text":
                    _require(
                        block["text"].strip() and set(block) <= {"type", "text", "citations"}, f"bad text block {block}"
                    )

    def _messages_events(self, body, reply):
        number = next(self._ids)
        usage = {"input_tokens": reply.input_tokens - 1000, "cache_read_input_tokens": 1000, "output_tokens": 1}
        start = {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [],
            "usage": usage,
        }
        yield {"type": "message_start", "message": start}
        indexes = count()

        def block(opening, deltas):
            index = next(indexes)
            yield {"type": "content_block_start", "index": index, "content_block": opening}
            for delta in deltas:
                yield (
                    delta
                    if isinstance(delta, asyncio.Event)
                    else {"type": "content_block_delta", "index": index, "delta": delta}
                )
            yield {"type": "content_block_stop", "index": index}

        signature = {"type": "signature_delta", "signature": self._signature(body, body["messages"])}
        if body["messages"][-1]["role"] == "user":
            yield from block({"type": "thinking", "thinking": "", "signature": ""}, [signature])
        if reply.text:
            yield from block(
                {"type": "text", "text": ""}, self._text(reply, lambda half: {"type": "text_delta", "text": half})
            )
        for index, (name, arguments) in enumerate(reply.calls):
            pieces = [{"type": "input_json_delta", "partial_json": half} for half in _halves(_json(arguments))]
            yield from block({"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": {}}, pieces)
        if reply.ending == "error":
            yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
        elif reply.ending != "broken":
            self._issued["paused"] = reply.ending == "pause"
            reasons = {"length": "max_tokens", "refusal": "refusal", "pause": "pause_turn"}
            reason = reasons.get(reply.ending, "tool_use" if reply.calls else "end_turn")
            yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 40}}
            yield {"type": "message_stop"}

    # Chat Completions, in each provider's accent.

    def _check_chat(self, body):
        _require(self.provider not in ("openai", "anthropic"), "tools with reasoning are refused on this API")
        allowed = {"model", "messages", "tools", "max_tokens", "stream", "stream_options", "temperature"}
        allowed |= {"response_format"} if self.provider in ("ollama", "custom") else set()
        _require(set(body) <= allowed and "max_tokens" in body, f"unknown parameters {set(body) - allowed}")
        _require(
            not re.search(r'"(anyOf|\$ref|title|default)"', json.dumps(body.get("tools"))), "the schema is not portable"
        )
        unanswered = []
        for message in body["messages"]:
            if message["role"] == "tool":
                _require(message["tool_call_id"] in unanswered, "a tool message must answer a call")
                unanswered.remove(message["tool_call_id"])
                continue
            _require(not unanswered, "tool_calls must be followed by tool messages")
            calls = message.get("tool_calls", [])
            unanswered = [call["id"] for call in calls]
            _require(
                all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calls), "broken arguments"
            )
            issued = self._issued.get(calls[0]["id"]) if calls else None
            if self.provider == "deepseek" and message["role"] == "assistant":
                _require(
                    message.get("reasoning_content") in ((issued,) if issued else ("", "Hmm.")),
                    "reasoning_content must be passed back",
                )
            elif self.provider == "gemini" and calls:
                signature = calls[0].get("extra_content", {}).get("google", {}).get("thought_signature")
                _require(signature == (issued or "skip_thought_signature_validator"), "missing a thought_signature")
            elif self.provider == "openrouter" and issued:
                _require(message.get("reasoning_details") == issued, "reasoning_details must be passed back")
            elif self.provider != "openrouter":
                _require(set(message) <= {"role", "content", "tool_calls"}, f"unknown fields in {message}")
        _require(not unanswered, "tool_calls must be followed by tool messages")

    def _chat_events(self, body, reply):
        number, provider = next(self._ids), self.provider

        def chunk(finish_reason=None, **delta):
            return {
                "id": "c",
                "object": "chat.completion.chunk",
                "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
            }

        yield chunk(role="assistant", content=None)
        issued = {"deepseek": "Hmm.", "gemini": f"signed-{number}"}.get(provider)
        if provider == "deepseek":
            yield from (chunk(reasoning_content=half) for half in _halves(issued))
        if provider == "openrouter":
            detail = {"type": "reasoning.text", "index": 0}
            issued = [{**detail, "text": "Let me see.", "signature": "signed"}]
            yield from (
                chunk(reasoning_details=[detail | piece])
                for piece in ({"text": "Let me"}, {"text": " see."}, {"signature": "signed"})
            )
        yield from self._text(reply, lambda half: chunk(content=half))
        for index, (name, arguments) in enumerate(reply.calls):
            call_id = f"call.{number}:{index}"
            self._issued[call_id] = issued
            if provider == "gemini":
                signed = {"extra_content": {"google": {"thought_signature": issued}}} if index == 0 else {"index": 0}
                yield chunk(
                    tool_calls=[{"id": call_id, "function": {"name": name, "arguments": _json(arguments)}, **signed}]
                )
            else:
                yield chunk(
                    tool_calls=[{"index": index, "id": call_id, "type": "function", "function": {"name": name}}]
                )
        for half in range(2 * (provider != "gemini")):
            # Fragments of parallel calls arrive interleaved.
            for index, (_, arguments) in enumerate(reply.calls):
                yield chunk(tool_calls=[{"index": index, "function": {"arguments": _halves(_json(arguments))[half]}}])
        if reply.ending == "error":
            yield {"error": {"message": "The server is overloaded", "code": 502}}
        elif reply.ending != "broken":
            reasons = {"length": "length", "refusal": "content_filter"}
            yield chunk(reasons.get(reply.ending, "tool_calls" if reply.calls and provider != "gemini" else "stop"))
            if body.get("stream_options", {}).get("include_usage"):
                usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": 10 if provider == "gemini" else 40}
                usage |= {"total_tokens": reply.input_tokens + 40, "prompt_tokens_details": {"cached_tokens": 1000}}
                yield {"id": "c", "object": "chat.completion.chunk", "choices": [], "usage": usage}
            yield "[DONE]"
