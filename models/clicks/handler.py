"""Answers `ScoreJob` in the worker."""

from catchline.engine.scoring import ScoreJob, Scores
from catchline.models.clicks.features import LAYERS
from catchline.models.clicks.weights import Weights
from catchline.models.host import Host
from catchline.models.text_encoder import Encoder


class ClickScorer:
    def __init__(self, host: Host) -> None:
        self._encoder = Encoder(host, LAYERS)
        self._weights = Weights.load()

    def __call__(self, job: ScoreJob) -> Scores:
        if not job.lines:
            return Scores(scores=())
        # One line a pass: a batch's size changes the last bits of its arithmetic.
        states = self._encoder(job.lines, batch_size=1)
        return Scores(scores=tuple(round(score, 6) for score in self._weights.score(job.lines, states)))
