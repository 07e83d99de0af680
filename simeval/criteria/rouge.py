"""ROUGE-1 with the very scores that ADK gives, but without the second it takes to import rouge_score."""

import re
import unicodedata
from collections import Counter

from simeval.criteria.stemmer import stem

_CJK = (range(0x3040, 0x3100), range(0x4E00, 0xA000), range(0xAC00, 0xD7B0))  # kana, ideographs, Hangul
_UNSPACED = (range(0x0E00, 0x0F00), range(0x1000, 0x10A0), range(0x1780, 0x1800))  # Thai and Lao, Myanmar, Khmer

_ASCII_WORD = re.compile(r"[a-z0-9]+")
# `re` can't match by Unicode category, so this runs over the letters that `_kind` gives to the text's characters.
_WORD_OF_KINDS = re.compile(r"C|[LMam](?:[Mm]|(?<![LM])a+)*")


def rouge1(candidate: str, reference: str) -> float:
    """The F-measure of the words that two texts share, from 0 to 1."""
    candidate_stems, reference_stems = _count_stems(candidate), _count_stems(reference)
    shared = (candidate_stems & reference_stems).total()
    if not shared:
        return 0.0
    precision, recall = shared / candidate_stems.total(), shared / reference_stems.total()
    return 2 * precision * recall / (precision + recall)


def _count_stems(text: str) -> Counter[str]:
    words = _words(unicodedata.normalize("NFKC", text).lower())
    return Counter(stem(word) if len(word) > 3 and word.isascii() else word for word in words)


def _words(text: str) -> list[str]:
    """Where a script has no spaces, each character counts as a word, together with the marks on it."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    kinds = text.translate({ord(character): _kind(character) for character in set(text)})
    return [text[word.start() : word.end()] for word in _WORD_OF_KINDS.finditer(kinds)]


def _kind(character: str) -> str:
    """C for CJK; L or M for a letter or mark of an unspaced script; a or m for those of any other; else a space."""
    is_mark = unicodedata.category(character).startswith("M")
    if not (is_mark or character.isalnum()):
        return " "
    if any(ord(character) in block for block in _CJK):
        return "C"
    if any(ord(character) in block for block in _UNSPACED):
        return "M" if is_mark else "L"
    return "m" if is_mark else "a"
