from collections import Counter
from statistics import mean

from catchline.models.writer.search import Branch
from tests.models.writer.conftest import job, searched


def test_unpromising_branches_stop_early_and_promising_ones_finish(babbler):
    def promise(branches):
        return [float(branch.stem.angle == "benefit") for branch in branches]

    long_whole, long_culled = [], []
    for seed in range(8):  # One search leaves too few long lines to judge a share by.
        whole, culled = searched(babbler, job(seed=seed)), searched(babbler, job(seed=seed), promise=promise)
        assert culled.spent < 0.85 * whole.spent and len(culled.finished) >= culled.fewest - 2
        long_whole += [branch for branch in whole.finished if len(branch.tokens) > 5]
        long_culled += [branch for branch in culled.finished if len(branch.tokens) > 5]
    assert len(long_culled) > 20
    assert mean(promise(long_culled)) > mean(promise(long_whole)) + 0.1


def test_under_hard_rules_few_branches_share_an_opening(small):
    search, crowds = searched(small, job(include=["kitchen"])), Counter()
    for branch in search.finished:
        crowds[branch.tokens[:2], len(branch.tokens)] += 1
    assert len(search.finished) > 10 and max(crowds.values()) <= 2


def test_a_first_word_of_several_tokens_is_not_a_whole_opening(babbler):
    search = searched(babbler, job(include=["breathe"]))
    stem, texts = search.stems[0], ["Breathe in", "Breathe in", "Breathe in", "Breathe easy", "Breathe again"]
    families = [iter([Branch(stem, None, (), (1, 2, texts.index(text)), text)]) for text in texts]
    assert [branch.text for branch in search._survivors(stem.guide, families)] == texts[1:]


def test_culling_tells_openings_apart_by_words(babbler):
    search = searched(babbler, job(), fewest=0)
    texts = ["Breathe in now"] * 2 + [f"Breathe {word} now" for word in ("easy", "out", "again", "deep")]
    branches = [Branch(search.stems[0], None, (), (1, 2, 3, 4), text) for text in texts]
    search.finished, search.promise = [], lambda grown: [0.3, 0.2, 0, 0, 0, 0]
    assert [branch.text for branch in search._promising(branches)] == texts[1:]


def test_free_branches_leave_a_crowded_opening_for_their_next_choice(babbler):
    search = searched(babbler, job())
    options = [("Lace up", -0.1, 0), ("Lace zebra", -9, 4), ("Lace them", -2, 5), ("Lace tight", -3, 6)]

    def family(stem):
        return (Branch(stem, None, (), (1, i), text, (-1, p), strain) for i, (text, p, strain) in enumerate(options))

    first, second, third, fourth = search.stems[:4]
    kept = search._survivors(first.guide, [family(stem) for stem in (first, first, second, third, fourth, first)])
    assert [branch.text for branch in kept] == ["Lace up", "Lace them", "Lace up", "Lace up", "Lace them", "Lace tight"]
    assert not any(branch.strain for branch in kept)
