from collections import Counter
from itertools import islice
from math import log
from random import Random

import pytest

from catchline.engine.selection.breeding import FROM_GUESS, breed
from catchline.engine.selection.crossover import children, cross
from catchline.engine.selection.facts import Facts, Line
from catchline.engine.selection.genes import Gene, genes
from catchline.engine.selection.ranking import rank
from catchline.engine.text.phrases import contains
from catchline.engine.writing import Brief, Draft, Rules, WriteJob
from tests.engine.selection.campaigns import voted

VOTES = {
    "Get 20% off and fly to work today.": ("benefit", 7),
    "Why walk when you can launch?": ("question", 5),
    "Acme: cheap thrills, fast feet.": ("wordplay", 3),
    "Skate past Monday with Acme.": ("dare", 1),
    "Synergy for your mobility needs.": ("benefit", 0),
}
BEST, *_, WORST = VOTES
FACTS = voted(
    {text: votes for text, (_, votes) in VOTES.items()},
    lines=[Line(text, text, angle=angle) for text, (angle, _) in VOTES.items()],
)


def brood(facts=FACTS, *, seed=0, n=5, weights=None, given="Acme, rocket skates, 20% off", **rules):
    job = WriteJob(
        brief=Brief(brand="Acme", product="rocket skates"),
        rules=Rules(given=given, **rules),
        n=n,
        seed=seed,
        good=("A saved example.",),
        angle_weights=weights or {},
    )
    return breed(facts, rank(facts), job)


def recipes(**options):
    return [recipe for seed in range(10) for recipe in brood(seed=seed, **options).job.recipes]


def test_genes_have_categories_and_keep_their_spelling():
    assert genes("Shop now for fresh bread on Friday, 20% off", "dare") == {
        Gene("action", "shop"): "shop",
        Gene("urgency", "now"): "now",
        Gene("benefit", "fresh"): "fresh",
        Gene("topic", "bread"): "bread",
        Gene("topic", "friday"): "Friday",
        Gene("offer", "20% off"): "20% off",
        Gene("style", "dare"): "dare",
        Gene("position", "end"): "end",
    }
    assert Gene("position", "start") in genes("20% off fresh bread")
    assert "Straße" in genes("Deine ruhige Straße").values()


def test_the_differential_crossover():
    kept, optional = cross(c0=set("abxz"), c1=set("cyz"), good=set("acgw"), bad=set("xyzw"))
    # temp is a, b and z from c0, which loses x, and c from c1. Both good and bad have w, so it explains nothing.
    assert (kept, optional) == (set("ac"), set("bzg"))


def test_parents_are_drawn_in_proportion_to_fitness():
    drawn = islice(children([set(), set(), set()], [log(6), log(3), log(1)], Random(0)), 3000)
    counts = Counter(parent for child in drawn for parent in child.parents[:2])
    assert [counts[place] / 6000 for place in range(3)] == pytest.approx([0.6, 0.3, 0.1], abs=0.02)


def test_twice_as_many_recipes_as_lines_with_good_and_bad_examples():
    made = brood()
    assert len(made.job.recipes) == 10
    assert made.job.good[:2] == ("A saved example.", BEST)
    assert made.job.bad[0] == WORST
    assert made.notes == ()
    assert made == brood() != brood(seed=1)


def test_every_keyword_comes_from_a_named_parent():
    made = brood()
    for i, recipe in enumerate(made.job.recipes):
        parents = made.parents(Draft(text="", recipe=i))
        assert parents
        assert all(any(contains(parent, word) for parent in parents) for word in recipe.keywords)
    assert made.parents(Draft(text="")) == (BEST,)


def test_winning_genes_spread_and_some_recipes_leave_room_for_new_ones():
    made = recipes()
    used = Counter(word for recipe in made for word in recipe.keywords)
    assert used["fly"] > 10 > used["synergy"] + used["mobility"]
    assert {len(recipe.keywords) for recipe in made} >= {2, 3}
    assert max(len(recipe.keywords) for recipe in made) == 3


def test_the_spare_recipes_ask_for_one_winning_keyword_each():
    spare = [recipe.keywords for recipe in brood().job.recipes[5:]]
    assert len(set(spare)) == 5 and all(len(keywords) == 1 for keywords in spare)
    assert contains(BEST, spare[0][0]) and not any(contains(WORST, word) for (word,) in spare)


def test_recipes_never_ask_for_the_brand_a_banned_or_required_word_or_a_ruled_out_angle():
    made = recipes(include=("fly high",), avoid=("LAUNCH",), weights={"benefit": 0})
    assert not {word.lower() for recipe in made for word in recipe.keywords} & {"acme", "fly", "launch"}
    assert max(len(recipe.keywords) for recipe in made) == 2
    assert "benefit" not in {recipe.angle for recipe in made}


def test_an_offer_is_inherited_only_when_this_brief_makes_it():
    assert any("20% off" in recipe.keywords and recipe.offer_position for recipe in recipes())
    assert not any("20% off" in recipe.keywords or recipe.offer_position for recipe in recipes(given="rocket skates"))


def test_keywords_leave_room_under_a_tight_limit():
    assert max(len(" ".join(recipe.keywords)) for recipe in recipes(max_chars=15)) <= 10


def test_without_votes_it_breeds_from_the_guess_and_says_so():
    made = brood(Facts([Line(text, text, guess=i / 5) for i, text in enumerate(VOTES)], {1: list(VOTES)}))
    assert (made.notes, made.best) == ((FROM_GUESS,), (WORST,))


def test_a_campaign_can_start_from_a_large_import():
    lines = [
        Line(
            str(i),
            f"{'Comet' if i % 2 else 'Gravel'} item{chr(97 + i % 26)}",
            "slogan",
            None,
            None,
            5000,
            50 + 50 * (i % 2),
        )
        for i in range(3000)
    ]
    used = Counter(word for recipe in brood(Facts(lines, {})).job.recipes for word in recipe.keywords)
    assert used["comet"] >= 5
    assert not used["gravel"]


@pytest.mark.parametrize("texts", [["Rocket"], ["It is.", "🚀"], ["Acme", "Acme!"], ["速く走る", "空を飛ぶ"]])
def test_tiny_or_wordless_populations_still_breed(texts):
    made = brood(voted(dict.fromkeys(texts, 1)))
    assert len(made.job.recipes) == len(made.lineage) == 10
    assert all(made.lineage)
    assert made.job.bad == ()


def test_a_role_without_lines_is_written_afresh():
    assert brood(role="headline").job.recipes == ()
