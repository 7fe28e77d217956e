import csv
import json
import random
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner

from catchline.engine.errors import BadInput
from catchline.engine.jobs import WorkerSettings
from catchline.engine.scoring import ScoreJob
from catchline.models import text_encoder
from catchline.models.clicks import data, measures
from catchline.models.clicks.commands import evaluate_clicks, train_clicks
from catchline.models.clicks.features import LAYERS
from catchline.models.clicks.handler import ClickScorer
from catchline.models.clicks.weights import Weights
from catchline.models.host import Host
from catchline.models.text_encoder import Encoder

UPWORTHY = Path(__file__).parents[4] / "shared" / "data" / "upworthy"
needs_upworthy = pytest.mark.skipif(not UPWORTHY.is_dir(), reason="the Upworthy tests are not beside this checkout")


def write_tests(folder, pairs, arms):
    headers = {"pairs.csv": "test_id,winner,loser", "arms.csv": "test_id,image_id,headline,impressions,clicks"}
    for (name, header), rows in zip(headers.items(), (pairs, arms), strict=True):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([header.split(","), *rows])
    return folder


@pytest.fixture
def planted(tmp_path):
    """Tests in which "secret" doubles the odds of a click against "report"."""
    rng, pairs, arms = random.Random(0), [], []
    for n in range(60):
        good, bad = f"the secret of thing {n}", f"the report of thing {n}"
        pairs.append((f"t{n}", good, bad))
        arms += [(f"t{n}", "i", good, 10_000, rng.randint(190, 210)), (f"t{n}", "i", bad, 10_000, rng.randint(95, 105))]
    return write_tests(tmp_path, pairs, arms)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return Host(WorkerSettings(cache_dir=tmp_path_factory.mktemp("cache"), device="cpu"))


def test_tests_linked_by_a_headline_share_a_fold(tmp_path):
    pairs = [(f"t{n}", f"Link {n}!", f"Other {n}") for n in range(20)]
    arms = [(f"t{n + 1}", "i", f"link {n}", 100, 1) for n in range(19)]
    assert len(set(data.load_tests(write_tests(tmp_path, pairs, arms)).fold.values())) == 1


def test_only_arms_with_one_picture_are_compared(tmp_path):
    arms = [("t", "cat", "A", 100, 1), ("t", "cat", "A", 100, 2), ("t", "cat", "B", 100, 5), ("t", "dog", "C", 100, 9)]
    (trial,) = data.load_tests(write_tests(tmp_path, [], arms)).trials
    assert trial.arms == (("A", 200, 3), ("B", 100, 5))


def test_a_tie_is_half_right(planted):
    tests = data.load_tests(planted)
    flat = dict.fromkeys(tests.headlines(), 0.0)
    assert measures.significant_accuracy(tests, flat).value == measures.random_accuracy(tests, flat).value == 0.5


def test_bad_training_input_is_explained(tmp_path):
    with pytest.raises(BadInput, match=r"pairs\.csv"):
        data.load_tests(tmp_path)
    write_tests(tmp_path, [("t", "A", "B")], [])
    with pytest.raises(BadInput, match="too few"):
        CliRunner().invoke(train_clicks, [str(tmp_path), "-o", str(tmp_path / "w")], catch_exceptions=False)
    with pytest.raises(BadInput, match="does not hold a click model"):
        Weights.load(tmp_path / "pairs.csv")


@pytest.mark.weights
def test_training_recovers_a_planted_effect_at_its_true_size(planted):
    output = str(planted / "clicks.safetensors")
    CliRunner().invoke(train_clicks, [str(planted), "-o", output], catch_exceptions=False)
    result = CliRunner().invoke(evaluate_clicks, [str(planted), "--weights", output, "--json"], catch_exceptions=False)
    figures = json.loads(result.stdout)
    assert figures["significant pairs"]["value"] == figures["random pairs"]["value"] == 1
    assert figures["effect"]["slope"] == pytest.approx(1, abs=0.15)


@pytest.mark.weights
def test_a_score_depends_on_its_line_alone(host):
    scorer = ClickScorer(host)
    lines = ("It’s skate time", "Roll into the sun", "", "🔥 新しい朝", "word " * 5000)
    together = scorer(ScoreJob(lines=lines)).scores
    assert together == tuple(scorer(ScoreJob(lines=(line,))).scores[0] for line in lines)
    assert len(set(together)) == len(lines) and torch.tensor(together).isfinite().all()
    assert scorer(ScoreJob(lines=("IT'S  SKATE TIME",))).scores == together[:1]
    assert scorer(ScoreJob(lines=())).scores == ()


@needs_upworthy
def test_no_held_out_headline_is_trained_on():
    tests = data.load_tests(UPWORTHY)
    assert not set(tests.training().headlines()) & set(tests.held_out().headlines())
    assert len(data.held_out_pairs(UPWORTHY)) == 1388


@needs_upworthy
@pytest.mark.weights
def test_shipped_weights_order_held_out_pairs(host):
    sample = data.Tests(data.held_out_pairs(UPWORTHY)[::7], [], {})
    lines = sample.headlines()
    scores = dict(zip(lines, Weights.load().score(lines, Encoder(host, LAYERS)(lines)), strict=True))
    assert measures.significant_accuracy(sample, scores).value > 0.75


def test_loading_the_encoder_writes_nothing_to_the_terminal(host, capfd):
    from transformers.utils import logging

    Encoder(host, LAYERS)  # Downloads it, if need be.
    text_encoder._load.cache_clear()
    logging.enable_progress_bar()
    capfd.readouterr()
    Encoder(host, LAYERS)
    assert tuple(capfd.readouterr()) == ("", "")
