"""Writes docs/reference.md from the declarations of commands, settings, providers and tools."""

from agent.models.providers import PROVIDERS
from agent.tools import ALL_TOOLS
from bot.commands import COMMANDS
from bot.settings import Settings


def _table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _code(value):
    return f"`{value}`" if value or value == 0 else ""


def reference():
    commands = [[f"`/{c.name}`", c.summary, " ".join(map(_code, c.example.split(" · ")))] for c in COMMANDS.values()]
    settings = [
        [_code(name.upper()), _code(field.default), field.description]
        for name, field in Settings.model_fields.items()
        if field.description
    ]
    providers = [
        [_code(p.name), _code(p.key_setting), _code(p.default_model), p.api, f"{p.history_tokens:,}"]
        for p in PROVIDERS.values()
    ]
    tools = [[_code(tool.name), tool.category, tool.description] for tool in ALL_TOOLS]
    return "\n\n".join(
        [
            "# Reference\n\n`make docs` writes this page from the code.",
            _table("Chat commands", ["Command", "Does", "Examples"], commands),
            _table("Settings", ["Name", "Default", "Meaning"], settings),
            "They come from the environment, then `.env` in the working folder, then what `pocketdesk setup` saved.\n"
            "Any of those outranks what was set from chat. An empty value counts as unset.",
            _table("Model providers", ["`AGENT_PROVIDER`", "Key", "Default model", "API", "History tokens"], providers),
            _table("The agent's tools", ["Tool", "Category", "Description"], tools),
        ]
    )


if __name__ == "__main__":
    print(reference())
