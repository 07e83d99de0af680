"""Porter's stemmer, with the departures that NLTK makes by default, since ADK's ROUGE scores depend on them."""

from functools import lru_cache

_IRREGULAR = {
    **{word: word for word in ("sky", "news", "inning", "outing", "canning", "howe", "proceed", "exceed", "succeed")},
    **{"skies": "sky", "dying": "die", "lying": "lie", "tying": "tie"},
    **{"innings": "inning", "outings": "outing", "cannings": "canning"},
}

# In each table only the first suffix that fits is tried, so a suffix comes before any shorter one that it ends with.
_PLURALS = {"sses": "ss", "ies": "i", "ss": "ss", "s": ""}
_DOUBLE_SUFFIXES = {
    "ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize", "bli": "ble", "entli": "ent",
    "eli": "e", "ousli": "ous", "ization": "ize", "ation": "ate", "ator": "ate", "alism": "al", "iveness": "ive",
    "fulness": "ful", "ousness": "ous", "aliti": "al", "iviti": "ive", "biliti": "ble", "fulli": "ful",
}  # fmt: skip
_DERIVATIONS = {"icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": ""}
_LAST_SUFFIXES = dict.fromkeys(
    ("al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ment", "ent", "ou", "ism", "ate", "iti", "ous",
     "ive", "ize"),
    "",
)  # fmt: skip


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    """The stem of a lower-case English word."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) <= 2:
        return word
    for step in (_plural, _participle, _final_y, _double_suffix, _derivation, _last_suffix, _final_e, _final_ll):
        word = step(word)
    return word


def _plural(word: str) -> str:
    if len(word) == 4 and word.endswith("ies"):
        return word[:-1]
    return _replace_suffix(word, _PLURALS, min_measure=0)


def _participle(word: str) -> str:
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    root = word[:-2] if word.endswith("ed") else word.removesuffix("ing")
    if root == word or "v" not in _shape(root):
        return word
    if root.endswith(("at", "bl", "iz")):
        return root + "e"
    if root.endswith(root[-1] * 2) and _shape(root).endswith("c"):
        return root if root[-1] in "lsz" else root[:-1]
    return root + "e" if _is_one_short_syllable(root) else root


def _final_y(word: str) -> str:
    return word[:-1] + "i" if len(word) > 2 and word.endswith("y") and _shape(word)[-2] == "c" else word


def _double_suffix(word: str) -> str:
    if word.endswith("alli") and _measure(word[:-4]):
        word = word[:-2]
    if word.endswith("logi") and _measure(word[:-3]):
        return word[:-1]
    return _replace_suffix(word, _DOUBLE_SUFFIXES, min_measure=1)


def _derivation(word: str) -> str:
    return _replace_suffix(word, _DERIVATIONS, min_measure=1)


def _last_suffix(word: str) -> str:
    if word.endswith(("sion", "tion")) and _measure(word[:-3]) > 1:
        return word[:-3]
    return _replace_suffix(word, _LAST_SUFFIXES, min_measure=2)


def _final_e(word: str) -> str:
    root = word.removesuffix("e")
    return root if _measure(root) and not _is_one_short_syllable(root) else word


def _final_ll(word: str) -> str:
    return word[:-1] if word.endswith("ll") and _measure(word) > 1 else word


def _replace_suffix(word: str, replacements: dict[str, str], min_measure: int) -> str:
    for suffix, replacement in replacements.items():
        if word.endswith(suffix):
            root = word.removesuffix(suffix)
            return root + replacement if _measure(root) >= min_measure else word
    return word


def _is_one_short_syllable(root: str) -> bool:
    shape = _shape(root)
    return shape == "vc" or (shape.count("vc") == 1 and shape.endswith("cvc") and root[-1] not in "wxy")


def _measure(root: str) -> int:
    """Porter's m, which is roughly the number of syllables."""
    return _shape(root).count("vc")


def _shape(word: str) -> str:
    """A "c" for each consonant and a "v" for each vowel. After a consonant, y is a vowel."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape.endswith("c")) else "c"
    return shape
