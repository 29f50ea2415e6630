"""How people reach the desk."""

from bot import locales

locales.install()
