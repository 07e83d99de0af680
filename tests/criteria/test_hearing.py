import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simeval.criteria.hearing import Entity, key_entities, word_errors

SAME_SOUND = [
    ("July twelfth", "July 12th"),
    ("Born on the third of March, nineteen eighty five.", "born on the 3rd of March 1985"),
    ("It was twelve dollars and fifty cents.", "It was $12.50."),
    ("About a hundred euros", "About €100"),
    ("two thousand three hundred pounds", "£2,300.00"),
    ("two point five percent", "2.5%"),
    ("Come at six oh five p m", "Come at 6:05 P.M."),
    ("Come at nine o'clock", "Come at 9:00"),
    ("Come at ten forty a m", "Come at 10.40am"),
    ("It's R X four four O nine", "It's rx44-O9."),
    ("Call two oh two, double five five, zero one nine eight", "Call 202.555.0198"),
    ("Um, write to ana dot lee at example dot org", "Write to ana.lee@example.org."),
    ("Ask Doctor Zoë O’Neil, OK?", "ask Dr. Zoe O'Neil okay"),
    ("A nonstop to Heathrow", "a non-stop to Heath Row"),
]


@pytest.mark.parametrize(("one", "other"), SAME_SOUND)
def test_another_way_to_write_the_same_sound_is_no_error(one, other):
    for said, heard in [(one, other), (other, one)]:
        assert word_errors(said, heard)[0] == 0
        assert [entity for entity in key_entities(said, heard) if not entity.survived] == []
    assert key_entities(one, other)


@pytest.mark.parametrize(
    ("said", "heard", "counts"),
    [
        ("Please cancel my order.", "please counsel my order", (1, 4)),
        ("Please cancel my order.", "", (4, 4)),
        ("Yes please", "yes yes please", (1, 2)),
        ("PIN four one two two", "PIN 4123", (1, 7)),
        ("", "", (0, 0)),
        ("", "thank you", (2, 0)),
    ],
)
def test_word_error_rate_counts_changed_lost_and_added_words(said, heard, counts):
    assert word_errors(said, heard) == counts


def test_entities_are_listed_in_order_as_they_were_said():
    said = "Hello, I'm Priya Nair. Move order K nine T to June fifth at two p m, for forty dollars, to room sixteen."
    heard = "Hello, I'm Pria Nair. Move order K9T to June 5th at 2 p.m. for $14 to room 16."
    assert key_entities(said, heard) == [
        Entity("Priya Nair", "name", survived=False),
        Entity("K nine T", "code", survived=True),
        Entity("June fifth", "date", survived=True),
        Entity("two p m", "time", survived=True),
        Entity("forty dollars", "amount", survived=False),
        Entity("sixteen", "number", survived=True),
    ]


@pytest.mark.parametrize(
    ("said", "heard"),
    [
        ("It's fifteen", "It's 150"),
        ("It's seven three one", "It's 7 3 1 1"),
        ("It's P Q eight", "It's PQ8A"),
        ("It's two point five", "It's 25"),
        ("At nine a m", "At 9 p.m."),
        ("Ten dollars", "€10"),
        ("On Tuesday", "On Thursday"),
        ("Okafor.", "Oh, car four."),
        ("D as in Delta, F as in Foxtrot", "B as in Delta, F as in Foxtrot"),
    ],
)
def test_a_near_miss_does_not_survive(said, heard):
    assert [entity.survived for entity in key_entities(said, heard)] == [False]


def test_the_examples_in_a_spelling_may_be_misheard():
    entities = key_entities("K as in Kilo, S as in Sierra", "K is in key, S as in Siera")
    assert [(entity.kind, entity.survived) for entity in entities] == [("code", True)]


def test_each_repetition_is_judged_on_its_own():
    entities = key_entities("It is B four two. Again, that is B four two.", "It is D42. Again, that is B42.")
    assert [entity.survived for entity in entities] == [False, True]


def test_ordinary_talk_has_no_entities():
    assert key_entities("Thanks. May I have the first one? A friend said I am early. Oh, wait a second.", "") == []


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(" ".join(map(" ".join, SAME_SOUND)).split()) | st.text(max_size=4)).map(" ".join))
def test_whatever_is_heard_exactly_has_no_errors(text):
    assert word_errors(text, text)[0] == 0
    assert all(entity.survived for entity in key_entities(text, text))
