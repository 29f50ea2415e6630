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
