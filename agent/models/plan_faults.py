"""What the failures of a ChatGPT plan mean. Its remedies are never a key or more credit."""

from agent.models.faults import ModelDown
from agent.models.protocol import Fault, Unreachable
from agent.models.providers import Profile
from core.language import tr

USAGE_PAGE = "https://chatgpt.com/settings/usage"


def login_ended() -> str:
    return tr("The ChatGPT login has expired or was revoked. Log in again with `pocketdesk login chatgpt`.")


def owners_only() -> str:
    return tr(
        "This desk’s model is its owner’s ChatGPT plan, which is for them alone. They can add another with /model."
    )


def is_used_up(fault: Fault) -> bool:
    return "subscription_sharing_usage_limit_exceeded" in str(fault)


def is_login_refused(fault: Fault) -> bool:
    return fault.status == 401 or "subscription_sharing_invalid_user" in str(fault)


def explained_for_plan(fault: Fault, profile: Profile) -> ModelDown | None:
    """None where it means what it would for any provider."""
    if is_used_up(fault):
        return ModelDown(tr("Your ChatGPT plan has reached its usage limit. Manage usage: {url}", url=USAGE_PAGE))
    if is_login_refused(fault):
        return ModelDown(login_ended())
    if fault.status == 403 or "subscription_sharing_user_not_eligible" in str(fault):
        return ModelDown(tr("OpenAI does not let this account, workspace or region use a ChatGPT plan in other apps."))
    if fault.status == 404 or "model_not_found" in str(fault):
        return ModelDown(tr("Your ChatGPT plan has no model {model}. /model lists those it has.", model=profile.model))
    if isinstance(fault, Unreachable):
        return ModelDown(tr("ChatGPT could not be reached, or broke off its answer. Try again shortly."))
    return None
