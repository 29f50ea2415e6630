"""One suite that every provider passes, with its real SDK against the strict stand-in."""

import json
from contextlib import AsyncExitStack

import pytest

from agent.models.client import Model
from agent.models.faults import ModelDown
from agent.models.protocol import Ending, Prompt, ToolSpec
from agent.models.providers import PROVIDERS
from bot.model_profiles import model_profile
from bot.settings import Settings
from core.messages import Message, Role, Usage
from storage.codec import dump, load
from tests.standins.chatgpt import ChatGpt
from tests.standins.models import KEY, Failure, Reply, calling

THREE_APIS = ("openai", "anthropic", "together")
TOOLS = [ToolSpec("quote", "A price.", {"type": "object", "properties": {"symbol": {"type": "string"}}})]
ASKED = Prompt("Be brief.", [Message(Role.USER, "ko and nvda?")], TOOLS)
TWO_CALLS = calling(("quote", {"symbol": "KO"}), ("quote", {"symbol": "NVDA"}), text="Looking.")


@pytest.fixture
async def model_server():
    async with ChatGpt().serving() as server:
        yield server
    assert server.violations == []


@pytest.fixture
async def connect(model_server):
    async with AsyncExitStack() as stack:

        def to(provider, **settings):
            model = Model(model_profile(Settings(**model_server.settings(provider) | settings)), backoff_seconds=0)
            stack.push_async_callback(model.close)
            return model

        yield to


class Free:
    async def pay_for(self, profile, prompt, call, on_text):
        return await call(on_text)


FREE = Free()


def continued(prompt, reply, *more):
    """Through the database's form, as a real thread goes."""
    results = [Message(Role.TOOL, '{"price":"1"}', call_id=call.id) for call in reply.calls]
    return Prompt(prompt.system, [*prompt.messages, load(Message, dump(reply)), *results, *more], prompt.tools)


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_streams_parallel_calls_and_sends_back_what_the_provider_needs(provider, connect, model_server):
    model, seen = connect(provider), []
    model_server.will(TWO_CALLS, "Both are up today.", "You are welcome.")
    first = (await model.complete(ASKED, FREE)).message
    assert [(call.name, call.parsed) for call in first.calls] == TWO_CALLS.calls
    assert (first.text, first.usage, first.provider, first.model) == (
        "Looking.",
        Usage(5000, 40, 1000),
        provider,
        "scripted",
    )

    prompt = continued(ASKED, first)
    second = await model.complete(prompt, FREE, seen.append)
    assert (seen, second.ending, second.message.calls) == (["Both are", "Both are up today."], Ending.COMPLETE, ())

    later = continued(prompt, second.message, Message(Role.USER, "thanks"))
    assert (await model.complete(Prompt("A changed system prompt.", later.messages, TOOLS), FREE)).message.text
    assert "temperature" not in model_server.sent()


@pytest.mark.parametrize("second", ["openai", "chatgpt", "anthropic", "gemini", "deepseek"])
async def test_a_thread_goes_on_with_another_provider(second, connect, model_server):
    model_server.will(TWO_CALLS, "Fine.")
    reply = (await connect("together").complete(ASKED, FREE)).message
    model_server.forget_signatures()
    prompt = continued(ASKED, reply, Message(Role.ASSISTANT, "Up."), Message(Role.USER, "and now?"))
    assert (await connect(second).complete(prompt, FREE)).message.text == "Fine."


@pytest.mark.parametrize("provider", THREE_APIS)
async def test_a_call_that_was_cut_off_is_not_run_though_it_parses(provider, connect, model_server):
    model_server.will(Reply(calls=[("quote", '{"limit":1}')], ending="length"), Reply(ending="refusal"))
    model = connect(provider)
    cut = await model.complete(ASKED, FREE)
    assert (cut.ending, cut.message.calls, cut.message.raw) == (Ending.CUT_OFF, (), None)
    assert (await model.complete(ASKED, FREE)).ending is Ending.REFUSED


@pytest.mark.parametrize("provider", THREE_APIS)
@pytest.mark.parametrize("ending", ["broken", "error"])
async def test_a_stream_that_fails_is_tried_again_and_never_taken_for_an_answer(
    provider, ending, connect, model_server
):
    model = connect(provider)
    model_server.will(Reply("Half an ans", ending=ending), "Whole.", *[Reply("Half", ending=ending)] * 3)
    assert (await model.complete(ASKED, FREE)).message.text == "Whole."
    with pytest.raises(ModelDown, match=PROVIDERS[provider].title):
        await model.complete(ASKED, FREE)


def error(**fields):
    return {"type": "error", "error": fields}


@pytest.mark.parametrize(
    ("provider", "failure", "tries", "remedy"),
    [
        ("openai", Failure(401, error(message=f"Incorrect API key provided: {KEY}")), 1, "Correct OPENAI_API_KEY"),
        ("openai", Failure(429, error(type="insufficient_quota", code="credit_balance_exhausted")), 1, "Add credit"),
        ("openai", Failure(429, error(code="rate_limit_exceeded")), 3, "limiting requests"),
        ("openai", Failure(404, error(code="model_not_found")), 1, "Check AGENT_MODEL"),
        ("openai", Failure(400, error(code="context_length_exceeded")), 1, "/new"),
        ("anthropic", Failure(400, error(message="Your credit balance is too low")), 1, "Add credit"),
        ("anthropic", Failure(429, error(details={"error_code": "enforced_spend_limit_reached"})), 1, "spending limit"),
        ("anthropic", Failure(429, error(type="rate_limit_error"), {"Retry-After": "3600"}), 1, "in 3600 seconds"),
        ("anthropic", Failure(529, error(type="overloaded_error")), 3, "overloaded"),
        ("openrouter", Failure(402, error(message="Requires more credits")), 1, "Add credit"),
        ("openrouter", Failure(200, {"error": {"code": 402, "message": "Pay up"}}), 1, "Add credit"),
        ("gemini", Failure(400, [error(message="API key not valid.")]), 1, "Correct GEMINI_API_KEY"),
        ("deepseek", Failure(400, error(message=f"Something odd about {KEY}")), 1, "Something odd"),
    ],
)
async def test_a_failure_names_the_provider_and_the_remedy(provider, failure, tries, remedy, connect, model_server):
    model_server.will(*[failure] * 3)
    with pytest.raises(ModelDown) as down:
        await connect(provider).complete(ASKED, FREE)
    assert str(down.value).startswith(PROVIDERS[provider].title)
    assert remedy in str(down.value)
    assert KEY not in str(down.value)
    assert len(model_server.requests) == tries


@pytest.mark.parametrize("provider", THREE_APIS)
async def test_a_temperature_that_the_model_refuses_is_dropped_for_good(provider, connect, model_server):
    model = connect(provider, agent_temperature=0.2)
    model_server.will(Failure(400, error(message="temperature is not supported by this model")), "One.", "Two.")
    await model.complete(ASKED, FREE)
    await model.complete(ASKED, FREE)
    assert ["temperature" in request for request in model_server.requests] == [True, False, False]


async def test_a_server_without_tools_gets_them_as_text(connect, model_server):
    model, seen = connect("ollama"), []
    call = '<tool_call>[{"name": "quote", "arguments": {"symbol": "KO"}}]</tool_call>'
    model_server.will(Failure(400, error(message="library/tiny does not support tools")), call, "It is 1.")
    reply = (await model.complete(ASKED, FREE, seen.append)).message
    assert (reply.calls[0].parsed, reply.text, set(seen)) == ({"symbol": "KO"}, "", {""})
    await model.complete(continued(ASKED, reply), FREE)
    assert "tools" not in model_server.requests[-1]
    assert [each["role"] for each in model_server.requests[-1]["messages"]] == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ('{"name": "quote", "parameters": {"symbol": "KO"}}', "quote"),
        ('<think>Hmm {"name": 1}</think>```json\n{"function": {"name": "quote", "arguments": "{}"}}\n```', "quote"),
        ('[TOOL_CALLS] [{"name": "quote", "arguments": {"symbol": "KO"}}]', "quote"),
        ('<tool_call>{"name": "quote", "arguments": {"sym', "unreadable_call"),
    ],
)
async def test_a_call_printed_as_text_is_parsed_and_never_shown(written, name, connect, model_server):
    model_server.will(written)
    seen = []
    reply = (await connect("custom").complete(ASKED, FREE, seen.append)).message
    assert ([call.name for call in reply.calls], reply.text, set(seen)) == ([name], "", {""})


async def test_a_local_server_gets_nothing_of_openais(connect, model_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-meant-for-openai-only")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-meant-for-openai")
    model_server.will("Hello.")
    await connect("ollama", agent_api_key=None, agent_base_url=model_server.url).complete(ASKED, FREE)
    assert "meant-for-openai" not in json.dumps(dict(model_server.headers[0]))


async def test_warns_when_ollama_has_dropped_part_of_the_thread(connect, model_server):
    model_server.will(Reply("Fine.", input_tokens=23))
    long = Prompt("Be brief.", [Message(Role.USER, "word " * 6000)])
    assert "OLLAMA_CONTEXT_LENGTH" in (await connect("ollama").complete(long, FREE)).warning
