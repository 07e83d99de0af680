"""Find the names, dates, times, amounts, codes and digit strings among spoken words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, cast

from simeval.criteria.spoken_forms import CURRENCIES, Form, Word, starts_sentence

Kind = Literal["email", "amount", "time", "date", "code", "number", "name"]


@dataclass(frozen=True, slots=True)
class Mention:
    kind: Kind
    span: range
    """Its place in the list of words."""


_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_SYMBOLS = {
    **dict.fromkeys(_MONTHS.split(), "M"),
    **dict.fromkeys(_WEEKDAYS.split(), "D"),
    **dict.fromkeys([*CURRENCIES, "cents", "percent"], "U"),
    **dict.fromkeys(["thousand", "million", "billion"], "K"),
    **{"am": "P", "pm": "P", "at": "a", "dot": "d", "point": "p", "of": "o", "the": "t"},
}
# Matched against one symbol for each word: from the table above, or else its Form.
_MENTION = re.compile(
    r"""
      (?P<email>  (?:[NL]+|.N*) (?:d.N*)* a . (?:d.)+ )
    | (?P<amount> N+ (?:pN)? K? U (?:NU)? )
    | (?P<time>   N{1,3}P | HN{0,2}P? )
    | (?P<date>   Mt?[NO] (?:N{1,3}(?![NPU]))? | [NO]o?M N{0,3} | D )
    | (?P<code>   N*L[NL]* )
    | (?P<number> N+ (?:pN)? K? )
    | (?P<name>   C+ )
    """,
    re.VERBOSE,
)
# At the start of a sentence a capital says little. These words are the ones most often alone there or before a name.
_OPENERS = """
    yes yeah yep no nope okay sure right correct exactly great good fine perfect alright thanks thank please sorry hi
    hey hello bye goodbye well oh so and but or actually wait what why when where who how is its im this that thats the
    my to from in on at for with call ask tell book use try just only maybe understood done dear
"""


def find_mentions(words: list[Word], text: str) -> Iterator[Mention]:
    for phrase in _phrases(words, text):
        symbols = "".join(_symbol(word) for word in words[phrase.start : phrase.stop])
        if _is_capitalised_only_as_opener(words[phrase.start], symbols, text):
            symbols = Form.PLAIN + symbols[1:]
        for match in _MENTION.finditer(symbols):
            span = phrase[match.start() : match.end()]
            first = words[span.start]
            # "That one" holds no number, and a letter on its own is no code.
            if len(span) > 1 or not (text[first.start : first.end].lower() == "one" or _is_one_letter(first)):
                yield Mention(cast(Kind, match.lastgroup), span)


def _phrases(words: list[Word], text: str) -> Iterator[range]:
    """The stretches between punctuation. People pause within a code, so a comma or an ellipsis doesn't end one."""
    start = 0
    for index in range(1, len(words)):
        before, word = words[index - 1], words[index]
        gap = text[before.end : word.start].strip(" ")
        is_pause = gap in (",", "...", "…", "/", ")") and before.is_spelled and word.is_spelled
        if gap not in ("", "-") and not is_pause:
            yield range(start, index)
            start = index
    if words:
        yield range(start, len(words))


def _symbol(word: Word) -> str:
    if word.form is Form.LETTERS or (word.text == "may" and word.form is Form.PLAIN):
        return word.form
    return _SYMBOLS.get(word.text, word.form)


def _is_capitalised_only_as_opener(first: Word, symbols: str, text: str) -> bool:
    stands_alone = symbols == "C" and not text.startswith(",", first.end)
    looks_like_name = (stands_alone or symbols.startswith("CC")) and first.text not in _OPENERS.split()
    return symbols[0] == Form.CAPITALISED and starts_sentence(text[: first.start]) and not looks_like_name


def _is_one_letter(word: Word) -> bool:
    return word.form is Form.LETTERS and len(word.text) == 1
