"""The model as the loop sees it: loaded on first use, retried when that can help, and clear when it fails."""

import asyncio
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from agent.models import text_calls
from agent.models.faults import ModelDown, asked_wait_seconds, explained, is_out_of_money, is_passing
from agent.models.plan_faults import explained_for_plan
from agent.models.protocol import Adapter, Completion, Ending, Fault, OnText, Payer, Prompt
from agent.models.providers import Profile

log = logging.getLogger(__name__)

_SCHEMA = "response_format"
_NO_TOOLS = re.compile(
    r"(not|n't) support\w* (\w+ )?(tool|function)|(tool|function)[\w ]* (not |un)support"
    r"|--jinja|auto-tool-choice|support tool use",
    re.IGNORECASE,
)

# Told of each call's failure, or None.
OnOutcome = Callable[[ModelDown | None], None]


class Model:
    def __init__(self, profile: Profile, backoff_seconds: float = 0.5, on_outcome: OnOutcome = lambda _: None) -> None:
        self.profile, self._on_outcome = profile, on_outcome
        self.uses_text_calls = False
        # How many calls have ended, and whether the last one failed for a reason other than what it asked.
        self.calls, self.is_failing = 0, False
        self._backoff_seconds = backoff_seconds
        self._options: dict[str, Any] = dict(profile.provider.options)
        if profile.temperature is not None:
            self._options["temperature"] = profile.temperature
        if profile.provider.api == "chat":
            self._options["stream_options"] = {"include_usage": True}
        if profile.provider.takes_schema:
            self._options[_SCHEMA] = True
        self._adapter: Adapter | None = None
        self._loading = asyncio.Lock()
        # For research, whose seats would otherwise all call at once.
        self.slots = asyncio.Semaphore(profile.provider.at_once)

    async def complete(self, prompt: Prompt, payer: Payer, on_text: OnText = lambda _: None) -> Completion:
        """Raises `ModelDown`. There is no way to a model but through a payer."""
        try:
            completion = await self._complete(prompt, payer, on_text)
        except ModelDown as error:
            self._on_outcome(error)
            raise
        self._on_outcome(None)
        return completion

    async def _complete(self, prompt: Prompt, payer: Payer, on_text: OnText) -> Completion:
        retrying = AsyncRetrying(
            retry=retry_if_exception(is_passing), stop=stop_after_attempt(3), wait=self._wait, reraise=True
        )
        try:
            completion: Completion = await retrying(
                self._ask, prompt, payer, lambda text: on_text(text_calls.prose_in(text))
            )
        except Fault as fault:
            self.calls, self.is_failing = self.calls + 1, fault.status not in (400, 413, 422) or is_out_of_money(fault)
            log.warning("%s failed (%s): %s", self.profile.provider.title, fault.status, fault)
            of_the_plan = explained_for_plan(fault, self.profile) if self.profile.provider.is_plan else None
            raise of_the_plan or explained(fault, self.profile) from fault
        self.calls, self.is_failing = self.calls + 1, False
        message = completion.message
        complete = completion.ending is Ending.COMPLETE
        calls = (message.calls or text_calls.calls_in(message.text)) if complete else ()
        raw = message.raw if calls == message.calls else None
        message = replace(
            message,
            text=text_calls.prose_in(message.text),
            calls=calls,
            raw=raw,
            provider=self.profile.provider.name,
            model=self.profile.model,
        )
        return replace(completion, message=message)

    async def load(self) -> Adapter:
        async with self._loading:
            self._adapter = self._adapter or await asyncio.to_thread(_adapter_for, self.profile)
        return self._adapter

    async def close(self) -> None:
        if self._adapter:
            await self._adapter.close()

    async def _ask(self, prompt: Prompt, payer: Payer, on_text: OnText) -> Completion:
        adapter = await self.load()
        while True:
            sent = text_calls.without_native_tools(prompt) if self.uses_text_calls and prompt.tools else prompt
            options = dict(self._options)
            if options.pop(_SCHEMA, None) and prompt.schema:
                options[_SCHEMA] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": prompt.schema}}
            try:
                return await payer.pay_for(self.profile, sent, partial(adapter.complete, sent, options), on_text)
            except Fault as fault:
                # Another call may have met the same refusal first.
                if not self._adapts_to(fault) and options.keys() <= self._options.keys():
                    raise

    def _adapts_to(self, fault: Fault) -> bool:
        """Gives up, for good, an option or the native tool calls that this model says it does not take."""
        if fault.status not in (400, 404, 422, 500):
            return False
        if self.profile.provider.api == "chat" and not self.uses_text_calls and _NO_TOOLS.search(str(fault)):
            log.warning("%s takes no native tools; describing them in the prompt instead", self.profile.title)
            self.uses_text_calls = True
            return True
        for name, value in self._options.items():
            if name in str(fault) or ("effort" in str(value) and "effort" in str(fault)):
                log.warning("%s does not take %s; leaving it out", self.profile.title, name)
                del self._options[name]
                return True
        return False

    def _wait(self, state: RetryCallState) -> float:
        fault = state.outcome and state.outcome.exception()
        asked = asked_wait_seconds(fault) if isinstance(fault, Fault) else None
        return asked or self._backoff_seconds * state.attempt_number


def _adapter_for(profile: Profile) -> Adapter:
    # The SDKs take seconds to import, so only the one in use is loaded.
    match profile.provider.api:
        case "responses" if profile.login:
            from agent.models.chatgpt_plan import ChatGptPlan

            return ChatGptPlan(profile, profile.login)
        case "responses":
            from agent.models.openai_responses import OpenAIResponses

            return OpenAIResponses(profile)
        case "messages":
            from agent.models.anthropic_messages import AnthropicMessages

            return AnthropicMessages(profile)
        case "chat":
            from agent.models.chat_completions import ChatCompletions

            return ChatCompletions(profile)
