import pytest

from catchline.models.writer.word_guide import Limits, WordGuide
from tests.models.writer.conftest import job


def guide(writer, **options):
    asked = job(**options)
    return WordGuide(Limits(asked, asked.rules.include), writer.vocabulary)


@pytest.mark.parametrize(
    ("phrase", "text", "allowed"),
    [
        ("tonight", "Lace up and fly.", False),
        ("tonight", "Lace up and fly!", False),
        ("tonight", "Ready to fly?", True),
        ("tonight", "Lace up tonight.", True),
        ("$4.99", "Yours for $4.", True),
        ("Dr. Wheel", "Just ask Dr.", True),
    ],
)
def test_a_slogan_cannot_close_before_its_phrase(babbler, phrase, text, allowed):
    assert bool(guide(babbler, include=[phrase]).step(None, text, 0)) == allowed


def test_a_message_may_keep_its_phrase_for_a_later_sentence(babbler):
    assert guide(babbler, include=["tonight"], format="sms").step(None, "Lace up and fly.", 0)


def test_a_phrase_is_pulled_harder_as_room_runs_out(babbler):
    limited = guide(babbler, include=["kitchen"], max_chars=40)
    bonuses = [limited.pulls(None, text)[0].bonus for text in ("Fly", "Fly all the way", "Fly all the way round the")]
    assert bonuses[0] < 1 < bonuses[1] < 5 < bonuses[2]


def test_a_phrase_is_pulled_harder_when_others_must_fit_too(babbler):
    alone, among = (guide(babbler, include=words).pulls(None, "")[0] for words in (["fly"], ["fly", "home", "fast"]))
    assert alone.token == among.token and alone.bonus < among.bonus


def test_a_line_with_all_its_phrases_is_offered_a_way_to_end(babbler):
    moves = guide(babbler, include=["kitchen"]).pulls(None, "Fly round the kitchen")
    assert [babbler.vocabulary.piece(move.token) for move in moves] == [".", "?"]


@pytest.mark.parametrize(
    ("text", "options", "ends"),
    [
        ("Lace up and fly.", {}, True),
        ("Lace up and fly!", {}, True),
        ("Fly home with Acme.", {}, True),
        ("Lace up and fly", {}, False),
        ("Lace up.", {}, False),
        ("Are you ready to fly?", {}, False),
        ("Roll on down to St.", {}, False),
        ("Skate until 9 p.m.", {}, False),
        ("A pair is yours for $4.", {}, False),
        ("Find your pair at skates.", {"text": "Acme, rocket skates, sold at skates.com"}, False),
        ("Lace up and fly.", {"format": "sms"}, False),
    ],
)
def test_a_slogan_ends_with_its_first_full_sentence(babbler, text, options, ends):
    moves = guide(babbler, **options).pulls(None, text)
    assert any(babbler.vocabulary.ends_line(move.token) for move in moves) == ends


def test_a_wording_is_refused_the_word_that_would_distort_its_idea(babbler):
    worded = WordGuide(Limits(job(), (), "we spin the wheel and you enjoy the suspense"), babbler.vocabulary)
    assert worded.step(None, "We spin", 0) and not worded.step(None, "Spin", 0)
