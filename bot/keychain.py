"""The system keychain, where the `keyring` extra is installed."""

from collections.abc import Iterable, Mapping

from core.errors import CannotStart
from core.extras import Extra

_SERVICE = "pocketdesk"


def is_available() -> bool:
    if not Extra.KEYRING.is_installed:
        return False
    import keyring

    return keyring.get_keyring().priority > 0


def read(names: Iterable[str]) -> dict[str, str]:
    if not Extra.KEYRING.is_installed:
        raise CannotStart(f"The system keychain needs an extra. {Extra.KEYRING.how_to_add}")
    if not is_available():
        raise CannotStart("This system has no keychain that can be reached.")
    import keyring

    try:
        return {name: value for name in names if (value := keyring.get_password(_SERVICE, name))}
    except keyring.errors.KeyringError as error:
        raise CannotStart(f"The system keychain could not be read ({type(error).__name__}); unlock it.") from None


def write(secrets: Mapping[str, str]) -> None:
    import keyring

    try:
        for name, value in secrets.items():
            keyring.set_password(_SERVICE, name, value)
    except keyring.errors.KeyringError as error:
        raise CannotStart(f"The system keychain could not be written ({type(error).__name__}); unlock it.") from None


def forget(name: str) -> None:
    if read([name]):
        import keyring

        try:
            keyring.delete_password(_SERVICE, name)
        except keyring.errors.KeyringError as error:
            raise CannotStart(f"The system keychain could not be changed ({type(error).__name__}).") from None
