"""A model that plays any seat of a research roster, from the prompt alone."""

import asyncio
import json
import re

from tests.standins.models import Reply

_ROLE = re.compile(r"\n\nYou are the ([\w' ]+?)[.,] (Answer each)?")
_PADDING = "and that matters for anyone who is weighing the position over the weeks that lie ahead of us"


def prompt_of(body):
    """The text of the request, in any of the three APIs."""

    def texts(value):
        if isinstance(value, dict):
            return [text for key in ("content", "text") for text in texts(value.get(key, []))]
        return [value] if isinstance(value, str) else [text for each in value for text in texts(each)]

    return "\n".join(
        texts([body.get("system", ""), body.get("instructions", ""), body.get("messages") or body["input"]])
    )


class Seats:
    """Its claims quote the facts, and its verdict follows the price's place against its averages."""

    def __init__(self, seconds=0, wordy=False):
        self.seconds, self.wordy = seconds, wordy
        # By role: keys to lay over its answer, or a whole reply of any kind. A list is used up in order.
        self.instead, self.gates, self.prompts = {}, {}, {}
        self.calls, self.at_once, self.most_at_once = [], 0, 0

    async def __call__(self, body):
        prompt = prompt_of(body)
        found = _ROLE.search(prompt)
        if found is None:
            return Reply("Done.")
        role = found[1] + " rebuttal" * bool(found[2])
        self.prompts[role] = prompt
        self.calls.append(role)
        self.at_once += 1
        self.most_at_once = max(self.most_at_once, self.at_once)
        try:
            await (self.gates[role].wait() if role in self.gates else asyncio.sleep(self.seconds))
        finally:
            self.at_once -= 1
        instead = self.instead.get(role, {})
        instead = (instead.pop(0) if instead else {}) if isinstance(instead, list) else instead
        reply = json.dumps(self._answer(prompt) | instead) if isinstance(instead, dict) else instead
        return Reply(reply, input_tokens=max(1000, len(prompt) // 3)) if isinstance(reply, str) else reply

    def _answer(self, prompt):
        facts = re.findall(r"^(F\d+) (.+?): (.+)$", prompt, re.MULTILINE)
        numeric = [
            each for each in facts if re.search(r"\d", each[2]) and not re.match(r"Headline|\w{3} \d{4}", each[1])
        ]
        padding = f", {_PADDING}, {_PADDING}" * self.wordy
        claims = [
            {"text": f"{label} is {text.split(' (')[0]}{padding}.", "facts": [id_]} for id_, label, text in numeric[:4]
        ]
        distances = [float(each.replace(",", "")) for each in re.findall(r"day average: .*?price is (\S+)%", prompt)]
        lean = sum(1 if each > 0 else -1 for each in distances)
        price = float(re.search(r"Price: \D*([\d,.]+)", prompt)[1].replace(",", ""))
        opposed = "".join(re.findall(r"Answer each of the (\w+)", prompt)) or "bull|bear|a|mom|con"
        case = {"text": f"The trend decides{padding}"}
        whole = {
            "claims": claims,
            "rebuttals": [
                {**claims[0], "claim": each, "strength": 0.4}
                for each in re.findall(rf"^\[((?:{opposed})\d), ", prompt, re.MULTILINE)[: 4 + 4 * (not self.wordy)]
            ],
            "headlines": [
                {"fact": f[0], "sentiment": "positive", "confidence": 0.7} for f in facts if "Headline" in f[1]
            ],
            "themes": ["Demand"],
            "risks": ["Valuation"],
            "gaps": ["No estimates"],
            "assumptions": ["That the trend lasts"],
            "trade": {
                "entry": price,
                "size_percent": 3,
                "stop": round(price * 0.93, 2),
                "target": round(price * 1.2, 2),
            },
            "verdict": {
                "rating": "buy" if lean == len(distances) else "sell" if -lean == len(distances) else "hold",
                "confidence": 0.65,
                **{name: {"probability": p, **case} for name, p in (("bull", 0.3), ("base", 0.5), ("bear", 0.2))},
                "would_change": [f"A close under {price * 0.9:.0f}"],
            },
        }
        asked = {key: value for key, value in whole.items() if f'\n"{key}": ' in prompt}
        summary = (
            "The evidence leans one way." + f" It does so for good reasons, {_PADDING}, {_PADDING}." * 2 * self.wordy
        )
        return {"about": re.search(r"<facts>\n(.+?) \(", prompt)[1], **asked, "summary": summary}
