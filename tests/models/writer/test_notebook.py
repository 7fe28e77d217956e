"""Which ideas a brief is offered, and which of those a request takes."""

import random

import pytest

from catchline.engine.text.screening import objection
from catchline.engine.writing import Recipe, Rules
from catchline.models.writer.corpus import Idea
from catchline.models.writer.inspiration import angle_of, copies, distorts, pick, room, takes_ideas, wording_odds
from catchline.models.writer.notebook import Notebook
from catchline.models.writer.page_fit import clues, other_animal
from catchline.models.writer.page_fit_training import matches, train
from catchline.models.writer.pages import Page, pages
from catchline.settings import Settings
from tests.models.writer.conftest import SMALL, host, job

THOUGHTS = (
    "you overtake the bus on your own feet",
    "the steepest hill feels flat",
    "your commute becomes the fun part",
    "parking takes one hook by the door",
    "even the dog has trouble keeping up",
    "traffic jams happen to other people",
    "the wind does your hair",
    "you arrive before the coffee cools",
    "sidewalks turn into runways",
    "late mornings still end on time",
)
IDEAS = [Idea(text, 0.9, 3) for text in THOUGHTS]


def picked(asked, ideas=IDEAS, seed=0):
    return [idea.text for idea in pick(asked, ideas, random.Random(seed))]


@pytest.fixture(scope="module")
def notebook():
    return Notebook(host(SMALL, Settings().cache))


def trades(notebook, text):
    offered = {idea.text for idea in notebook.ideas(job(text).brief)}
    return {name for page in pages() if offered >= set(page.ideas) for name in page.names}


def test_every_page_has_names_and_marked_ideas():
    assert len({page.title for page in pages()}) == len(pages()) > 7000
    for page in pages():
        assert all(page.names) and len(page.ideas) >= 5 and all(2 <= m <= 4 for m in page.ideas.values()), page.names


def test_no_idea_makes_a_claim_or_would_be_screened_out():
    for page in pages()[::10]:
        rules = Rules(given=" | ".join(page.names))
        assert [text for text in page.ideas if objection(f"{text[0].upper()}{text[1:]}.", rules)] == []


@pytest.mark.weights
@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("Tarnwick, Gutter Cleaning", "gutter clearing", "window cleaning"),
        ("Brimley, silver earrings", "earrings", "necklaces"),
        ("Purrly, cat food", "cat food", "dog food"),
        ("Oakum, coffee tables", "coffee tables", "coffee shop"),
        ("Keyly, piano lessons", "piano lessons", "guitar lessons"),
        ("Dunmore, plumbing and heating", "plumber", "roofer"),
        ("Drumlin, rock and roll drum lessons", "drum lessons", "rock collecting"),
        ("Crumbo, vegan bakery", "vegan bakery", "bakery"),
        ("Crumbo, bakery, free delivery for free range friends", "bakery", "vegan bakery"),
        ("Stumpwell, tree surgery", "tree surgeons", "vet"),
        ("Sumsy, online maths tutoring, GCSE and A level students", "maths tutor", "piano lessons"),
        ("little otters, baby swimming lessons", "baby swim lessons", "otter conservation"),
        ("Retread, secondhand bikes", "used bikes", "bike shop"),
        ("Hopless, non-alcoholic beer", "alcohol-free beer", "craft beer"),
    ],
)
def test_a_brief_gets_its_own_trade_and_not_a_neighbour(notebook, text, right, wrong):
    assert right in (found := trades(notebook, text)) and wrong not in found


@pytest.mark.weights
@pytest.mark.parametrize(
    "text",
    [
        "Zoomph, jetpacks for snails",
        "Zoomph for dentists",
        "bottled moonlight, free delivery",
        "Crumbo, bakery, all gluten free",
        "Acme, ???",
    ],
)
def test_a_brief_that_no_page_suits_gets_no_ideas(notebook, text):
    assert notebook.ideas(job(text).brief) == []


@pytest.mark.parametrize("options", [{}, {"avoid": ["cheap"]}, {"max_chars": 60}, {"tone": "dry"}])
def test_a_free_slogan_takes_ideas(options):
    assert takes_ideas(job(**options))


@pytest.mark.parametrize(
    "asked",
    [
        job(include=["fast"]),
        job(max_chars=25),
        job(shape="VERB DET NOUN"),
        job(rhyme="skate"),
        job(format="sms"),
        job("Acme, patines con cohetes para la ciudad"),
        job().model_copy(update={"recipes": (Recipe(keywords=("hill",)),)}),
        job().model_copy(update={"angle_weights": {"benefit": 0.0}}),
    ],
)
def test_a_request_that_dictates_its_lines_takes_none(asked):
    assert not takes_ideas(asked)


def test_the_more_the_user_says_the_more_of_the_card_is_left_for_it():
    bare, factual, voiced = job(), job("Acme, rocket skates, they fold flat"), job(tone="solemn")
    assert [room(asked) for asked in (bare, factual, voiced)] == [6, 4, 3]
    assert [len(picked(asked)) for asked in (bare, factual, voiced)] == [9, 6, 5]


def test_a_doubtful_page_gets_half_the_card_at_most():
    assert len(picked(job(), [idea._replace(fit=0.55) for idea in IDEAS])) == 3


def test_ideas_already_shown_or_with_a_banned_word_are_passed_over():
    asked = job(avoid=["dog"], n=10).model_copy(update={"seen": ("Overtake the bus on your own feet.",)})
    assert set(THOUGHTS) - set(picked(asked)) == {THOUGHTS[0], THOUGHTS[4]}


def test_an_idea_with_another_form_of_a_banned_word_is_passed_over():
    assert set(THOUGHTS) - set(picked(job(avoid=["sidewalk", "!"], n=10))) == {"sidewalks turn into runways"}


def test_the_same_thought_on_two_pages_is_taken_once():
    assert len(picked(job(), [IDEAS[1], Idea("every steep hill feels flat", 0.8, 3)])) == 1


def test_seeds_vary_the_ideas_but_keep_the_best():
    ideas = [*IDEAS[1:], IDEAS[0]._replace(mark=4), Idea("wheels make good company", 0.6, 2)]
    draws = {frozenset(picked(job(), ideas, seed)) for seed in range(8)}
    assert len(draws) > 1 and all(THOUGHTS[0] in draw and "wheels make good company" not in draw for draw in draws)


@pytest.mark.parametrize(
    ("text", "angle"),
    [
        ("Why wait for the bus?", "question"),
        ("Down the pipe, not down the wall.", "contrast"),
        ("We bake. You light the candles.", "contrast"),
        ("Leave the ladder in the shed.", "dare"),
        ("A bear that hears every secret.", "image"),
        ("Your hands stay dry.", "benefit"),
    ],
)
def test_a_wording_is_given_the_angle_that_its_form_shows(text, angle):
    assert angle_of(text) == angle


@pytest.mark.parametrize(
    ("idea", "text", "distorted"),
    [
        ("we spin the wheel and you enjoy the suspense", "Spin the wheel.", True),
        ("we spin the wheel and you enjoy the suspense", "We spin the wheel. Enjoy the suspense.", False),
        ("the comic sounds sure and we check", "The comic sounds sure. Check it.", True),
        ("these holes are there to hold more butter", "They're there to hold more butter.", True),
        ("these holes are there to hold more butter", "Items that hold more butter.", False),
        ("we keep the keys and you keep the view", "Keep the view.", False),
        ("you get on with your day instead of hovering", "Get on with your day, not hovering.", True),
        ("you leave instructions instead of guesses", "Leave instructions, not guesses.", False),
    ],
)
def test_a_wording_may_not_hand_our_work_to_the_customer_or_break_a_contrast(idea, text, distorted):
    assert distorts(idea, text) == distorted


@pytest.mark.parametrize(
    ("idea", "text", "copied"),
    [
        ("you can skip the queue", "You", True),
        ("you can skip the queue", "Your", False),
        ("you can skip the queue", "Skip the queue.", False),
        ("we bake and you light the candles", "We bake", False),
        ("we bake and you light the candles", "We bake. You", False),
        ("we bake and you light the candles", "We bake, and", True),
        ("we mix and bake and you eat", "We mix and bake", False),
    ],
)
def test_a_wording_must_depart_from_its_idea_while_it_can(idea, text, copied):
    assert copies(idea, text) == copied


@pytest.mark.parametrize(
    ("product", "idea", "other"),
    [
        ("Dog walking app", "the cat stays home", True),
        ("boarding for pet chickens", "we'll take the bunnies", True),
        ("dog walking app", "your puppy gets a lunch break", False),
        ("dog beds", "the dog gets a bed and the cat takes it", False),
        ("pet sitting", "the cat stays home", False),
    ],
)
def test_an_idea_about_another_animal_is_left_out(product, idea, other):
    assert other_animal(product, idea) == other


def test_a_rare_word_that_a_page_lacks_counts_for_more_than_a_common_one():
    page = Page(("dog boarding",), {"your dog gets a vacation too": 3})
    whole, common, rare = (clues(f"{word} dog boarding", page, 0.8, 0.9) for word in ("vacation", "good", "iguana"))
    assert 1 == whole["mentioned"] > common["mentioned"] > rare["mentioned"] and whole["named"] < 1
    assert whole["kind_of"] and not clues("dog boarding software", page, 0.8, 0.9)["kind_of"]


@pytest.mark.weights
def test_the_lookup_is_fitted_from_the_shipped_labels(notebook):
    assert {title for match in matches() for title in match.pages} <= {page.title for page in pages()}
    weights, shares = train(notebook, matches()[::10])
    assert weights["lag"] < 0 < weights["named"] and shares["found"] > 0.65 and shares["wrong"] < 0.06


def test_a_wording_is_doubted_when_its_page_may_be_wrong_its_idea_is_weak_or_it_strays():
    sure = wording_odds(IDEAS[0], 1, -0.2)
    assert wording_odds(IDEAS[0]._replace(fit=0.6), 1, -0.2) < sure < wording_odds(IDEAS[0]._replace(mark=4), 1, -0.2)
    assert wording_odds(IDEAS[0], 1, -0.8) < sure
