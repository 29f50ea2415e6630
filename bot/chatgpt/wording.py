"""What `/model` and `/cost` say of a ChatGPT plan."""

from collections.abc import Sequence

from agent.models.plan_faults import USAGE_PAGE
from agent.models.providers import Profile
from bot.configuration import Configuration, Job
from core.errors import BadInput
from core.language import listed, tr


def plan_text(configuration: Configuration, profile: Profile, jobs: Sequence[Job]) -> str:
    lines = [tr("{model}, on your ChatGPT plan: for you alone.", model=profile.title)]
    if jobs:
        try:
            instead = dict.fromkeys(configuration.name_for(job, None) for job in jobs)
            lines.append(tr("Members use {names}.", names=listed(instead)))
        except BadInput:
            lines.append(tr("Members have no model until you add another."))
    if models := configuration.chatgpt.vault.registration().models:
        lines.append(tr("The plan’s models: {names}.", names=listed(models)))
    return "\n".join(lines)


def plan_cost_text() -> str:
    return tr(
        "Your ChatGPT plan counts as $0 here, so only the cap on research runs holds it. Manage usage: {url}",
        url=USAGE_PAGE,
    )
