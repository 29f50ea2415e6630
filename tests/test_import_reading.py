"""From a file, as people save one, to holdings."""

import csv
import time
from datetime import date
from io import BytesIO, StringIO
from random import Random
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from core.errors import BadInput
from core.limits import MAX_FILE_ROWS, MAX_UNPACKED_BYTES
from tests.world import D
from trading.imports.reading import read_portfolio
from trading.imports.results import Doubt

CLEAN = {"KO": (10, D("60.5")), "NVDA": (1200, D("1234.5"))}
TRADES = "Date,Action,Symbol,Name,Quantity,Price\n"


def read(text, *answers):
    return read_portfolio(text if isinstance(text, bytes) else text.encode(), answers)


def held(text, *answers):
    return {each.symbol: (each.quantity, each.cost) for each in read(text, *answers).holdings}


def reasons(text):
    return {each.row: each.reason for each in read(text).skipped}


def doubt(text):
    with pytest.raises(Doubt) as raised:
        read(text)
    return str(raised.value), [held(text, each.words) for each in raised.value.choices]


def workbook(*sheets):
    book = Workbook()
    for index, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Page {index}", index)
        for row in rows:
            sheet.append(row)
    book.save(saved := BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        "Symbol,Quantity,Average cost\nKO,10,60.50\nNVDA,1200,1234.50",
        "Symbol;Quantity;Average cost\r\nKO;10;60,50\r\nNVDA;1.200;1.234,50\r\n",
        'My shares\n\n TICKER , SHARES ,cost/share\n,,\nko,10,$60.50\n nvda,"1,200","$1,234.50"\nTotal,"1,210",\n',
        "\ufeffsep=;\nQty;Total cost;Stock\n10;605;KO\n1 200;1 481 400,00;NASDAQ:NVDA",
        'Symbol,Shares,Cost Basis\nKO,10,(605.00)\nNVDA,1200,"($1,481,400.00)"',
        "Symbol,Shares,Cost,Avg price\nKO,10,605,60.5\nNVDA,1200,1481400,1234.5",
        "Symbol,Shares,Cost,Market value,Gain/loss\nKO,10,60.5,1000,395\nNVDA,1200,1234.5,1481000,-400",
        "Symbol|Units|Price paid (USD)\rKO|4|USD 59.00\rNVDA|1200|1234.5\rSymbol|Units|Price paid (USD)\rKO|6|61.5",
        "Symbol\tQuantity\tUnit cost\nKO\t１０\t６０．５\nNVDA\0\t1200\t1234.5".encode("utf-16"),
        "Symbol;Name;Stück;Kaufkurs\nKO;Café;10;60,5\nNVDA;;1200;1234,5".encode("cp1252"),
        "证券代码,证券名称,持仓数量,成本价,现价\nKO,可口可乐,10,60.5,70\nNVDA,英伟达,1200,1234.5,9\n合计,,1210,,",
        "证券代码,证券名称,持仓数量,总成本（美元）\nKO,可口可乐,10,605\nNVDA,英伟达,1200,1481400".encode("gbk"),
        "成交日期,股票代码,买卖方向,成交数量,成交价格\n2024年3月1日,KO,买入,10,60.5\n2024年3月2日,NVDA,买入,1200,1234.5",
        workbook(
            [["Notes"]], [["Mine"], [], ["Symbol", "Qty", "Avg cost"], ["KO", 10, 60.5], ["NVDA", "1,200", "$1,234.50"]]
        ),
    ],
    ids=lambda saved: ascii(saved[:2]),
)
def test_however_it_is_saved_it_gives_the_clean_result(saved):
    assert held(saved) == CLEAN


def test_a_workbooks_own_numbers_and_dates_are_never_in_doubt():
    rows = [[date(2024, 1, 2), "Buy", "KO", "", 1.234, "60,50"], [date(2024, 2, 1), "Sell", "KO", "", 1, 70]]
    assert held(workbook([TRADES.strip().split(","), *rows])) == {"KO": (D("0.234"), D("60.5"))}


@pytest.mark.parametrize(
    "heading", ["Total cost", "Cost basis", "Book value", "Amount invested", "Total purchase price", "Cost (total)"]
)
def test_a_total_is_never_the_cost_of_each_share(heading):
    assert held(f"Symbol,Quantity,{heading}\nKO,10,600") == {"KO": (10, 60)}


@pytest.mark.parametrize("cell", ["", "--", "N/A", "0", "$0.00"])
def test_an_unknown_cost_stays_unknown_for_the_whole_position(cell):
    assert held(f"Symbol,Quantity,Avg cost\nKO,10,{cell}\nKO,5,60") == {"KO": (15, None)}


def test_a_bare_price_is_a_cost_only_on_the_persons_word():
    text = "Symbol,Quantity,Price\nKO,10,60"
    assert (held(text), held(text, read(text).otherwise.words)) == ({"KO": (10, None)}, {"KO": (10, 60)})


@pytest.mark.parametrize(
    ("text", "cause", "readings"),
    [
        ("Symbol;Quantity;Avg cost\nKO;1.234;60", "Row 2 has “1.234” under “Quantity”", [(D("1.234"), 60), (1234, 60)]),
        ("Symbol,Quantity,Cost\nKO,10,600", "“Cost” could be the cost of each share or", [(10, 600), (10, 60)]),
        ("Symbol,Qty,Cost basis,Last price\nKO,100,60,70", "“Cost basis” could be", [(100, 60), (100, D("0.6"))]),
        ("Symbol,Qty,Purchase price,Last\nKO,100,6000,70", "“Purchase price” could be", [(100, 6000), (100, 60)]),
        (
            "Symbol,Qty,Avg cost,Purchase price\nKO,10,60,45",
            "Both “Avg cost” and “Purchase price”",
            [(10, 60), (10, 45)],
        ),
        ("Date,Side,Symbol,Qty,Cost\n2024-01-02,Buy,KO,10,600", "“Cost” could be", [(10, 600), (10, 60)]),
        (
            TRADES + "01/02/2024,Buy,KO,,10,50\n02/01/2024,Buy,KO,,10,70\n03/03/2024,Sell,KO,,10,80",
            "Row 2 has the date “01/02/2024”",
            [(10, 70), (10, 50)],
        ),
    ],
)
def test_a_doubt_names_its_cause_and_each_answer_settles_it(text, cause, readings):
    message, answered = doubt(text)
    assert cause in message
    assert answered == [{"KO": each} for each in readings]


def test_dates_are_not_asked_about_when_their_order_changes_nothing():
    assert held(TRADES + "01/02/2024,Buy,KO,,10,50\n02/01/2024,Buy,KO,,10,70") == {"KO": (20, 60)}


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("SAP,,5,€120", "It is in €"),
        ("SHOP.TO,,5,90", "outside the US"),
        ("600519,,100,1500", "outside the US"),
        ("AAPL  260116C00200000,,1,5", "Options"),
        ("AAPL 01/16/2026 200.00 C,,1,5", "Options"),
        ("SWVXX,,500,1", "money-market"),
        ("USD,,500,1", "Cash"),
        ("912828ZT0,Treasury note,1000,99", "CUSIP"),
        ("KO,,ten,60", "“ten” under “Qty”"),
        ("KO,,1e30,60", "“1e30” under “Qty”"),
        ("KO,,10,#REF!", "“#REF!” under “Avg cost”"),
        ("KO,,0,60", "zero"),
        ("KO,,10,1,060.50", "line up"),
        ("=HYPERLINK(A1),,1,1", "is not a symbol"),
    ],
)
def test_a_row_that_is_left_out_has_its_reason(row, reason):
    text = f"Symbol,Name,Qty,Avg cost\nAMD,,1,100\n{row}"
    assert list(held(text)) == ["AMD"]
    assert reason in reasons(text)[3]


def test_symbols_are_spelled_as_the_desk_spells_them():
    rows = "brk.b,,1\nBTC,Bitcoin,1\nETH,Grayscale Ethereum Mini Trust,1\nCASH,Pathward Inc,1\nNA,,1\nTSLA,,(2)"
    assert list(held(f"Symbol,Name,Qty\n{rows}")) == ["BRK-B", "BTC-USD", "CASH", "ETH", "NA", "TSLA"]


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        ("Buy,KO,,10,50|Buy,KO,,10,70|Sell,KO,,15,90", {"KO": (5, 70)}),
        ("YOU BOUGHT,KO,,10,50|Dividend,KO,,10,0.5|Dividend reinvestment,KO,,1,61", {"KO": (11, 51)}),
        ("Buy,KO,,10,60|Stock split,KO,,20,|Buy,KO,,10,30|Sell,KO,,20,9", {"KO": (20, 25)}),
        ("Buy,KO,,30,2|Reverse split,KO,,-27,", {"KO": (3, 20)}),
        ("Buy,KO,Coca,30,2|Reverse split,KO,Coca,3,+Reverse split,191216100,Coca,-30,", {"KO": (3, 20)}),
        ("Buy,KO,,30,2|SPR,KO,,3,+SPR,KO,,30S,", {"KO": (3, 20)}),
        ("Buy,KO,,10,6|Stock split close,KO,,10,6+Stock split open,KO,,20,3", {"KO": (20, 3)}),
        ("Buy,FB,,10,60|Name change,META,,10,+Name change,FB,,-10,", {"META": (10, 60)}),
        ("Buy,KO,,10,60|Transfer in,KO,,5,80", {"KO": (15, None)}),
        ("Transfer in,KO,,5,80|Buy,KO,,10,60|Transfer out,KO,,7,", {"KO": (8, 60)}),
        ("Sell short,KO,,10,60|Buy to cover,KO,,4,50", {"KO": (-6, 60)}),
        ("Sell,KO,,4,70+Buy,KO,,10,60", {"KO": (6, 60)}),
        ("Sell,KO,,4,70|Buy,KO,,10,60", {}),
        ("Stock split,KO,,9,", {}),
        ("Buy,KO,,10,60|Tender,KO,,4,70", {}),
        ("Buy,KO,,10,60|Sell,KO,,four,70", {}),
        ("Buy,KO,,10,60|Stock split,KO,,,", {}),
    ],
)
@pytest.mark.parametrize("order", [list, reversed])
def test_a_history_is_folded_whichever_way_it_runs(rows, wanted, order):
    """A bar starts another day, and a plus another row."""
    lines = [f"3/{day}/24,{row}" for day, same in enumerate(rows.split("|"), 13) for row in same.split("+")]
    text = TRADES + "\n".join(order(lines))
    assert held(text) == wanted
    assert wanted or len(reasons(text)) == len(lines)


def test_a_column_of_opinions_is_no_history():
    assert held("Symbol,Qty,Avg cost,Action\nAMD,1,9,Hold\nKO,5,60,Sell") == {"AMD": (1, 9), "KO": (5, 60)}


def test_the_lots_under_a_summary_are_not_counted_twice():
    assert held("DataDiscriminator,Symbol,Quantity,Cost Price\nSummary,KO,10,60\nLot,KO,10,60") == {"KO": (10, 60)}


def packed(size, noise=0):
    with ZipFile(saved := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("xl/media/logo.png", Random(0).randbytes(noise))
        archive.writestr("xl/sharedStrings.xml", bytes(size))
    return saved.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "", "no table of holdings"),
        (lambda: "KO,10,60\nAMD,5,100", "a column for the symbol"),
        (lambda: "Symbol,Quantity,Qty\nKO,1,2", "“Quantity” and “Qty”"),
        (lambda: 'Symbol,Qty,Name\nKO,1,"Coca\nAMD,2,x', "Row 2 opens a quotation mark"),
        (lambda: bytes(range(256)) * 9, "as a table|no table"),
        (lambda: packed(10), "CSV or xlsx"),
        (lambda: packed(MAX_UNPACKED_BYTES, noise=300_000), "more than 25 MB"),
        (lambda: packed(3_000_000), "more than 2 MB"),
        (lambda: "Symbol,Qty\n" + "KO,1\n" * 900_000, "50,000 rows"),
        (lambda: "Symbol,Qty\n" + "".join(f"A{n}X,1\n" for n in range(501)), "500 symbols"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(make, message):
    with pytest.raises(BadInput, match=message):
        read(make())


def test_time_grows_with_the_rows_and_no_faster():
    def seconds(count):
        rows = "2024-01-02,Buy,KO,,2,60\n" * (count // 2)
        rows += "2024-01-03,Split,KO,,1,\n2024-01-04,Sell,KO,,1,60\n" * (count // 4)
        began = time.process_time()
        assert held(TRADES + rows)["KO"][0] == count
        return time.process_time() - began

    assert seconds(MAX_FILE_ROWS // 2) < 30 * seconds(MAX_FILE_ROWS // 20)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    portfolio=st.dictionaries(
        st.sampled_from(["KO", "AMD", "BRK-B", "NA", "VTSAX"]),
        st.tuples(st.decimals("0.001", "99999", places=3), st.decimals("0.01", "9999", places=2)),
        min_size=1,
    ),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    case=st.sampled_from([str, str.upper, str.lower]),
    order=st.permutations(range(4)),
    name=st.text('ab,;"é \n=|', max_size=8),
    switches=st.tuples(*[st.booleans()] * 4),
)
def test_any_way_of_saving_a_portfolio_reads_back_as_it(portfolio, delimiter, encoding, case, order, name, switches):
    is_total, decimal_comma, grouped, dressed = switches

    def figure(number, places):
        written = f"{number:{',' * grouped}.{places}f}"
        return written.translate(str.maketrans(",.", ".,")) if decimal_comma else written

    rows = [["Symbol", "Name", "Quantity", "Total cost" if is_total else "Average cost"]]
    for symbol, (quantity, cost) in portfolio.items():
        rows.append(
            [symbol, name, figure(quantity, 3), "$" * dressed + figure(cost * quantity if is_total else cost, 5)]
        )
    rows += [["", "", "", ""], ["Total", "", "", "1"]] * dressed
    writer = csv.writer(saved := StringIO(), delimiter=delimiter)
    writer.writerows([*[["Holdings"], []] * dressed, *([case(row[index]) for index in order] for row in rows)])
    assert held(saved.getvalue().encode(encoding)) == portfolio


_CELLS = 'KO|191216100|Buy|Sell|Split|Merger|Transfer out|Sell short|5|-5|10|0|1.234|1,5|1e-12|1/2/24|13/1/24|45000|"|'


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from([TRADES, "Cost,Type,Symbol,Value,Quantity,Avg cost\n"]))
def test_any_cells_give_an_account_of_every_row_or_a_message(data, header):
    cells = _CELLS.split("|")
    likely = (cells[15:18], cells[2:8], cells[:2], cells, cells[8:11], cells[8:15])
    row = st.tuples(*(st.sampled_from(each * 9 + cells) for each in likely))
    rows = data.draw(st.lists(row.filter(any), min_size=1, max_size=8))
    csv.writer(saved := StringIO()).writerows(rows)
    try:
        reading = read(header + saved.getvalue())
    except Doubt as raised:
        reading = raised
    if isinstance(reading, Doubt):
        assert len(reading.choices) > 1
    else:
        accounted = [*(row for each in reading.holdings for row in each.rows), *(each.row for each in reading.skipped)]
        assert sorted(accounted) == list(range(2, len(rows) + 2))
        assert all(each.quantity and (each.cost is None or each.cost > 0) for each in reading.holdings)
