"""What real Whisper models make of spoken orders: `python -m tests.voice_quality CLIPS MODEL...`.

Clips that the folder lacks are synthesised by `piper`, from the voices in that folder, and by `espeak-ng`.
"""

import asyncio
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from agent.voice.hints import Hints, hints_for
from agent.voice.whisper import Whisper
from bot.plain_words.speech import as_typed
from core.language import Language
from market.directory import DIRECTORY
from tests.speech import encoded, noise, samples_of, silence
from tests.world import World

FAMILIAR = ("KO", "AAPL", "NVDA", "AMD", "MSFT", "TSLA", "SPY", "FCX", "SGOV", "BTC-USD")
# What is said, and the typed words that should give the same card.
ENGLISH = {
    "Buy ten shares of Coca-Cola.": "buy 10 KO",
    "Buy twenty five kay oh.": "buy 25 KO",
    "Buy ten shares of Coca-Cola, stop loss at ninety five dollars.": "buy 10 KO stop 95",
    "Sell half my Apple.": "sell half AAPL",
    "Buy two thousand dollars of Nvidia.": "buy $2000 NVDA",
    "Buy fifteen A. M. D., stop one hundred and fifty.": "buy 15 AMD stop 150",
    "Buy Microsoft, risk two hundred, stop four percent.": "buy MSFT risk 200 stop 4%",
    "Buy five Tesla, limit two hundred forty five.": "buy 5 TSLA limit 245",
    "Sell five shares of Apple.": "sell 5 AAPL",
    "Buy fifty shares of Freeport.": "buy 50 FCX",
    "Buy thirteen shares of F. C. X.": "buy 13 FCX",
    "Buy five hundred dollars of Bitcoin.": "buy $500 BTC",
    "Close my Apple position.": "close AAPL",
    "Buy twelve Nvidia, stop one hundred ninety, target two hundred twenty.": "buy 12 NVDA stop 190 target 220",
    "Buy thirty shares of ess gov.": "buy 30 SGOV",
    "Stop everything.": "/halt",
}
CHINESE = {
    "买入十股可口可乐": "buy 10 KO",
    "卖出一半苹果": "sell half AAPL",
    "买入五股特斯拉，止损二百四十": "buy 5 TSLA stop 240",
    "停止所有交易": "/halt",
}
VOICES = {"en_US-ljspeech-medium": ENGLISH, "en_US-john-medium": ENGLISH, "cmn-latn-pinyin": CHINESE}


def spoken(folder, voice, number, sentence):
    file, sound = folder / f"{voice}-{number}.ogg", folder / "speech.wav"
    if not file.exists():
        steady = ["--noise-scale", "0", "--noise-w-scale", "0"]
        piper = ["piper", "-m", folder / f"{voice}.onnx", "-f", sound, *steady]
        command = ["espeak-ng", "-v", voice, "-s", "150", "-w", sound] if VOICES[voice] is CHINESE else piper
        subprocess.run(command, input=sentence.encode(), check=True, capture_output=True)
        samples = np.concatenate([silence(0.4), samples_of(sound.read_bytes()) * 0.7, silence(0.4)])
        file.write_bytes(encoded(samples + noise(len(samples) / 48_000 + 1, 0.003)[: len(samples)]))
    return file.read_bytes()


async def outcome(words):
    """Of a desk with no model that holds 20 AAPL: its card, or None if it asked or refused."""
    with TemporaryDirectory() as home:
        world = World(Path(home) / "desk.db")
        await world.start()
        await world.do("/buy 20 AAPL")
        await world.say(f"/watch {' '.join(FAMILIAR)}")
        card = (await world.send(text=words))[-1]
        await world.stop()
    terms = [card.data.get(each) for each in ("symbol", "side", "quantity", "limit", "stop", "target")]
    return None if card.kind in ("question", "error") else (card.kind, *terms)


async def main(folder, models):
    known = {"": None}

    async def card_for(words):
        if words not in known:
            known[words] = await outcome(words)
        return known[words]

    for name in models:
        model = Whisper(name, folder)
        for hinted in (False, True):
            counts, seconds = Counter(), []
            for voice, orders in VOICES.items():
                language = Language.CHINESE if orders is CHINESE else Language.ENGLISH
                hints = hints_for(language, [DIRECTORY[each].instrument for each in FAMILIAR])
                for number, (sentence, typed) in enumerate(orders.items()):
                    content, start = spoken(folder, voice, number, sentence), time.process_time()
                    heard = model.transcribe(content, hints if hinted else Hints(language)).strip()
                    seconds.append(time.process_time() - start)
                    card = await card_for(as_typed(heard, FAMILIAR))
                    verdict = "nothing" if card is None else "right" if card == await card_for(typed) else "wrong"
                    counts[language.value, verdict] += 1
                    print(f"  {verdict:8}{typed:34}{heard}", flush=True)
            print(f"{name}, hints {hinted}: {sorted(counts.items())}; median {median(seconds):.1f} s of CPU")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), sys.argv[2:]))
