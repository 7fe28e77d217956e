import pytest

from catchline.models.writer.corpus import Idea, corpus
from catchline.models.writer.shortlist import Shortlist
from tests.models.writer.conftest import job


def choose(asked, scored):
    shortlist = Shortlist(asked)
    for raw, log_odds in scored.items():
        if text := shortlist.admit(raw):
            shortlist.add(text, log_odds)
    return [draft.text for draft in shortlist.chosen()]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "Leave the ladder in the shed.",
        corpus()[3].lines[0].text,
        "Inkwell Row makes good coffee.",
        "Brewlock wakes you up.",
        "A brewlark wakes you up.",
        "Cold coffee with no monthly bill.",
        "Cold brew coffee.",
        "Product: iced drinks",
        "Now 20% off every cup.",
        "Wake up with a cup of",
        "Cold coffee<|im_end|>",
        "Just do it.",
        "Every cup is a story waiting to be told.",
        "Cold coffee, ethically sourced.",
        "Un café frío para las mañanas de verano.",
    ],
)
def test_a_line_that_may_never_be_shown_is_refused(line):
    assert Shortlist(job("Brewlark, cold brew coffee")).admit(line) is None


@pytest.mark.parametrize(
    ("raw", "options", "shown"),
    [
        ('"Brewlark wakes you gently."', {}, "Brewlark wakes you gently."),
        ("mornings,  on ice.", {}, "Mornings, on ice."),
        ("Mornings, on ice.", {"max_chars": 16}, "Mornings, on ice"),
        ("Mornings on ice!", {"format": "google"}, "Mornings on ice"),
    ],
)
def test_a_line_is_tidied_but_never_chopped(raw, options, shown):
    assert Shortlist(job("Brewlark, cold brew coffee", **options)).admit(raw) == shown


def test_no_two_lines_open_alike_even_if_the_card_falls_short():
    scored = {"Wake up on wheels.": 3, "Wake up already moving.": 2, "Beat the bus to work.": 1}
    assert choose(job(n=3), scored) == ["Wake up on wheels.", "Beat the bus to work."]


def test_a_fresh_idea_beats_a_slightly_better_repeat():
    scored = {"Beat the bus to work.": 2, "No bus can beat these.": 1.9, "Leave sparks on the pavement.": 1.7}
    assert choose(job(n=2), scored) == ["Beat the bus to work.", "Leave sparks on the pavement."]


def test_two_lines_do_not_share_their_best_phrase():
    scored = {
        "Lace up and let the street blur.": 2,
        "Light the fuse, then let the street blur past.": 2,
        "Beat the bus.": 0,
    }
    assert choose(job(n=2), scored) == ["Lace up and let the street blur.", "Beat the bus."]


@pytest.mark.parametrize(
    ("best", "rewording"),
    [("From pavement to runway.", "Turn a pavement into your own runway."), ("Lace, light, go.", "Lace, lean, go.")],
)
def test_a_fresh_idea_beats_a_much_better_rewording(best, rewording):
    assert choose(job(n=2), {best: 2, rewording: 1.9, "Beat the bus.": 0.5}) == [best, "Beat the bus."]


def test_an_ad_prefers_a_line_that_names_its_offer():
    scored = {"Beat the bus": 1, "Skates at 20% off": 0.5}
    assert choose(job("Acme, rocket skates, 20% off", format="banner", n=1), scored) == ["Skates at 20% off"]


def test_a_required_standard_may_be_called_certified():
    line = "Valves that hold, ISO 9001 certified."
    assert Shortlist(job("Valvemoor, valves", include=["ISO 9001"])).admit(line) == line


def test_an_exact_shape_comes_before_a_better_line():
    scored = {"Leave sparks on the pavement.": 5, "Beat the bus.": -3}
    assert choose(job(shape="VERB DET NOUN"), scored)[0] == "Beat the bus."


def test_lines_already_shown_do_not_come_back():
    asked = job().model_copy(update={"seen": ("Beat the bus to work.",)})
    assert choose(asked, {"Beat the bus to work!": 1, "Leave sparks behind.": 0}) == ["Leave sparks behind."]


@pytest.mark.parametrize(
    "listed",
    ["Light, dry, tents for the hills.", "A dry night in the hills. Light.", "Dry tents for walkers, and light!"],
)
def test_a_line_that_uses_its_words_beats_one_that_lists_them(listed):
    used = "Stay dry in a tent that is light to carry."
    assert choose(job("Tentwen, tents", include=["light", "dry"], n=1), {listed: 0.5, used: 0}) == [used]


FAST = (
    "Fast feet beat the bus.",
    "Get to work fast.",
    "How fast is your pavement?",
    "Sparks fly when you skate this fast.",
    "A fast wheel eats the lunch.",
    "Roll home fast tonight.",
)


@pytest.mark.parametrize(
    ("options", "log_odds", "kept"),
    [
        ({"include": ["fast"]}, [3, 3, 3, 3, 2, 2], [0, 1, 2, 3, 4, 5]),
        ({"include": ["fast"]}, [3, 3, 3, 3, 0, 2], [0, 1, 2, 3, 5]),
        ({"include": ["fast"]}, [0, -3, 0, 0, -2, -1], [0, 2, 3, 5]),
        ({"include": ["fast"], "n": 1}, [0, -1, -1, -1, -1, -1], [0]),
        ({"include": ["fast"], "format": "x"}, [0] * 6, [0, 1, 2, 3, 4, 5]),
        ({}, [0] * 6, [0, 1, 2, 3, 4, 5]),
    ],
)
def test_lines_that_a_required_word_has_spoilt_go_but_two_thirds_stay(options, log_odds, kept):
    shortlist = Shortlist(job(**{"n": 6, **options}))
    for text, odds in zip(FAST, log_odds, strict=True):
        shortlist.add(text, odds)
    assert {draft.text for draft in shortlist.sound()} == {FAST[index] for index in kept}


def test_a_search_ad_never_settles_for_fewer_lines():
    assert Shortlist(job(format="google")).enough == 15
    assert Shortlist(job(n=6, include=["fast"])).enough == 4


def test_ideas_leave_room_for_the_facts_of_a_brief():
    shortlist = Shortlist(job("Acme, rocket skates, they fold flat", n=3))
    for text in ("Overtake the bus.", "Hills feel flat.", "Sidewalks become runways."):
        shortlist.add(text, 3, idea=Idea(text.lower(), 0.9, 3))
    shortlist.add("Folds into your bag.", 0)
    assert [draft.stock for draft in shortlist.chosen()] == [True, True, False]


def test_a_wording_is_preferred_to_a_free_line_without_being_called_likelier():
    shortlist = Shortlist(job())
    shortlist.add("Folds into your bag.", 0.5)
    shortlist.add("Overtake the bus.", 0, idea=Idea("you overtake the bus", 0.9, 3))
    assert (shortlist.chosen()[0].text, shortlist.chosen()[0].quality) == ("Overtake the bus.", 0.5)


def test_an_idea_is_never_shown_as_it_stands_nor_twice_on_a_card():
    shortlist, idea = Shortlist(job()), Idea("you overtake the bus on your own feet", 0.9, 3)
    assert shortlist.admit("You overtake the bus, on your own feet!", idea) is None
    shortlist.add("Overtake the bus on your own feet.", 2, idea=idea)
    shortlist.add("Why sit in traffic?", 1, idea=idea)
    shortlist.add("Hills feel flat now.", 0)
    assert [(draft.text[:5], draft.stock) for draft in shortlist.chosen()] == [("Overt", True), ("Hills", False)]
