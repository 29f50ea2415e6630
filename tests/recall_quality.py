"""How often recall ranks the right item first. `python -m tests.recall_quality` prints the figures in the docs.

A model wrote the items and the queries, and chose each query's right item: the labels are model-labelled.
"""

import asyncio
import tempfile
from pathlib import Path

from core.market import Headline
from core.messages import Message, Role
from storage import documents, threads
from tests.embedding_model import FOLDER
from tests.world import CHAT, MONDAY, World

# Each line is: symbol | item | a paraphrase that should find it. The events are invented.
HEADLINES = """\
NVDA | Washington widens curbs on shipments of advanced processors to Beijing | chip export ban to China
NVDA | Nvidia's data center revenue doubles as cloud providers keep ordering | strong demand for AI servers
NVDA | Nvidia finance chief to retire after twelve years | nvidia CFO leaving
AAPL | EU regulators fine Apple over App Store steering rules | european antitrust penalty
AAPL | Apple moves more iPhone assembly to India | apple manufacturing outside China
AAPL | Apple authorises another $90 billion of share repurchases | apple buyback
TSLA | Tesla recalls 200,000 vehicles over faulty rear cameras | car safety defect
TSLA | Tesla lowers Model Y sticker prices for the third time | electric cars getting cheaper
TSLA | Berlin factory halts after arson attack on power line | sabotage stops production in Germany
KO | Coca-Cola lifts quarterly payout for the 64th straight year | coke dividend increase
KO | Mexico doubles its levy on sugary drinks | soda tax
BA | Machinists vote to walk off the job at Seattle plants | boeing workers strike
BA | FAA grounds jets after door panel blows out mid-flight | airplane accident investigation
PFE | Pfizer abandons obesity pill after liver injury in trial | weight loss drug failed
XOM | Crude slides as OPEC agrees to pump more | oil prices falling on higher supply
JPM | JPMorgan sets aside more for souring credit card loans | bank expects more defaults
SPY | Fed holds rates steady and signals two cuts this year | central bank monetary policy decision
SPY | Consumer prices rise faster than forecast in February | hot inflation report
AMZN | Amazon to eliminate 14,000 corporate roles | amazon layoffs
MSFT | Hackers read executives' email in Microsoft breach | cyberattack
NFLX | Netflix adds 9 million members after password crackdown | streaming subscriber growth
BTC-USD | Bitcoin tumbles as exchange freezes withdrawals | crypto crash
WMT | Walmart warns that tariffs will push up shelf prices | import duties making shopping dearer
DIS | Disney names parks boss as next chief executive | disney CEO succession"""
REPORTS = """\
AMD | Rating: Hold. Server share is growing. The shares trade at 45 times earnings, far above peers. | amd is overvalued
VZ | Rating: Sell. Borrowings of $140 billion must be refinanced at higher rates. | company with too much debt
COST | Rating: Buy. Nine in ten members renew each year, and fees are most of the profit. | loyal customers
INTC | Rating: Sell. The foundry loses money and its next process node is a year late. | chip factory delays
NKE | Rating: Hold. Warehouses are full of unsold sneakers, which forces discounts. | excess shoe inventory
LLY | Rating: Buy. Its main patents run to 2036, so generics are no near threat. | protected from copycat medicines
FCX | Rating: Buy. Grids and electric cars need more copper than mines can supply. | metal shortage
UNH | Rating: Hold. Medical claims are rising faster than premiums. | health insurer margins squeezed"""
SAID = """\
| I need this money for a house deposit in two years | saving to buy a home
| I sold everything in a panic last spring and regretted it | when I got scared and dumped my stocks
| I never want to hold anything through an earnings call | avoid quarterly results risk
| Half of my portfolio is in semiconductors and that worries me | too concentrated in chips
| My daughter starts university in 2031 | college fund for my kid
| I won't own tobacco or weapons makers | ethical exclusions
| Should I sell my losers in December to offset my gains? | tax loss harvesting
| I keep getting stopped out just before the price recovers | my stops are too tight
| I plan to quit working at sixty and live on the income | retirement goal
| Let's put 500 dollars into the index on the first of each month | regular monthly investing plan
| My brother-in-law swears that this biotech will triple | stock tip from a relative
| I'm away hiking for three weeks with no signal | vacation when I can't be reached
| Is it wise to borrow from the broker to buy more? | using margin leverage
| I bought Coke because people drink it in any recession | defensive stock for a downturn
| The euro keeps rising and it eats my dollar returns | currency risk
| I trade too much when I'm bored in the evening | overtrading habit"""
UNRELATED = (
    "xqzvw plorf",
    "asdfghjkl",
    "zzzz",
    "lorem ipsum dolor",
    "purple giraffe ballet",
    "banana bread recipe",
    "medieval poetry",
    "volcanoes of Iceland",
    "knitting a scarf",
    "qwerty uiop",
    "penguin migration",
    "flibbertigibbet",
)


def _rows(lines):
    return [[part.strip() for part in line.split("|")] for line in lines.splitlines()]


QUERIES = {query: item for lines in (HEADLINES, REPORTS, SAID) for _, item, query in _rows(lines)}


async def furnish(world):
    async with world.db.transaction() as tx:
        for symbol, item, _ in _rows(HEADLINES):
            await documents.put_headlines(tx, symbol, [Headline(item, "Wire", MONDAY)])
        for number, (symbol, item, _) in enumerate(_rows(REPORTS), 1):
            await documents.put_report(tx, world.desk.owner_id, number, symbol, item, MONDAY)
        thread = await threads.start(tx, world.desk.owner_id, CHAT, MONDAY)
        for _, item, _ in _rows(SAID):
            await threads.open_turn(tx, thread, Message(Role.USER, item), item, MONDAY)
    await world.tick()
    await world.desk.recall.meaning.idle()


async def measure(world):
    """Right item first; right item on the first page; unrelated queries that found something."""

    async def search(query):
        return [hit.document.text for hit in (await world.desk.recall.search(world.book, query, None, 0, 5, 99)).hits]

    pages = [(item, await search(query)) for query, item in QUERIES.items()]
    return (
        sum(page[:1] == [item] for item, page in pages),
        sum(item in page for item, page in pages),
        sum([bool(await search(query)) for query in UNRELATED]),
    )


async def main():
    for name, folder in (("Keywords alone", "off"), ("Keywords and meaning", FOLDER)):
        with tempfile.TemporaryDirectory() as home:
            world = World(Path(home) / "desk.db", recall_model_folder=folder)
            await world.start()
            await furnish(world)
            first, on_page, false = await measure(world)
            await world.stop()
        print(f"{name}: of {len(QUERIES)}, {first} first and {on_page} in five; {false} of {len(UNRELATED)} unrelated")


if __name__ == "__main__":
    asyncio.run(main())
