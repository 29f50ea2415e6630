"""English numbers in words, as figures. “Two fifty” could be 250 or 2.50, so it stays in words."""

import re

from core.number_words import spelled_numbers

_SMALL, _TENS = spelled_numbers(0, 19), spelled_numbers(20, 90)
_VALUES = _SMALL | _TENS
_WORD = rf"(?:{'|'.join([*_VALUES, 'hundred', 'thousand', 'million', 'point'])})\b"
# A figure beside the words belongs to the run, so that `2 thousand` is read whole and `20 five` not at all.
_PART = rf"(?:{_WORD}|\d+(?:[.,]\d+)*(?![\w%]))"
_RUN = re.compile(
    rf"(?<![\w.,'-])(?:a (?=hundred|thousand))?{_PART}(?:(?:[ -]|(?:(?<=hundred)|(?<=thousand)),? (?:and )?){_PART})*",
    re.IGNORECASE,
)
_DIGIT = "|".join(list(_SMALL)[1:10])
_UNDER_100 = rf"(?:(?:{'|'.join(_TENS)})(?: (?:{_DIGIT}))?|{'|'.join(list(_SMALL)[1:])})"
_UNDER_1000 = rf"(?:(?:{_DIGIT}) hundred(?: {_UNDER_100})?|{_UNDER_100})"
# "Two thousand five" is often said for 2,500, so one digit cannot follow a thousand.
_WHOLE = (
    rf"zero|{_UNDER_100} hundred(?: {_UNDER_100})?|{_UNDER_1000}(?: thousand(?! (?:{_DIGIT})$)(?: {_UNDER_1000})?)?"
)
_CENTS = re.compile(r"(?:\$(\d[\d,]*)|(?<![\d.])(\d[\d,]{0,20}) dollars?),?(?: and)? (\d\d?) cents?\b", re.IGNORECASE)


def in_figures(text: str) -> str:
    return _CENTS.sub(lambda found: f"${found[1] or found[2]}.{found[3]:0>2}", _RUN.sub(_figure, text))


def _figure(run: re.Match[str]) -> str:
    words = re.sub(r"^a ", "one ", re.sub(r"(?<!\d),| and\b", "", run[0].lower()).replace("-", " "))
    following = run.string[run.end() : run.end() + 20].lower()
    if words == "one" and not following.startswith((" percent", " dollar", " cent")):
        # As in "that one" and "Capital One". The order's reader knows it as a size.
        return run[0]
    if re.match(r"[ -](?:and a |halves|thirds?|quarters?|fifths?|tenths?)", following):
        return run[0]
    if scaled := re.fullmatch(r"([1-9]\d{0,2}) (hundred|thousand)", words):
        return scaled[1] + ("00" if scaled[2] == "hundred" else "000")
    whole, point, decimals = (each.strip() for each in words.partition("point"))
    digits = _decimals(decimals)
    if (point and not digits) or (whole and not re.fullmatch(_WHOLE, whole)):
        return run[0]
    return f"{_value(whole)}{'.' * bool(point)}{digits}"


def _decimals(words: str) -> str:
    if re.fullmatch(_UNDER_100, words):
        return str(_value(words))
    digits = [_SMALL.get(each, 10) for each in words.split()]
    return "".join(map(str, digits)) if all(each < 10 for each in digits) else ""


def _value(words: str) -> int:
    thousands = rest = 0
    for word in words.split():
        if word == "thousand":
            thousands, rest = rest * 1000, 0
        else:
            rest = rest * 100 if word == "hundred" else rest + _VALUES[word]
    return thousands + rest
