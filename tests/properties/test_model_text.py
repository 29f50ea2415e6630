"""What a model writes: tool calls printed as text, and sentences with figures. And procedures, which it reads."""

import json

from hypothesis import given
from hypothesis import strategies as st

from agent.grounding import NO_ORDERS, without_false_orders
from agent.models.text_calls import calls_in, prose_in
from agent.procedures import load_procedures
from core.checking import sentences
from core.checking.claims import Evidence
from core.checking.replies import Conversation
from core.facts import Fact
from market.symbols import known_symbol
from tests.properties.strategies import ODD_MARKS, amounts, examples, slips
from tests.world import MONDAY

_SHEET = {"Price": "$100.00", "50-day average": "$95.24", "Market cap": "$4.21T", "Next earnings": "26 Aug, in 5 days"}
FACTS = [Fact(label, text, "a test", MONDAY, subject="KO") for label, text in _SHEET.items()]
CLAIMS = [
    "KO's price is $100, up 5.0% from its 50-day average of 95.24 and 2x its low.",
    "Its market cap is nearly five trillion dollars, and earnings are in 5 days, on April 26.",
    "Your stop is 12 basis points below $1,250.5 million.",
    "KO股价100美元，比50日均线高百分之五，市值4.2万亿美元，财报在8月26日。",
]
_WRAPPERS = ["<tool_call>[{}]</tool_call>", "[TOOL_CALLS][{}]", "```json\n{}\n```", "{}", '{{"tool_calls": [{}]}}']

odd_texts = st.lists(st.sampled_from([*ODD_MARKS, "KO", " "]), max_size=5).map("".join)


@examples(30)
@given(st.dictionaries(odd_texts, odd_texts | st.integers(), max_size=3), st.sampled_from(_WRAPPERS))
def test_a_printed_call_is_that_call_and_is_never_shown(arguments, wrapper):
    text = "Let me look.\n" + wrapper.format(json.dumps({"name": "quote", "arguments": arguments}))
    (call,) = calls_in(text)
    assert (call.name, json.loads(call.arguments), prose_in(text)) == ("quote", arguments, "Let me look.")


@examples(50)
@given(slips([each.format('{"name": "quote", "arguments": {"days": 5, "of": [ 1 ]}}') for each in _WRAPPERS]))
def test_any_damaged_call_has_a_plain_name_and_text_that_can_be_stored(text):
    for call in calls_in(text):
        assert call.name.isascii()
        assert call.arguments.encode()


@examples(25)
@given(
    amounts.filter(lambda price: not 90 < price < 110), st.sampled_from(["KO's price is ${:,}.", "KO股价为{}美元。"])
)
def test_a_price_passes_only_if_a_fact_has_it(price, form):
    for facts, is_true in ((FACTS[:1], False), ([Fact("Price", f"${price}", "a test", MONDAY, subject="KO")], True)):
        for checker in (Evidence(facts), Conversation(facts, (), known_symbol, looked_up=True)):
            assert bool(checker.check(form.format(price)).unsupported) != is_true


@examples(60)
@given(slips(CLAIMS))
def test_any_claim_is_checked_and_is_backed_only_by_facts_that_were_given(claim):
    for checker in (Evidence(FACTS), Conversation(FACTS, (), known_symbol, looked_up=True)):
        assert set(checker.check(claim).backing) <= set(FACTS)
    assert without_false_orders(claim, NO_ORDERS)[0] in claim


@examples(10)
@given(st.sampled_from(["up 5% ", "1", "股价1，", "it rose, ", "a"]), st.integers(1, 3000))
def test_a_sentence_without_end_is_checked_in_short_pieces(piece, times):
    pieces = sentences(piece * times)
    assert "".join(pieces) == piece * times
    assert max(map(len, pieces)) <= 602


def test_a_line_of_tildes_after_a_bound_does_not_stall_the_check():
    assert Evidence(FACTS).check(f"The price is above {'~' * 60} what was $70.").unsupported == ("$70",)


@examples(25)
@given(slips(["# Check {symbol} #\n\n1. Quote it.", "Steps only"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_procedure_is_loaded_or_its_file_is_named(tmp_path_factory, text, encoding):
    folder = tmp_path_factory.mktemp("procedures")
    (folder / "mine.md").write_bytes(text.encode(encoding, "surrogatepass"))
    found, faults = load_procedures(folder)
    assert ("mine" in found) != any("mine.md" in each for each in faults)
    if procedure := found.get("mine"):
        assert len(procedure.title) <= 60
        assert ("\\1 $&" in procedure.about("\\1 $&")) == procedure.takes_a_symbol
