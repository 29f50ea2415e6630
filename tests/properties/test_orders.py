"""Orders in words: English, Chinese and spoken, options, edits and levels."""

from datetime import timedelta
from decimal import Decimal

from hypothesis import example, given
from hypothesis import strategies as st

from bot.commands import COMMANDS
from bot.intents import split_command
from bot.plain_words import Situation, understand
from bot.plain_words.speech import as_typed
from core.checking.numerals import numerals_in
from core.option_words import read_option_order
from core.options import Right
from core.order_words import read_level, read_order, read_size
from core.requests import NO_LEVEL, Level, LevelKind, Size, SizeKind, Terms
from core.spreads import Wish
from tests.properties.strategies import TODAY, amounts, examples, keyboards, read_or_refused, slips

ORDERS = [
    "a third KO no limit stop under the 20 day high",
    "$2k amd stop 150 target 3R because it is cheap",
    "NVDA risk 200 stop 4% take profit above last week's high",
    "ETH-PERP margin 5% 5x stop breakeven",
    "five shares of KO at 95.5 stop the 50-day",
    "10股可口可乐 止损95 止盈百分之5 3倍杠杆",
    "1万5美元 英伟达 跌破95止损",
]
OPTIONS = ["AAPL 30d max 300", "2 AAPL 310 calls april 18", "KO 90/95 put spread in six weeks", "KO 5 wide exp 9/18"]
MESSAGES = [
    *(f"buy {each}" for each in ORDERS + OPTIONS),
    *["sell short 10 tsla", "make it 20 instead", "raise the stop on ko to 95", "buy it back at 90", "卖掉一半苹果"],
    *["tell me if nvda dips to 150", "brief me at 8:30 on fridays", "never risk more than 1% a trade", "nvda 1y chart"],
    *["by twenty five point five K.O. limit ninety nine dollars and 50 cents", "backtest ko since 2020"],
]
_SIZES = {
    SizeKind.UNITS: ("{} shares", "{}股"),
    SizeKind.DOLLARS: ("${:,}", "{}美元"),
    SizeKind.PERCENT: ("{}%", "百分之{}"),
    SizeKind.RISK_DOLLARS: ("risk {}", "风险{}"),
    SizeKind.RISK_PERCENT: ("risk {}%", "风险{}%"),
    SizeKind.MARGIN_PERCENT: ("margin {}%", "保证金{}%"),
}
_TERMS = {"stop": "止损", "target": "止盈", "limit": "限价"}


def _size(kind, amount):
    return Size(kind, amount, fractional=kind is SizeKind.UNITS and amount % 1 != 0)


# Each with its words in English and in Chinese.
sizes = st.builds(
    lambda kind, amount: (_size(kind, amount), *(each.format(amount) for each in _SIZES[kind])),
    st.sampled_from(list(_SIZES)),
    amounts,
)
levels = st.one_of(
    amounts.map(lambda price: (Level(LevelKind.PRICE, price), f"{price}", f"{price}")),
    amounts.map(lambda share: (Level(LevelKind.PERCENT, share), f"{share}%", f"{share}%")),
    st.integers(1, 250).map(lambda n: (Level(LevelKind.AVERAGE, Decimal(n), -1), f"under the {n}-day", f"{n}日线下方")),
    st.just((Level(LevelKind.LAST_WEEK_LOW), "last week's low", "上周低点")),
    st.just((Level(LevelKind.BREAKEVEN), "breakeven", "保本价")),
    st.just((NO_LEVEL, "none", "none")),
)


@st.composite
def orders(draw):
    """Terms, and their words in any order, in English and in Chinese. What is not said stays None."""
    size, *size_words = draw(sizes)
    named = draw(st.dictionaries(st.sampled_from(list(_TERMS)), levels))
    phrases = [(f"{name} {english}", _TERMS[name] + chinese) for name, (_, english, chinese) in named.items()]
    english, chinese = zip(*draw(st.permutations([size_words, ("KO", "KO"), *phrases])), strict=True)
    return Terms(size, **{name: level[0] for name, level in named.items()}), ", ".join(english), ", ".join(chinese)


@examples(60)
@given(orders(), keyboards)
@example((Terms(Size(SizeKind.PERCENT, Decimal(5))), "5%, KO", "百分之5，KO"), str.title)
def test_an_order_is_its_own_terms_and_no_others_in_any_order_language_or_keyboard(order, retyped):
    terms, english, chinese = order
    for words in (english, retyped(english), chinese, retyped(chinese), as_typed(english)):
        read = read_order(words)
        assert (read.terms, read.subject.upper()) == (terms, "KO"), words


@examples(20)
@given(orders(), keyboards)
def test_plain_words_give_the_command_that_has_the_same_terms(order, retyped):
    terms, english, chinese = order
    for message in (retyped(f"buy {english}"), f"买入 {chinese}"):
        name, words = split_command(understand(message, Situation()).command)
        assert (name, read_order(words).terms) == ("buy", terms), message


@examples(100)
@given(slips(ORDERS), st.booleans())
def test_any_order_has_real_figures_or_is_refused(words, for_a_stop):
    if order := read_or_refused(read_order, words, for_a_stop):
        terms = order.terms
        assert all(0 <= each.amount < 10**22 for each in (terms.size, terms.limit, terms.stop, terms.target) if each)
        assert terms.size is None or terms.size.amount > 0


@examples(30)
@given(slips(["95.5", "4%", "3R", "risk 200", "$2k", "the 20 day high", "triple"]))
def test_any_level_or_size_alone_is_read_or_refused(words):
    for read in (read_or_refused(read_size, words), read_or_refused(read_level, words, "stop")):
        assert read is None or read.amount.is_finite()


@examples(30)
@given(st.sampled_from(Right), st.integers(20, 900), st.integers(1, 400), amounts, st.randoms(), keyboards)
def test_a_spread_is_what_was_said_of_it(right, strike, days, budget, random, retyped):
    phrases = [f"{right} spread", f"{strike}/{strike + 5}", f"{days}d", f"max ${budget}"]
    random.shuffle(phrases)
    wish, order = read_option_order(retyped(" ".join(["KO", *phrases])), TODAY)
    assert wish == Wish(right, True, TODAY + timedelta(days=days), strikes=(strike, strike + 5), budget=budget)
    assert (order.subject.upper(), order.terms) == ("KO", Terms())


@examples(60)
@given(slips(OPTIONS))
def test_any_option_is_read_or_refused(words):
    if read := read_or_refused(read_option_order, words, TODAY):
        assert len(set(read[0].strikes)) == len(read[0].strikes) <= 2


@examples(100)
@given(slips(MESSAGES), st.sampled_from([None, "/buy {} ", "/stoploss $KO {}", "/settings quiet {}"]))
def test_any_message_typed_or_spoken_is_a_known_command_or_is_left_alone(message, awaiting):
    for words in (message, as_typed(message)):
        meaning = understand(words, Situation("KO", ["KO"], awaiting=awaiting))
        assert meaning is None or split_command(meaning.command)[0] in COMMANDS


def _in_chinese(number):
    places = zip(f"{number:04}", ("千", "百", "十", ""), strict=True)
    words = "".join("零一二三四五六七八九"[int(digit)] + place * (digit != "0") for digit, place in places)
    return words.strip("零").replace("零零", "零")


@examples(40)
@given(st.integers(2, 9999).map(lambda number: (number, _in_chinese(number))))
@example((150, "一百五"))
@example((2500, "两千五"))
def test_a_chinese_numeral_is_the_same_number_in_an_order_and_in_a_claim(spelled):
    number, words = spelled[0], f"{spelled[1]}美元"
    assert [read_size(words).amount, *(each.size for each in numerals_in(f"股价{words}"))] == [number, number]
