"""Engines doing the same decoding: 16 samples of 16 tokens, after a prompt whose opening is the same every time."""

import math
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

from catchline.engine.jobs import DEFAULT_MODEL, WorkerSettings
from catchline.evaluation.speed.memory import peak_gb
from catchline.models.host import Host
from catchline.models.writer.corpus import corpus
from catchline.models.writer.handler import ADAPTER, open_local
from catchline.models.writer.lessons import divergence, encode, sample
from catchline.models.writer.manners import FREE
from catchline.models.writer.prompts import PLAIN, describe, template_for
from catchline.models.writer.sampling import TOP_K, Move
from catchline.models.writer.search import Search, Stem, decode
from catchline.models.writer.source import open_float
from catchline.models.writer.tree import Tree
from catchline.models.writer.vocabulary import Vocabulary

PROMPT_TOKENS, SAMPLES, NEW_TOKENS = 130, 16, 16
Tokens = list[int]


class Rival(ABC):
    """Lives in a process of its own, so that its memory and start-up are its alone."""

    batch = 1
    """The most requests that it takes at once."""
    adapter: Path | None = None

    def __init__(self, settings: WorkerSettings) -> None:
        self.host, self.name = Host(settings), settings.model
        self.on_gpu = self.host.device.type == "cuda"
        self.tokenizer = AutoTokenizer.from_pretrained(self.name)
        self.template = PLAIN if self.name == DEFAULT_MODEL else template_for(self.tokenizer)
        self.opening = encode(self.tokenizer, self.template.prefix, markup=True)

    def prepare(self) -> None:  # noqa: B027
        """Convert the model, if this engine needs that done once."""

    @abstractmethod
    def load(self) -> None: ...

    @abstractmethod
    def _decode(self, briefs: Sequence[Tokens]) -> int:
        """Returns how many tokens it wrote."""

    def _logits(self, text: Tokens) -> Tensor | None:
        """What it predicts for each token of a text that follows the opening, but the first."""
        return None

    def decode(self, first: int, waiting: int) -> tuple[int, int]:
        """Serves as many of the waiting requests as it takes at once. Returns their number, and their tokens'."""
        size, briefs = max(16, PROMPT_TOKENS - len(self.opening)), []
        for entry in corpus()[first : first + min(waiting, self.batch)]:
            briefs.append(encode(self.tokenizer, describe(entry.brief, "slogan") * 9 + "benefit:")[-size:])
        return len(briefs), self._decode(briefs)

    def memory(self) -> float:
        return peak_gb()

    @torch.no_grad()
    def kl(self) -> float | None:
        """On corpus text that neither calibrated nor checked our conversion."""
        lessons = sample(self.tokenizer, self.template, tokens=250, seed=3)
        text = [token for one in lessons for token in (*one.brief, *one.lines[0][0], *one.lines[0][1])]
        if (logits := self._logits(text)) is None:
            return None
        exact, _ = open_float(self.name, torch.device("cpu"), adapter=self.adapter, template=self.template)
        return divergence(_read(exact.tree(), text), logits.float().cpu())


def _read(tree: Tree, text: Tokens) -> Tensor:
    growth = tree.growth()
    for node in list(accumulate(text, lambda node, token: growth.add(node, [token]), initial=tree.top))[1:-1]:
        growth.want(node)
    return tree.grow(growth)


class _Unruled:
    """A guide with no rules, so that every line spends its whole budget."""

    start: Hashable = None
    kin, patience, manner = 0, math.inf, FREE

    def __init__(self, bias: Tensor) -> None:
        self._bias = bias

    def bias(self, state: Hashable) -> Tensor:
        return self._bias

    def room(self, text: str) -> int:
        return 10_000

    def owed(self, text: str) -> int:
        return 0

    def pulls(self, state: Hashable, text: str) -> Sequence[Move]:
        return ()

    def step(self, state: Hashable, text: str, token: int) -> Move:
        return Move(token, 0)

    def may_end(self, state: Hashable, text: str) -> bool:
        return False


class _Endless(Vocabulary):
    def ends_line(self, token: int) -> bool:
        return False


class Catchline(Rival):
    def prepare(self) -> None:
        self.load()

    def load(self) -> None:
        self._writer = open_local(self.host)
        self._vocabulary = _Endless(self._writer.model)
        self.batch, self.adapter = self._writer.pace.requests, ADAPTER if self.name == DEFAULT_MODEL else None

    def _decode(self, briefs: Sequence[Tokens]) -> int:
        tree, generator = self._writer.tree(), torch.Generator(self.host.device).manual_seed(0)
        bias = torch.zeros(self._vocabulary.size, device=self.host.device)
        # A guide for each sample, since branches under one guide are dropped when they fall behind.
        stems = [[Stem(brief, _Unruled(bias), 1, "benefit") for _ in range(SAMPLES)] for brief in briefs]
        searches = [Search(some, tree.top, self._vocabulary, generator, NEW_TOKENS) for some in stems]
        written: list[int] = []
        decode(tree, tree.growth(), searches, lambda: written.extend(len(search.live) for search in searches))
        return sum(written)

    def _logits(self, text: Tokens) -> Tensor:
        return _read(self._writer.tree(), text)


class Stock(Rival):
    """The fixed baseline: float32 `generate`. It alone may stop early, once every sample has ended its line."""

    def load(self) -> None:
        self._model = AutoModelForCausalLM.from_pretrained(self.name, dtype=torch.float32).to(self.host.device)
        self._model.generate(torch.tensor([self.opening[:4]], device=self.host.device), max_new_tokens=1)

    def _decode(self, briefs: Sequence[Tokens]) -> int:
        torch.manual_seed(0)
        prompt = torch.tensor([(self.opening + briefs[0])[-PROMPT_TOKENS:]], device=self.host.device)
        stops = [self.tokenizer.eos_token_id, encode(self.tokenizer, "\n")[-1]]
        written = self._model.generate(
            prompt, attention_mask=torch.ones_like(prompt), do_sample=True, eos_token_id=stops, pad_token_id=stops[0],
            max_new_tokens=NEW_TOKENS, num_return_sequences=SAMPLES,
        )  # fmt: skip
        return int(written[:, prompt.shape[1] :].cpu().numel())


class CTranslate2(Rival):
    @property
    def _folder(self) -> Path:
        return self.host.settings.cache_dir / "benchmark" / f"ctranslate2-{'-'.join(Path(self.name).parts[-2:])}"

    def prepare(self) -> None:
        from ctranslate2.converters import TransformersConverter

        if not self._folder.exists():
            self._folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder.parent) as draft:
                TransformersConverter(self.name).convert(f"{draft}/model", quantization="int8")
                Path(draft, "model").rename(self._folder)

    def load(self) -> None:
        import ctranslate2

        self.batch = 8 if self.on_gpu else 2  # Each sample holds its own copy of the prompt's cache.
        self._generator = ctranslate2.Generator(
            str(self._folder), self.host.device.type, compute_type="int8", intra_threads=torch.get_num_threads()
        )

    def _decode(self, briefs: Sequence[Tokens]) -> int:
        opening, *prompts = map(self.tokenizer.convert_ids_to_tokens, (self.opening, *briefs))
        results = self._generator.generate_batch(
            prompts, static_prompt=opening, include_prompt_in_result=False, num_hypotheses=SAMPLES,
            min_length=NEW_TOKENS, max_length=NEW_TOKENS, sampling_topk=TOP_K, sampling_temperature=0.7,
        )  # fmt: skip
        return sum(len(tokens) for result in results for tokens in result.sequences_ids)

    def _logits(self, text: Tokens) -> Tensor:
        logits = self._generator.forward_batch([self.opening + text])
        return torch.as_tensor(logits if self.on_gpu else np.array(logits))[0, len(self.opening) : -1]


class Vllm(Rival):
    batch = 32

    def load(self) -> None:
        from vllm import LLM

        self._llm = LLM(self.name, dtype="bfloat16", enable_prefix_caching=True, gpu_memory_utilization=0.3)

    def _decode(self, briefs: Sequence[Tokens]) -> int:
        from vllm import SamplingParams

        sampling = SamplingParams(n=SAMPLES, max_tokens=NEW_TOKENS, ignore_eos=True, top_k=TOP_K, temperature=0.7)
        prompts = [{"prompt_token_ids": self.opening + brief} for brief in briefs]
        results = self._llm.generate(prompts, sampling, use_tqdm=False)
        return sum(len(output.token_ids) for result in results for output in result.outputs)


RIVALS: dict[str, type[Rival]] = {"catchline": Catchline, "stock": Stock, "ctranslate2": CTranslate2, "vllm": Vllm}
