"""Plain text, and telling one story from two."""

import re
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.market import Headline
from market.news.merging import merged
from market.news.plain import plain_text, web_address
from tests.world import MONDAY

TITLE = "Coca-Cola shares rise 5% as the company lifts its full-year outlook"


def count(first, second, urls=(None, None), hours_apart=1, sources="AB"):
    earlier = MONDAY - timedelta(hours=hours_apart)
    one, other = (first, "Barron's", MONDAY, urls[0], sources[0]), (second, "fool.com", earlier, urls[1], sources[1])
    return len(merged([Headline(*one), Headline(*other)]))


@pytest.mark.parametrize(
    "copy",
    [
        TITLE.upper(),
        f"{TITLE} - Reuters",
        f"{TITLE} | Barron’s",
        f"{TITLE} By Investing.com",
        f"UPDATE 2-{TITLE}",
        "Coca Cola (NYSE:KO) Shares Rise 5%, as Company Lifts Full Year Outlook.",
        "Coca-Cola shares rise 5% as the company lifts its full-ye...",
    ],
)
def test_a_near_identical_title_is_the_same_story(copy):
    assert count(TITLE, copy) == count(copy, TITLE) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (TITLE, TITLE.replace("rise", "fall")),
        (TITLE, TITLE.replace("5%", "5.5%")),
        (TITLE, f"{TITLE} - but not for long"),
        (TITLE, "Coca-Cola shares..."),
        ("Apple overtakes Nvidia", "Nvidia overtakes Apple"),
        ("KO +5% before the bell", "KO -5% before the bell"),
        ("丰田上涨", "丰田下跌"),
        ("🚀", "📉"),
    ],
)
def test_a_title_that_says_something_else_is_another_story(one, other):
    assert count(one, other) == 2


def test_a_title_that_recurs_is_a_new_story_each_day():
    assert count(TITLE, TITLE, hours_apart=24, sources="AA") == count(TITLE, TITLE, hours_apart=72) == 2
    assert count(TITLE, TITLE, hours_apart=1, sources="AA") == count(TITLE, TITLE, hours_apart=24) == 1


@pytest.mark.parametrize(
    ("one", "other", "stories"),
    [
        ("https://www.example.com/a/", "http://EXAMPLE.com/a?utm_source=x&.tsrc=rss#top", 1),
        ("https://example.com/story/a", "https://m.example.com/amp/story/a", 1),
        ("https://example.com/news?id=1", "https://example.com/news?id=2", 2),
        ("https://example.com/", "https://example.com/", 2),
    ],
)
def test_one_page_is_one_story_whatever_its_title(one, other, stories):
    assert count("First wording", "Second wording", (one, other)) == stories


def test_the_first_copy_is_kept_and_borrows_a_link():
    first, second = Headline(TITLE, "Wire", MONDAY, None, "A"), Headline(TITLE, "B", MONDAY, "https://b.example/1", "B")
    assert [(each.source, each.url) for each in merged([first, second])] == [("A", "https://b.example/1")]


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        ("<strong>Coke</strong>&#x27;s day<br>out", "Coke's day out"),
        ("AT&amp;amp;T &lt;b&gt;up&lt;/b&gt;", "AT&T up"),
        ("P/E <10 and growth >20% at S&P, R&notes", "P/E <10 and growth >20% at S&P, R&notes"),
        ("one\n\ttwo\u202e\x00 <\u200bb>three\ud800", "one two three"),
        ("word " * 100, "word " * 9 + "word…"),
    ],
)
def test_titles_become_plain_text(sent, shown):
    assert plain_text(sent, 50) == shown


@given(st.lists(st.sampled_from(["<", ">", "b", "/", "&", "amp;", "lt;", "gt;", "#60;", "\u200b", " ", "\n"])))
def test_no_layering_lets_a_tag_or_an_entity_through(parts):
    shown = plain_text("".join(parts), 30)
    assert len(shown) <= 30
    assert not re.search(r"</?b[^<>]*>|&(amp|lt|gt|#60);|[\n\u200b]", shown)


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", "https://", "https://[a/", "https://a.example/x y", "https://a.example/" + "x" * 600]
)
def test_only_a_plain_web_link_is_kept(url):
    assert (web_address(url), web_address(" https://a.example/x?y=1 ")) == (None, "https://a.example/x?y=1")
