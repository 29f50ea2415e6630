"""The ReAct loop: ask the model, run the tools that it calls, and repeat until it answers."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from agent.evidence import FigureCheck
from agent.models.client import Model
from agent.models.protocol import Ending, Prompt
from agent.tools.context import ToolContext
from agent.tools.registry import Toolbox, failure
from core.language import tr
from core.messages import ANSWERED_IN_PRIVATE, Message, Role, ToolCall

_MOST_CALLS_A_STEP = 12
_MOST_REPEATED_STEPS = 2


class Audience(Protocol):
    def writing(self, text: str) -> None:
        """All of the answer so far."""

    def working(self, activities: Sequence[str]) -> None: ...


@dataclass(frozen=True)
class Answer:
    text: str
    # Why it is incomplete or doubtful, if it is.
    caveat: str | None = None
    # It was asked in a shared chat, and must be asked again in private.
    needs_privacy: bool = False
    # What kept the model from finishing, as a sentence.
    cut_short: str | None = None


@dataclass(frozen=True)
class Unattended:
    """What a turn needs when a job runs it, and nobody is watching."""

    prompt_name: str
    # The job keeps it, to check the words that its tools are given.
    figures: FigureCheck
    # Before each call to the model. It raises to end the turn.
    check_in: Callable[[], Awaitable[None]]
    # What to tell a model that stops too soon, if it has. It is told once.
    reminder: Callable[[], str | None]


async def react(
    model: Model,
    toolbox: Toolbox,
    context: ToolContext,
    prompt: Prompt,
    audience: Audience,
    save: Callable[[Sequence[Message]], Awaitable[None]],
    max_steps: int,
    unattended: Unattended | None = None,
) -> Answer:
    """Saves each step whole, a call never without its result. Raises `ModelDown`."""
    asked: set[tuple[str, str]] = set()
    repeated_steps, reminded = 0, False
    for _ in range(max_steps):
        if unattended:
            await unattended.check_in()
        completion = await model.complete(prompt, context.tab, audience.writing)
        reply = completion.message
        if completion.ending is Ending.REFUSED:
            # Marked as failed, the turn stays out of later prompts, where it would be refused again.
            await save([replace(reply, failed=True)])
            declined = tr("{provider} declined to answer that. Try other words.", provider=model.profile.provider.title)
            return Answer("", declined, cut_short=tr("The model declined to answer."))
        if not reply.calls and completion.ending is not Ending.PAUSED:
            may_remind = completion.ending is Ending.COMPLETE and not reminded
            if may_remind and unattended and (reminder := unattended.reminder()):
                # Providers refuse an empty message.
                exchange = [Message(Role.ASSISTANT, reply.text or "…"), Message(Role.USER, reminder)]
                prompt, reminded = replace(prompt, messages=[*prompt.messages, *exchange]), True
                continue
            await save([reply])
            if completion.ending is Ending.CUT_OFF:
                caveat = tr("The model ran out of room. Ask for less, or raise AGENT_MAX_TOKENS.")
                return Answer(
                    reply.text, caveat, cut_short=tr("The model ran out of room, which AGENT_MAX_TOKENS sets.")
                )
            return Answer(reply.text, completion.warning)

        if context.shared and any(map(toolbox.is_personal, reply.calls)):
            await save([Message(Role.ASSISTANT, ANSWERED_IN_PRIVATE, usage=reply.usage, model=reply.model)])
            return Answer("", needs_privacy=True)

        audience.working([toolbox.progress(call) for call in reply.calls])
        asked_before = len(asked)
        results = [failure(call, "Interrupted before it finished.") for call in reply.calls]
        try:
            async with asyncio.TaskGroup() as running:
                for index, call in enumerate(reply.calls):
                    if index >= _MOST_CALLS_A_STEP:
                        results[index] = failure(call, f"At most {_MOST_CALLS_A_STEP} calls run at once.")
                    elif _fingerprint(call) in asked:
                        results[index] = failure(call, "You have made this call already. Answer from its result.")
                    else:
                        asked.add(_fingerprint(call))
                        running.create_task(_run(toolbox, call, context, results, index))
        finally:
            await asyncio.shield(save([reply, *results]))
        prompt = replace(prompt, messages=[*prompt.messages, reply, *results])

        repeated_steps += bool(reply.calls) and len(asked) == asked_before
        if repeated_steps >= _MOST_REPEATED_STEPS:
            caveat = tr("I stopped, because the model kept repeating itself. Try other words, or a command.")
            return Answer("", caveat, cut_short=tr("The model kept repeating itself."))
    caveat = tr("I stopped at the limit of {steps} steps for one answer. Ask for less at a time.", steps=max_steps)
    return Answer("", caveat, cut_short=tr("The model did not finish in {steps} steps.", steps=max_steps))


async def _run(toolbox: Toolbox, call: ToolCall, context: ToolContext, results: list[Message], index: int) -> None:
    results[index] = await toolbox.run(call, context)


def _fingerprint(call: ToolCall) -> tuple[str, str]:
    return call.name, json.dumps(call.parsed, sort_keys=True).casefold()
