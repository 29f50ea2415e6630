"""Discord, on discord.py, with no privileged intent."""
