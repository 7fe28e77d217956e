import math
from collections import Counter

import pytest
import torch

from catchline.models.writer.sampling import BARRED, Ask, Move, draw

CHANCES = torch.tensor([0.5, 0.3, 0.15, 0.05])
FREE, WIDTHS = torch.zeros(4), torch.tensor([1, 2, 9, 0])


def drawn(asks):
    return [list(one) for one in draw(CHANCES.log()[None] + 3, asks, WIDTHS, torch.Generator().manual_seed(0))]


@pytest.mark.parametrize("temperature", [1.0, 0.5])
def test_first_choices_follow_the_tempered_chances(temperature):
    firsts = Counter(options[0].choice for options in drawn([Ask(0, temperature, FREE, 99, ())] * 4000))
    expected = (CHANCES.log() / temperature).softmax(0).tolist()
    assert [firsts[token] / 4000 for token in range(4)] == pytest.approx(expected, abs=0.025)


def test_each_branch_has_its_own_mask_room_and_pulls():
    pull = Move(2, 30.0)
    banned, cramped, pulled = drawn(
        [Ask(0, 1, torch.tensor([BARRED, 0, 0, 0]), 99, ()), Ask(0, 1, FREE, 1, ()), Ask(0, 1, FREE, 99, [pull])]
    )
    assert sorted(option.choice for option in banned) == [1, 2, 3]
    assert sorted(option.choice for option in cramped) == [0, 3]
    assert pulled[0].choice is pull and sorted(option.choice for option in pulled[1:]) == [0, 1, 3]
    assert pulled[0].log_prob == pytest.approx(math.log(0.15))
    assert [math.exp(options[0].log_left) for options in (banned, cramped)] == pytest.approx([0.5, 0.55])
