"""`catchline train clicks` and `catchline evaluate clicks`. torch is imported only when one runs."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click
from platformdirs import user_cache_path

from catchline.engine.errors import BadInput
from catchline.engine.jobs import WorkerSettings
from catchline.models.clicks.data import Tests, load_tests
from catchline.models.clicks.measures import effect, random_accuracy, significant_accuracy

if TYPE_CHECKING:
    import torch

_FOLDER = click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
_DEVICE = click.option("--device", default="auto", envvar="CATCHLINE_DEVICE", help="auto, cpu or cuda.")
_JSON = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.command("clicks")
@_FOLDER
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="File to write.")
@_DEVICE
@_JSON
def train_clicks(folder: Path, output: Path, device: str, as_json: bool) -> None:
    """Train the click model on the headline tests in FOLDER (pairs.csv and arms.csv), holding out a fifth."""
    if not output.parent.is_dir():
        raise BadInput(f"There is no folder {output.parent} to write to.")
    tests = load_tests(folder).training()
    _require_data(tests, folds=2)
    from catchline.models.clicks.training import train

    weights, settings, validated = train(tests, _encode(tests, device), _progress)
    weights.save(output)
    if as_json:
        click.echo(json.dumps({"output": str(output), **settings._asdict(), "cross_validated": validated._asdict()}))
    else:
        click.echo(f"Wrote {output}. Cross-validated accuracy: {validated.value:.3f} on {validated.pairs:,} pairs.")


@click.command("clicks")
@_FOLDER
@click.option("--weights", type=click.Path(path_type=Path), help="A trained file. Default: the shipped one.")
@_DEVICE
@_JSON
def evaluate_clicks(folder: Path, weights: Path | None, device: str, as_json: bool) -> None:
    """Measure the click model on the held-out fifth of the headline tests in FOLDER."""
    tests = load_tests(folder).held_out()
    _require_data(tests, folds=1)
    from catchline.models.clicks.weights import SHIPPED, Weights

    model, lines = Weights.load(weights or SHIPPED), tests.headlines()
    scores = dict(zip(lines, model.score(lines, _encode(tests, device)), strict=True))
    accuracies = {
        "significant pairs": significant_accuracy(tests, scores),
        "significant pairs, by length alone": significant_accuracy(tests, {line: len(line) for line in lines}),
        "random pairs": random_accuracy(tests, scores),
    }
    size = effect(tests, scores)
    if as_json:
        click.echo(json.dumps({name: each._asdict() for name, each in accuracies.items()} | {"effect": size._asdict()}))
        return
    for name, accuracy in accuracies.items():
        click.echo(f"Accuracy on {accuracy.pairs:,} {name}: {accuracy.value:.3f} ± {accuracy.margin:.3f}")
    click.echo(
        f"Against true log-odds (standard deviation {size.true_spread:.2f}): "
        f"slope {size.slope:.2f}, correlation {size.correlation:.2f}"
    )


def _require_data(tests: Tests, folds: int) -> None:
    if len(set(tests.fold.values())) < folds or not tests.pairs or not tests.trials:
        raise BadInput("There are too few headline tests to split; pairs.csv and arms.csv each need dozens.")


def _encode(tests: Tests, device: str) -> "torch.Tensor":
    from catchline.models.clicks.features import LAYERS
    from catchline.models.host import Host
    from catchline.models.text_encoder import Encoder

    encoder = Encoder(Host(WorkerSettings(cache_dir=user_cache_path("catchline"), device=device), _progress), LAYERS)
    lines = tests.headlines()
    _progress(f"Encoding {len(lines):,} headlines")
    return encoder(lines)


def _progress(message: str) -> None:
    click.echo(message, err=True)
