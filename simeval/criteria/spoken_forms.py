"""English text as the words it sounds like, so that "$12" and "twelve dollars" come out the same."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from string import ascii_lowercase

from text_to_num import alpha2digit, find_numbers


class Form(StrEnum):
    """How a word was written. Each is one letter, so that a regular expression can match a run of them."""

    NUMBER = "N"
    ORDINAL = "O"
    HOUR = "H"
    LETTERS = "L"
    CAPITALISED = "C"
    PLAIN = "w"


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """In lower case, with a number as its digits."""
    form: Form
    start: int
    end: int

    @property
    def is_spelled(self) -> bool:
        """Whether it is digits or letters, among which the spaces mean nothing."""
        return self.form in (Form.NUMBER, Form.ORDINAL, Form.HOUR, Form.LETTERS)


# A full stop may be a decimal point (2.5), a colon (10.40 am), a separator (202.555.0198) or a word (example.org).
_TOKEN = re.compile(
    r"""
      (?P<currency>[$€£])\ ?(?P<whole>\d+(?:,\d{3})*)(?:\.(?P<cents>\d\d)\b|\.(?P<tenths>\d+))?
        (?:\ (?P<scale>thousand|million|billion)\b)?
    | (?P<hour>\d\d?)(?::00|\.00(?=\ ?(?i:[ap]\.?m)\b)|:(?=\d\d\b)|\.(?=\d\d\ ?(?i:[ap]\.?m)\b))
    | (?P<ordinal>\d+)(?:st|nd|rd|th)\b
    | (?P<number>\d{1,3}(?:,\d{3})+\b|\d+)
    | (?P<meridiem>(?:[ap]\.?\ ?m|[AP]\.?M)\b)
    | (?P<point>(?<=\d)\.(?=\d+\b(?!\.\d))(?<!\.\d\d\d\.))
    | (?P<word>(?:Mrs?|Ms|Dr)\.|[^\W\d_]+(?:['’][^\W\d_]+)*|[%@&]|(?<=[^\W\d_]{2})\.(?=[a-zA-Z]{2}))
    """,
    re.VERBOSE,
)
_SAID_AS = {
    "$": "dollars", "dollar": "dollars", "€": "euros", "euro": "euros", "£": "pounds", "pound": "pounds",
    "cent": "cents", "%": "percent", "@": "at", "&": "and", ".": "dot", "ok": "okay",
    "mr": "mister", "mrs": "missus", "dr": "doctor",
}  # fmt: skip
_HESITATIONS = {"um", "umm", "uh", "er", "erm", "hmm"}
_REPEATS = {"double": 2, "triple": 3}
CURRENCIES = {"dollars", "euros", "pounds"}


def spoken_words(text: str) -> list[Word]:
    """Each word knows where in the text it came from."""
    words = [word for token in _TOKEN.finditer(text) for word in _read(token)]
    words = [word for word in words if word.is_spelled or word.text not in _HESITATIONS]
    return _settle_idioms(list(_numbers_as_digits(words, text)), text)


def _read(token: re.Match[str]) -> list[Word]:
    def word(text: str, form: Form = Form.PLAIN) -> Word:
        return Word(_SAID_AS.get(text, text), form, *token.span())

    if token["currency"]:
        return [word(part, Form.NUMBER if part.isdigit() else Form.PLAIN) for part in _amount_as_said(token)]
    if token["hour"]:
        return [word(str(int(token["hour"])), Form.HOUR)]
    if token["ordinal"]:
        return [word(token["ordinal"], Form.ORDINAL)]
    if token["number"]:
        return [word(token["number"].replace(",", ""), Form.NUMBER)]
    if token["meridiem"]:
        return [word(token["meridiem"][0].lower() + "m")]
    if token["point"]:
        return [word("point")]
    unaccented = unicodedata.normalize("NFKD", token["word"].casefold())
    return [word(re.sub(r"\W", "", unaccented) or token["word"], _form_of_word(token))]


def _amount_as_said(token: re.Match[str]) -> list[str]:
    whole, currency = token["whole"].replace(",", ""), token["currency"]
    if token["cents"] and not token["scale"]:
        dollars = [whole, currency] if int(whole) else []
        return dollars + ([str(int(token["cents"])), "cents"] if int(token["cents"]) else [])
    fraction = token["cents"] or token["tenths"]
    return [whole, *(["point", fraction] if fraction else []), *filter(None, [token["scale"]]), currency]


def _form_of_word(token: re.Match[str]) -> Form:
    written, before, after = token[0], token.string[: token.start()], token.string[token.end() :]
    if written.isalpha() and (before[-1:].isdigit() or after[:1].isdigit()):
        return Form.LETTERS
    if written == "a" or re.match(r"I['’]", written):
        return Form.PLAIN
    if written == "I" or (written == "A" and starts_sentence(before)):
        # The pronoun and the article, unless another spelled letter or digit stands beside them.
        follows_letter = re.search(r"\b[A-Z][ -]$", before[-3:])
        precedes_character = re.match(r",?[ -](?:[A-Z]\b|\d|as in\b)", alpha2digit(after[:12], "en", 0))
        return Form.LETTERS if follows_letter or precedes_character else Form.PLAIN
    if written.isalpha() and written != "OK" and (len(written) == 1 or written.isupper()):
        return Form.LETTERS
    return Form.CAPITALISED if written[0].isupper() else Form.PLAIN


def starts_sentence(text_before: str) -> bool:
    preceding = text_before.rstrip(" \"'“‘([")
    return not preceding or (preceding[-1] in ".!?…\n" and not preceding.endswith(("Mr.", "Mrs.", "Ms.", "Dr.")))


def _numbers_as_digits(words: list[Word], text: str) -> Iterator[Word]:
    position = 0
    for number in find_numbers(_number_tokens(words, text), "en", 0):
        yield from words[position : number.start]
        form = Form.ORDINAL if number.is_ordinal else Form.NUMBER
        span = words[number.start].start, words[number.end - 1].end
        whole, _, fraction = number.text.rstrip(ascii_lowercase).partition(".")
        yield Word(whole, form, *span)
        if fraction:
            yield from (Word("point", Form.PLAIN, *span), Word(fraction, Form.NUMBER, *span))
        position = number.end
    yield from words[position:]


def _number_tokens(words: list[Word], text: str) -> list["_NumberToken"]:
    ends = [0, *(word.end for word in words)]
    return [_NumberToken(word, text[end : word.start]) for word, end in zip(words, ends, strict=False)]


@dataclass(frozen=True, slots=True)
class _NumberToken:
    """A word as text2num wants it."""

    word: Word
    gap_before: str

    def text(self) -> str:
        return self.word.text

    def nt_separated(self, previous: "_NumberToken") -> bool:
        return self.gap_before not in (" ", "-")

    def not_a_number_part(self) -> bool:
        return self.word.is_spelled  # It would take the letter O for a zero.


def _settle_idioms(words: list[Word], text: str) -> list[Word]:
    """Rewrite the words whose meaning depends on a number beside them."""
    settled: list[Word] = []
    edge = Word("", Form.PLAIN, 0, 0)
    for index, word in enumerate(words):
        before = settled[-1] if settled else edge
        after = words[index + 1] if index + 1 < len(words) else edge
        match word.text:
            case "oclock" if before.is_spelled:
                settled[-1] = replace(before, form=Form.HOUR, end=word.end)
            case "oh" if after.text == "oh" or after.is_spelled or before.is_spelled:
                is_digit = text[word.end : after.start] in (" ", "-") or text[before.end : word.start] in (" ", "-")
                settled.append(replace(word, text="0", form=Form.NUMBER) if is_digit else word)
            case "double" | "triple" if after.is_spelled and len(after.text) == 1:
                settled += [replace(after, start=word.start)] * (_REPEATS[word.text] - 1)
            case "and" if before.text in CURRENCIES and [w.text for w in words[index + 2 : index + 3]] == ["cents"]:
                pass
            case "a" if text[after.start : after.end].startswith(("hundred", "thousand", "million")):
                pass
            case _:
                settled.append(word)
    return settled
