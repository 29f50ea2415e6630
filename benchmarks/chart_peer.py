"""mplfinance's chart of the same candles, volume and averages, at the same size. It prints each one's seconds."""

import json
import logging
import sys
import time
from io import BytesIO

import matplotlib
import mplfinance
import pandas as pd

matplotlib.use("Agg")
# Its style asks for font weights that DejaVu lacks, and each would be reported.
logging.getLogger("matplotlib").setLevel(logging.ERROR)
asked = json.load(sys.stdin)
bars = pd.DataFrame(asked["bars"], pd.to_datetime(asked["days"]), ["Open", "High", "Low", "Close", "Volume"])
seconds = []
for _ in range(asked["runs"]):
    began = time.perf_counter()
    saving = {"fname": BytesIO(), "dpi": 200, "format": "png"}
    mplfinance.plot(bars, type="candle", volume=True, mav=(20, 50), title="KO", figsize=asked["inches"], savefig=saving)
    seconds.append(time.perf_counter() - began)
print(json.dumps(seconds))
