import random
import subprocess
import sys

import pytest
from google.adk.evaluation.final_response_match_v1 import _calculate_rouge_1_scores
from nltk.stem.porter import PorterStemmer

from simeval.criteria.rouge import rouge1
from simeval.criteria.stemmer import stem

SUFFIXES = """
    s ss sses ies ied eed ed ing at bl iz y ly e ll ational tional ency ancy izer bly ably ally ently ely ously ization
    ation ator alism iveness fulness ousness ality ivity bility fully logy icate ative alize icity ical ful ness al ance
    ence er ic able ible ant ement ment ent ion sion tion ou ism ate ity ous ive ize
"""
IRREGULAR = (
    "sky skies dying lying tying news inning innings outing outings canning cannings howe proceed exceed succeed"
)
FRAGMENTS = [
    *("refund", "Refunds", "running", "ran", "was", "42", "it's", "snake_case", " ", " ", " ", ", ", "\n", "-", "🙂"),
    *("café", "cafe\u0301", "İ", "ß", "ﬁles", "ＡＢＣ", "½", "ΟΔΟΣ", "привет", "مرحبا", "हिन्दी", "\u0301", "\u3099"),
    *("東京", "ひらがな", "ｶﾀｶﾅ", "・", "한국어", "㐀", "สวัสดี", "น้ำ", "\u0e48", "๑", "฿", "ລາວ", "ខ្មែរ", "မြန်မာ"),
]


def test_stems_are_those_of_nltk():
    rng, nltk, suffixes = random.Random(1), PorterStemmer(), SUFFIXES.split()
    words = IRREGULAR.split() + [
        "".join(rng.choices("aeiouyybcdllnsstwxz2", k=rng.randint(0, 6)) + rng.choices(suffixes, k=rng.randint(0, 3)))
        for _ in range(60_000)
    ]
    assert {word: stem(word) for word in words if stem(word) != nltk.stem(word)} == {}


def test_scores_are_those_of_adk_in_mixed_scripts():
    rng = random.Random(2)
    for _ in range(3_000):
        fragments = [*rng.sample(FRAGMENTS, 6), chr(rng.randrange(0x3200)), " "]
        candidate, reference = ("".join(rng.choices(fragments, k=rng.randint(0, 20))) for _ in range(2))
        assert rouge1(candidate, reference) == _calculate_rouge_1_scores(candidate, reference).fmeasure


@pytest.mark.parametrize(
    ("candidate", "reference", "score"),
    [("Refunds issued!", "issuing refund", 1.0), ("東京", "京都", 0.5), ("yes", "no", 0.0), ("", "", 0.0)],
)
def test_score_is_the_share_of_common_stems(candidate, reference, score):
    assert rouge1(candidate, reference) == score


def test_scoring_imports_no_heavy_library():
    program = "import sys, simeval.criteria.rouge; print({'nltk', 'numpy', 'rouge_score'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
