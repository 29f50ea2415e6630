"""Saved model profiles. Keys and addresses stay outside chat."""

import re
from dataclasses import replace

from agent.models.providers import PROVIDERS
from bot.cards import Button, Card, Item, Text
from bot.chatgpt.wording import plan_text
from bot.commands.declare import Call, Subject
from bot.configuration import DEFAULT_MODEL, Job
from bot.model_profiles import SavedModel
from core.errors import BadInput
from core.language import listed, tr, tr_later

commands = Subject("The desk")

_MOST_PROFILES = 7
# Each with its button's label.
_JOBS: dict[Job, str] = {"chat": tr_later("Chat: {name}"), "research": tr_later("Research: {name}")}
_USED_FOR: dict[tuple[Job, ...], str] = {
    ("chat",): tr_later("{name} · chat"),
    ("research",): tr_later("{name} · research"),
    ("chat", "research"): tr_later("{name} · chat and research"),
}
_VERBS = ("add", "use", "chat", "research", "remove", "list", DEFAULT_MODEL)
_ADD = re.compile(
    r"(?P<name>[a-z][a-z0-9_-]{0,19}) (?P<provider>[a-z]+)"
    r"(?: (?!tokens |temperature )(?P<model>[\w./:@-]{1,100}))?(?P<limits>(?: \w+ \S+)*)",
    re.IGNORECASE,
)
_USAGE = "/model add fast anthropic claude-haiku-5-5 tokens 4000"


@commands.command("model", f"{_USAGE} · /model use fast · /model research fast · /model remove fast", owner_only=True)
async def model(call: Call) -> Card:
    """List, add and remove models, and choose those for chat and research."""
    configuration, (verb, _, rest) = call.desk.configuration, call.words.partition(" ")
    verb, name, saved = verb.lower(), rest.lower(), configuration.saved_models
    if not name and verb in ("use", "remove", *_JOBS):
        return replace(_listing(call), title=tr("Which model?"))
    if verb == "add":
        name, added = _read_profile(rest)
        if name in saved or len(saved) >= _MOST_PROFILES:
            raise BadInput(
                tr("Names must differ, and there can be {most} models; remove one first.", most=_MOST_PROFILES)
            )
        if PROVIDERS[added.provider].base_url is None:
            # With no server it could never work, and chat cannot give it one.
            configuration.profile_of(added)
        await configuration.save(models=saved | {name: added})
    elif verb == "remove":
        if name not in saved:
            raise BadInput(tr("Only a model that was added here can be removed; /model lists them."))
        unchosen = {f"{job}_model": None for job in _JOBS if configuration.saved(f"{job}_model") == name}
        await configuration.save(models={key: each for key, each in saved.items() if key != name}, **unchosen)
    elif verb not in ("", "list"):
        name = name if verb in ("use", *_JOBS) else call.words.lower()
        # Raises if it could not be used, so that a switch never leaves the desk without a model.
        configuration.profile(name)
        await configuration.save(**{"research_model" if verb == "research" else "chat_model": name})
        call.desk.health.report.services.pop("Model", None)
    return _listing(call)


def _read_profile(words: str) -> tuple[str, SavedModel]:
    found = _ADD.fullmatch(words)
    if not found or found["name"].lower() in _VERBS or "://" in words:
        raise BadInput(tr("Give a new name, a provider and a model, such as {example}.", example=_USAGE))
    provider = PROVIDERS.get(found["provider"].lower())
    if provider is None:
        raise BadInput(tr("The provider must be one of {providers}.", providers=listed(PROVIDERS)))
    if not (found["model"] or provider.default_model or provider.is_plan):
        raise BadInput(tr("{provider} has no default model, so name one after it.", provider=provider.name))
    added, limits = SavedModel(provider.name, found["model"]), found["limits"].lower().split()
    for limit, value in zip(limits[::2], limits[1::2], strict=True):
        if limit == "tokens" and re.fullmatch(r"[1-9][0-9]{0,5}", value):
            added = replace(added, max_tokens=int(value))
        elif limit == "temperature" and re.fullmatch(r"[01](\.[0-9]{1,3})?|2(\.0)?", value):
            added = replace(added, temperature=float(value))
        else:
            raise BadInput(tr("The limits are “tokens” with a whole number, and “temperature” from 0 to 2."))
    return found["name"].lower(), added


def _listing(call: Call) -> Card:
    configuration = call.desk.configuration
    chosen = {job: configuration.chosen(job) for job in _JOBS}
    blocks, buttons = [], []
    for name in configuration.model_names:
        jobs = tuple(job for job in _JOBS if chosen[job] == name)
        row = [Button(tr("Remove {name}", name=name), f"/model remove {name}", in_place=True)] * (
            name in configuration.saved_models
        )
        try:
            profile = configuration.profile(name)
            about = tr("{model}, {tokens:,} tokens", model=profile.title, tokens=profile.max_tokens)
            if profile.temperature is not None:
                about = tr("{about}, temperature {temperature:g}", about=about, temperature=profile.temperature)
            about = plan_text(configuration, profile, jobs) if profile.provider.is_plan else about
            row[:0] = [
                Button(tr(_JOBS[job], name=name), f"/model {job} {name}", in_place=True)
                for job in _JOBS
                if job not in jobs
            ]
        except BadInput as missing:
            about = f"⚠️ {missing}"
        blocks.append(Item(tr(_USED_FOR[jobs], name=name) if jobs else name, [about]))
        buttons.append(row)
    hint = Text(
        tr("Add one: {example}. Keys come from the environment or `pocketdesk setup`.", example=_USAGE), "quiet"
    )
    return Card(
        "models",
        tr("Chat uses: {name}", name=chosen["chat"]),
        [*blocks, hint],
        buttons,
        {str(job): name for job, name in chosen.items()},
    )
