"""The worker's entry to writing: picks the writer that the settings ask for."""

import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from catchline.engine.jobs import DEFAULT_MODEL
from catchline.engine.text.language import language_name
from catchline.engine.writing import Brief, Draft, Drafts, WriteJob
from catchline.models.host import Host
from catchline.models.trained.record import Record, is_trained
from catchline.models.writer.corpus import ASSETS
from catchline.models.writer.remote import RemoteWriter

if TYPE_CHECKING:
    from catchline.models.writer.local import LocalWriter

ADAPTER = ASSETS / "adapter.safetensors"
CRITIC = ASSETS / "critic.safetensors"
STOCK_NOTE = "This card draws on stock ideas for your trade, so another firm may get similar lines."
_TAUGHT_LANGUAGES = ("en", "es", "de", "fr")


class LineWriter(Protocol):
    def write(self, jobs: Sequence[WriteJob]) -> list[tuple[Draft, ...]]: ...


def open_local(host: Host, *, tuned: bool = True) -> "LocalWriter":
    """The host's model. The default one gets its adapter, critics and notebook, unless it is wanted untuned."""
    name = host.settings.model
    with host.loading(name):
        from transformers.utils import logging

        from catchline.models.writer.conversion import load
        from catchline.models.writer.critic import Critics
        from catchline.models.writer.local import LocalWriter
        from catchline.models.writer.notebook import Notebook

        logging.set_verbosity_error()
        if not sys.stderr.isatty():
            logging.disable_progress_bar()
        if tuned and name == DEFAULT_MODEL:
            model, critics = load(name, host, ADAPTER), Critics.load(CRITIC, host.device)
            return LocalWriter(model, host, critics, Notebook(host) if host.settings.ideas else None)
        return LocalWriter(load(name, host), host)


class Writer:
    def __init__(self, host: Host) -> None:
        self._writer: LineWriter
        self._default = host.settings.model == DEFAULT_MODEL and not host.settings.llm_url
        self._trained: Record | None = None
        self.batch_size = 1
        if host.settings.llm_url:
            self._writer = RemoteWriter(host)
        elif is_trained(host.settings.model):
            from catchline.models.trained.writer import TrainedWriter

            self._writer = trained = TrainedWriter(host)
            self._trained = trained.record
        else:
            self._writer = local = open_local(host)
            self.batch_size = local.pace.requests

    def warm(self) -> None:
        self(WriteJob(brief=Brief(product="tea"), n=1, seed=0))

    def __call__(self, job: WriteJob) -> Drafts:
        return self.batch([job])[0]

    def batch(self, jobs: Sequence[WriteJob]) -> list[Drafts]:
        started = time.perf_counter()
        jobs, notes = zip(*map(self._within_reach, jobs), strict=True)
        written = self._writer.write(jobs)
        seconds = time.perf_counter() - started
        return [
            Drafts(lines=lines, notes=note + (STOCK_NOTE,) * any(line.stock for line in lines), seconds=seconds)
            for lines, note in zip(written, notes, strict=True)
        ]

    def _within_reach(self, job: WriteJob) -> tuple[WriteJob, tuple[str, ...]]:
        """The job in a language that the model can write, and what to tell the user about that."""
        language, name, notes = job.brief.language, language_name(job.brief.language), []
        if self._trained:
            if language != self._trained.language:
                language = self._trained.language
                notes.append(f"This model was trained on {language_name(language)} lines, so it writes no other kind.")
            if job.brief.tone:
                notes.append("A trained writer has the tone of its training lines, so “tone” does not apply.")
        elif self._default and language not in _TAUGHT_LANGUAGES:
            language = "en"
            notes.append(f"This model cannot write {name}, so these lines are in English. A larger model can.")
        elif self._default and language != "en":
            notes.append(f"This model is weak in {name}, so check the grammar. A larger model does better.")
        if job.decoding and not self._trained:
            notes.append("“decoding” applies only to a writer made by `catchline train`, so it was left out.")
        return job.model_copy(update={"brief": job.brief.model_copy(update={"language": language})}), tuple(notes)
