"""Each kind of run, by its name on the command line."""

from tests.simulation.stocks import Stocks
from tests.simulation.venues import OnPaper, OptionsAtAlpaca, PerpetualsAtBybit

RUNS = {"stocks": Stocks, "options": OptionsAtAlpaca, "perpetuals": PerpetualsAtBybit, "paper": OnPaper}
