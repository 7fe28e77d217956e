"""`catchline train`: a team's own writers, and the weights that ship with the package."""

import json
from pathlib import Path

import click

from catchline.cli import common_options
from catchline.commands.caption_training import train_captions
from catchline.commands.common import Session, command, model_option
from catchline.commands.writer_training import shapes, slogans
from catchline.engine.errors import BadInput
from catchline.evaluation.captions import embed_bank
from catchline.evaluation.cards import host_for
from catchline.evaluation.reading import FILE, read_values
from catchline.models.clicks.commands import train_clicks

_OUTPUT = click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="File to write."
)


@command()
@_OUTPUT
@model_option
@click.option("--epochs", type=click.IntRange(1), default=1, show_default=True)
@click.option("--limit", type=click.IntRange(2), metavar="ROWS", help="Only the first so many briefs.")
@click.option("--start", type=FILE, help="Go on from this adapter, instead of first imitating the corpus.")
@click.argument("grades", type=FILE, nargs=-1)
def adapter(
    session: Session,
    output: Path,
    model: str | None,
    epochs: int,
    limit: int | None,
    start: Path | None,
    grades: tuple[Path, ...],
) -> None:
    """Tune the writer's LoRA adapter on the shipped corpus, then on each file of GRADES (default: the shipped ones)."""
    from catchline.models.writer.corpus import ROUNDS, GradedBrief, corpus, wordings
    from catchline.models.writer.tuning import Plan, tune

    rounds = []
    for path in grades or ROUNDS:
        briefs = read_values(path, GradedBrief, "a file of grades, with one JSON object for each brief")[:limit]
        if not any(one.good and one.poor for one in briefs):
            raise BadInput(f"No brief in {path.name} has both a good line and a poor one, so it can teach nothing.")
        rounds.append(briefs)
    host, entries = host_for(session, model), (*corpus()[:limit], *wordings()[:limit])
    name = host.settings.model
    with host.loading(name):
        before, after = tune(name, entries, rounds, output, host.device, Plan(epochs), session.note, start)
    session.show({"loss_before": before, "loss_after": after}, f"Held-out loss went from {before:.2f} to {after:.2f}.")


@command()
@_OUTPUT
def critic(session: Session, output: Path) -> None:
    """Fit the critic to the shipped grades of the default writer's lines."""
    from catchline.engine.jobs import DEFAULT_MODEL
    from catchline.models.writer.corpus import GRADES, graded
    from catchline.models.writer.critic_training import train
    from catchline.models.writer.handler import open_local

    critics, aucs = train(open_local(host_for(session, DEFAULT_MODEL)).model, graded(GRADES), session.note)
    critics.save(output)
    session.show(
        aucs, f"On briefs kept out, the AUC is {aucs['merit_auc']:.3f} for merit and {aucs['sense_auc']:.3f} for sense."
    )


@command()
@_OUTPUT
def lookup(session: Session, output: Path) -> None:
    """Fit the weights that say whether a page of stock ideas suits a product, to the shipped labels."""
    from catchline.models.writer.notebook import Notebook
    from catchline.models.writer.page_fit_training import matches, train

    weights, shares = train(Notebook(host_for(session, None)), matches())
    output.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")
    session.show(
        shares,
        f"Of products kept out, {shares['found']:.0%} find a page, and {shares['wrong']:.0%} one for another business.",
    )


train = common_options(
    click.Group(
        "train",
        [slogans, shapes, train_captions, adapter, critic, lookup, train_clicks, embed_bank],
        help="Train a model.",
    )
)
