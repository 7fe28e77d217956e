import random

import pytest
import torch

from catchline.engine.errors import BadInput
from catchline.engine.text.phrases import contains, fold
from catchline.evaluation.cards import read_requests
from catchline.evaluation.reading import ASSETS
from catchline.models.writer import critic_training
from catchline.models.writer.corpus import GRADES, PRESENTABLE, ROUNDS, Graded, GradedBrief, corpus, graded, wordings
from catchline.models.writer.critic import Critics, features, pooled, taps
from catchline.models.writer.handler import ADAPTER, CRITIC
from catchline.models.writer.lessons import Lesson, contrast, encode, lesson, predict, read
from catchline.models.writer.local import LocalWriter
from catchline.models.writer.objective import Objective
from catchline.models.writer.prompts import PLAIN
from catchline.models.writer.search import decode
from catchline.models.writer.source import open_float
from catchline.models.writer.tuning import Plan, tune
from tests.models.writer.conftest import SMALL, host, job

CPU = torch.device("cpu")


def test_the_corpus_is_large_varied_and_holds_its_keywords():
    lines = [line for entry in corpus() for line in entry.lines]
    assert len(corpus()) >= 600 and len({line.text for line in lines}) == len(lines) >= 2500
    assert {entry.brief.language for entry in corpus()} == {"en", "es", "de", "fr"}
    assert all(contains(line.text, keyword) for line in lines for keyword in line.keywords)


def test_the_evaluation_briefs_are_kept_out_of_all_tuning():
    briefs = [one.brief for source in (corpus(), wordings(), *map(graded, (*ROUNDS, GRADES))) for one in source]
    taught = {fold(brief.brand) for brief in briefs if brief.brand}
    held_out = [job(request.text).brief.brand for request, _ in read_requests(ASSETS / "briefs.txt")]
    assert len(held_out) == 40 and not taught & {fold(brand) for brand in held_out if brand}


def test_a_wording_is_taught_under_its_idea(tiny):
    tokenizer, entry = open_float(str(tiny("llama")), CPU)[0].tokenizer, wordings()[0]
    stem, line = map(tokenizer.decode, lesson(entry, tokenizer, PLAIN, random.Random(0)).lines[0])
    assert (stem, line) == (f"Idea: {entry.lines[0].idea}\nline:", f" {entry.lines[0].text}\n")
    one = graded(ROUNDS[-1])[0]
    stems = {tokenizer.decode(stem) for stem, _ in contrast(one, tokenizer, PLAIN, random.Random(0)).lines}
    assert stems == {f"Idea: {one.lines[0].idea}\nline:"}


@torch.no_grad()
def test_only_lines_carry_loss(tiny):
    model, _ = open_float(str(tiny("llama")), CPU)
    _, targets = predict(model.tree(), [lesson(corpus()[0], model.tokenizer, PLAIN, random.Random(0))])
    assert model.tokenizer.decode(targets) == "".join(f" {line.text}\n" for line in corpus()[0].lines)


def test_tuning_lowers_the_loss_and_the_saved_adapter_serves(tiny, tmp_path):
    name, path = str(tiny("llama")), tmp_path / "adapter.safetensors"
    before, after = tune(name, corpus()[:120], [], path, CPU, Plan(learning_rate=0.02), lambda _: None)
    assert after < before - 0.3
    losses = []
    for adapter in (None, path):
        model, _ = open_float(name, CPU, adapter=adapter)
        with torch.no_grad():
            unseen = [lesson(entry, model.tokenizer, PLAIN, random.Random(0)) for entry in corpus()[200:205]]
            losses.append(torch.nn.functional.cross_entropy(*predict(model.tree(), unseen)))
    assert losses[1] < losses[0] - 0.3


def test_preferences_set_good_lines_above_poor_ones(tiny, tmp_path):
    name, path, preferences = str(tiny("llama")), tmp_path / "adapter.safetensors", graded(ROUNDS[0])[:4]
    tune(name, corpus()[-2:], [preferences * 15], path, CPU, Plan(preference_rate=0.02), lambda _: None)
    gaps = []
    for adapter in (None, path):
        model, _ = open_float(name, CPU, adapter=adapter)
        one = next(filter(None, (contrast(brief, model.tokenizer, PLAIN, random.Random(0)) for brief in preferences)))
        cut = sum(grade >= PRESENTABLE for grade in one.grades)
        with torch.no_grad():
            good, poor = (
                torch.nn.functional.cross_entropy(*predict(model.tree(), [Lesson(one.brief, lines)]))
                for lines in (one.lines[:cut], one.lines[cut:])
            )
        gaps.append(poor - good)
    assert gaps[1] > gaps[0] + 0.5


def test_a_run_goes_on_from_a_saved_adapter(tiny, tmp_path):
    name, first, second = str(tiny("llama")), tmp_path / "first", tmp_path / "second"
    _, after = tune(name, corpus()[:60], [], first, CPU, Plan(learning_rate=0.02), lambda _: None)
    resumed, _ = tune(name, corpus()[:60], [], second, CPU, Plan(), lambda _: None, start=first)
    assert resumed == pytest.approx(after, abs=0.02) and second.read_bytes() == first.read_bytes()


def test_a_start_that_is_no_adapter_for_the_model_is_refused(tiny, tmp_path):
    for start in (ADAPTER, CRITIC, GRADES):
        with pytest.raises(BadInput, match="is not an adapter for this model"):
            tune(str(tiny("llama")), corpus()[:4], [], tmp_path / "next", CPU, Plan(), lambda _: None, start=start)
    assert not (tmp_path / "next").exists()


def test_the_objective_teaches_its_head_the_grades(tiny):
    model, _ = open_float(str(tiny("llama")), CPU)
    one = next(filter(None, (contrast(brief, model.tokenizer, PLAIN, random.Random(0)) for brief in graded(GRADES))))
    objective = Objective(model)
    optimiser = torch.optim.Adam(objective.parameters(), 0.02)
    for _ in range(20):
        optimiser.zero_grad()
        objective([one]).backward()
        optimiser.step()
    tree = model.tree(taps(model.network))
    verdicts = pooled(tree, read(tree, [one]).nodes) @ objective.head
    assert critic_training.auc(verdicts, torch.tensor(one.grades) >= PRESENTABLE) > 0.9


def test_a_poor_line_is_not_taught_to_run_on(tiny):
    model, _ = open_float(str(tiny("llama")), CPU)
    one = Lesson([5, 6], [([7], [10, 11, 99]), ([8], [12, 13, 99])], grades=(2, 0))
    seen = []
    model.network.get_output_embeddings().register_forward_hook(lambda *call: seen.append(call[2].requires_grad_()))
    (slopes,) = torch.autograd.grad(Objective(model)([one]), seen)
    good_word, good_end, poor_word, poor_end = slopes[0, [1, 2, 4, 5], [11, 99, 13, 99]]
    assert poor_word > 0 > max(good_word, good_end, poor_end)


def test_the_critic_learns_a_planted_signal_and_gives_honest_odds():
    torch.manual_seed(0)
    rows = torch.randn(900, 60) * 5 + 2
    truth = rows[:, :20].sum(1) + 8 * torch.randn(900)
    grades = torch.bucketize(truth, truth.quantile(torch.tensor([0.3, 0.6, 0.9])))
    fitted = critic_training.fit(rows[:600], grades[:600], grades[:600] >= 2, torch.arange(600) // 10)
    odds, good = torch.tensor(fitted.critic.log_odds(rows[600:])), grades[600:] >= 2
    assert critic_training.auc(odds, good) > 0.85
    assert abs(odds.sigmoid().mean() - good.float().mean()) < 0.08


def test_free_lines_are_judged_on_merit_and_forced_ones_on_sense(tmp_path):
    torch.manual_seed(0)
    rows = torch.randn(600, 60)
    grades = (rows[:, 0] > -0.5) * (1 + (rows[:, 1] > 0.5))
    lines = [Graded(text="A line.", angle="dare", grade=grade) for grade in grades.tolist()]
    briefs = [GradedBrief(brief=job().brief, lines=lines[start : start + 10]) for start in range(0, 600, 10)]
    critic_training.fit_both(rows, briefs)[0].save(tmp_path / "critics")
    critics, plain_and_risky = Critics.load(tmp_path / "critics", CPU), torch.zeros(2, 60)
    plain_and_risky[0, 0] = plain_and_risky[1, 1] = 1
    plain, risky = critics.for_job(job()).log_odds(plain_and_risky)
    assert risky > plain
    plain, risky = critics.for_job(job(include=["fast"])).log_odds(plain_and_risky)
    assert plain > risky


@pytest.mark.weights
@torch.no_grad()
def test_the_critic_is_trained_on_what_it_sees_while_decoding():
    model, layers = open_float(SMALL, CPU, template=PLAIN)
    for layer in layers.values():
        layer.settle(torch.float32)
    asked, tree = job(), model.tree(taps(model.network))
    commission, growth = LocalWriter(model, host(SMALL, ASSETS)).commission(asked), tree.growth()
    commission.read(growth, tree.top)
    search = commission.next_wave(4)
    decode(tree, growth, [search], lambda: None)
    branch = next(b for b in search.finished if list(b.tokens) == encode(model.tokenizer, f" {b.text}"))
    one = GradedBrief(brief=asked.brief, lines=[Graded(text=branch.text, angle=branch.stem.angle, grade=0)])
    decoded = features(tree, [(branch.nodes[1:], branch.log_probs)])
    torch.testing.assert_close(critic_training.reread(model, one), decoded, atol=5e-3, rtol=5e-3)
