"""Telegram, by long polling, on python-telegram-bot."""
