"""Makes a small `--data` folder, for tests that must not depend on recorded data."""

from datetime import date

from market import calendar


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def make_folder(folder):
    """NVDA is flat at 220 through Monday 2026-08-17, then slides 4 a day. KO stays at 80."""
    days = [each.day for each in calendar.sessions_between("XNYS", date(2026, 3, 2), date(2026, 9, 4))]
    turn = days.index(date(2026, 8, 17))
    for symbol, start, slide in (("NVDA", 220, 4), ("KO", 80, 0)):
        rows = ["date,open,high,low,close,volume"]
        for index, day in enumerate(days):
            close = start - slide * max(0, index - turn)
            open_ = start - slide * max(0, index - turn - 1)
            rows.append(f"{day},{open_},{open_ + 1},{close - 1},{close},1000000")
        write(folder / "daily" / f"{symbol}.csv", "\n".join(rows) + "\n")
    write(
        folder / "news" / "NVDA.csv",
        "published_at,source,headline\n"
        "2026-08-14T12:00:00Z,Wire,Known on Friday\n2026-08-19T12:00:00Z,Wire,From the future\n",
    )
    write(folder / "earnings.csv", "symbol,date\nNVDA,2026-05-20\nNVDA,2026-08-26\n")
    return folder


CHAIN = """contract,expiration,type,strike,bid,ask,volume,open_interest,underlying_price
KO260821C00080000,2026-08-21,call,80,0.50,0.60,10,100,80.25
KO260918C00080000,2026-09-18,call,80,2.00,2.10,300,1000,80.25
KO260918C00082500,2026-09-18,call,82.5,0.90,1.00,,500,80.25
KO260918C00085000,2026-09-18,call,85,,0.40,5,50,80.25
KO260918C00100000,2026-09-18,call,100,0,0.05,0,,80.25
KO260918P00080000,2026-09-18,put,80,1.70,1.80,150,500,80.25
KO1260918C00080000,2026-09-18,call,80,9.00,9.50,1,1,80.25
"""


def add_derivatives(folder):
    """KO's chain of 2026-08-17. BTC-PERP is flat at 60,000 through that day, then falls by 1 a minute for a day."""
    write(folder / "options" / "KO_2026-08-17.csv", CHAIN)
    days = [f"2026-08-{day:02},60000,60500,59500,60000,7" for day in range(1, 18)]
    write(folder / "crypto" / "BTC-PERP_venue_1d.csv", "\n".join(["date,open,high,low,close,volume", *days]))
    minutes = [
        f"2026-08-18T{n // 60:02}:{n % 60:02}Z,{60000 - n},{60000 - n},{59999 - n},{59999 - n},2" for n in range(1440)
    ]
    write(folder / "crypto" / "BTC-PERP_1m_2026-08.csv", "\n".join(["time,open,high,low,close,volume", *minutes]))
    rates = [f"2026-08-{day}T{hour:02}:00Z,0.0001" for day in (16, 17, 18) for hour in (0, 8, 16)]
    write(folder / "crypto" / "BTCUSDT_venue_funding_8h.csv", "\n".join(["time,funding_rate", *rates]))
    return folder
