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

commands = Subject("The desk")

_MOST_PROFILES = 7
_JOBS: tuple[Job, ...] = ("chat", "research")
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
        return replace(_listing(call), title="Which model?")
    if verb == "add":
        name, added = _read_profile(rest)
        if name in saved or len(saved) >= _MOST_PROFILES:
            raise BadInput(f"Names must differ, and there can be {_MOST_PROFILES} models; remove one first.")
        if PROVIDERS[added.provider].base_url is None:
            # With no server it could never work, and chat cannot give it one.
            configuration.profile_of(added)
        await configuration.save(models=saved | {name: added})
    elif verb == "remove":
        if name not in saved:
            raise BadInput("Only a model that was added here can be removed; /model lists them.")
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
        raise BadInput(f"Give a new name, a provider and a model, such as {_USAGE}.")
    provider = PROVIDERS.get(found["provider"].lower())
    if provider is None:
        raise BadInput(f"The provider must be one of {', '.join(PROVIDERS)}.")
    if not (found["model"] or provider.default_model or provider.is_plan):
        raise BadInput(f"{provider.name} has no default model, so name one after it.")
    added, limits = SavedModel(provider.name, found["model"]), found["limits"].lower().split()
    for limit, value in zip(limits[::2], limits[1::2], strict=True):
        if limit == "tokens" and re.fullmatch(r"[1-9][0-9]{0,5}", value):
            added = replace(added, max_tokens=int(value))
        elif limit == "temperature" and re.fullmatch(r"[01](\.[0-9]{1,3})?|2(\.0)?", value):
            added = replace(added, temperature=float(value))
        else:
            raise BadInput("The limits are “tokens” with a whole number, and “temperature” from 0 to 2.")
    return found["name"].lower(), added


def _listing(call: Call) -> Card:
    configuration = call.desk.configuration
    chosen = {job: configuration.chosen(job) for job in _JOBS}
    blocks, buttons = [], []
    for name in configuration.model_names:
        jobs = [job for job in _JOBS if chosen[job] == name]
        row = [Button(f"Remove {name}", f"/model remove {name}", in_place=True)] * (name in configuration.saved_models)
        try:
            profile = configuration.profile(name)
            about = f"{profile.title}, {profile.max_tokens:,} tokens"
            about += "" if profile.temperature is None else f", temperature {profile.temperature:g}"
            about = plan_text(configuration, profile, jobs) if profile.provider.is_plan else about
            row[:0] = [
                Button(f"{job.capitalize()}: {name}", f"/model {job} {name}", in_place=True)
                for job in _JOBS
                if job not in jobs
            ]
        except BadInput as missing:
            about = f"⚠️ {missing}"
        blocks.append(Item(name + (f" · {' and '.join(jobs)}" if jobs else ""), [about]))
        buttons.append(row)
    hint = Text(f"Add one: {_USAGE}. Keys come from the environment or `pocketdesk setup`.", "quiet")
    return Card(
        "models",
        f"Chat uses: {chosen['chat']}",
        [*blocks, hint],
        buttons,
        {str(job): name for job, name in chosen.items()},
    )
