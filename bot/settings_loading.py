"""Reads the settings: the environment, then `.env` in the working folder, then what `pocketdesk setup` saved."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from bot import keychain, settings_file
from bot.setting_forms import form_of
from bot.settings import Settings, names_in
from core.errors import CannotStart
from storage.home import Home


def load_settings() -> Settings:
    """Raises `CannotStart`, naming the setting and never its value, which may be a misplaced secret."""

    def refuse(fault: str) -> None:
        raise CannotStart(f"{fault} Correct it, or run `pocketdesk setup` again.") from None

    return load_with_saved(refuse)[0]


def load_with_saved(complain: Callable[[str], None]) -> tuple[Settings, dict[str, str]]:
    """The settings in force, and what setup saved. A fault in the latter is complained of, and left out."""
    try:
        outer = Settings()
    except ValidationError as error:
        raise CannotStart(" ".join(faults_in(error, " in the environment or .env").values())) from None
    except (UnicodeDecodeError, OSError):
        raise CannotStart("The .env file cannot be read; save it as UTF-8.") from None
    path = Home(outer.home).settings_file
    saved = settings_file.read(path, complain)
    in_keychain = names_in(saved.pop("pocketdesk_keyring", "") + " " + outer.pocketdesk_keyring)
    try:
        saved = keychain.read(in_keychain) | saved if in_keychain else saved
    except CannotStart as error:
        if not outer.model_fields_set.issuperset(in_keychain):
            complain(f"POCKETDESK_KEYRING in {path} says that secrets are in the system keychain. {error}")

    def in_force() -> Settings:
        # The home holds this file, so the file cannot move it.
        open_to_it = Settings.model_fields.keys() - outer.model_fields_set - {"pocketdesk_home"}
        given: dict[str, Any] = {name: value for name, value in saved.items() if name in open_to_it}
        return Settings(**given)

    try:
        return in_force(), saved
    except ValidationError as error:
        faults = faults_in(error, f" in {path}")
    complain(" ".join(faults.values()))
    saved = {name: value for name, value in saved.items() if name not in faults}
    return in_force(), saved


def faults_in(error: ValidationError, where: str = "") -> dict[str, str]:
    names = (str(each["loc"][0]) for each in error.errors())
    return {name: f"{name.upper()}{where} must be {form_of(name)}." for name in names}
