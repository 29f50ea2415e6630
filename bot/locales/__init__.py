"""The gettext catalogues. Each is compiled when it is first needed, so no built file can fall out of date."""

from functools import cache, partial
from gettext import GNUTranslations
from io import BytesIO
from pathlib import Path

from core.language import CATALOGUES, Language

FILES = {Language.CHINESE: Path(__file__).with_name("zh_Hans.po")}


def install() -> None:
    CATALOGUES.update({language: cache(partial(_compiled, path)) for language, path in FILES.items()} | CATALOGUES)


def _compiled(path: Path) -> GNUTranslations:
    from babel.messages import mofile, pofile

    with path.open("rb") as source:
        mofile.write_mo(compiled := BytesIO(), pofile.read_po(source))
    return GNUTranslations(BytesIO(compiled.getvalue()))
