import pytest

from catchline.engine.jobs import WorkerSettings
from catchline.engine.request import Request
from catchline.evaluation.cards import job_for
from catchline.models.host import Host
from catchline.settings import Settings

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128}
TINY = {
    "llama": {**_SIZES, "num_key_value_heads": 2},
    "gpt2": {"n_embd": 64, "n_layer": 2, "n_head": 4},
    "qwen3": {**_SIZES, "num_key_value_heads": 2, "head_dim": 16},
    "bloom": {"hidden_size": 64, "n_layer": 2, "n_head": 4},
}


def job(text="Acme, rocket skates", seed=1, **options):
    return job_for(Request(text=text, **options), seed)


def host(model, cache, device="cpu", **settings):
    return Host(WorkerSettings(cache_dir=cache, model=str(model), device=device, **settings))


def searched(writer, asked, effort=1, **fields):
    from catchline.models.writer.search import decode

    commission, tree = writer.commission(asked, effort), writer.tree()
    growth = tree.growth()
    commission.read(growth, tree.top)
    search = commission.next_wave(64)
    vars(search).update(fields)
    decode(tree, growth, [search], lambda: None)
    return search


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Makes a folder holding a model of the named architecture, with random weights and a small tokenizer."""
    import torch
    from tokenizers import ByteLevelBPETokenizer
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    from catchline.models.writer.corpus import corpus

    pairs = ByteLevelBPETokenizer()
    texts = [line.text for entry in corpus() for line in entry.lines]
    pairs.train_from_iterator(texts, vocab_size=2048, special_tokens=["<|end|>"], show_progress=False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pairs._tokenizer, eos_token="<|end|>")

    def make(architecture):
        folder = tmp_path_factory.mktemp(architecture)
        torch.manual_seed(0)
        ids = {"bos_token_id": 0, "eos_token_id": 0, "vocab_size": len(tokenizer), "initializer_range": 0.1}
        config = AutoConfig.for_model(architecture, **ids, **TINY[architecture])
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def small():
    """The 135M chat model, converted in the user's cache so that later runs are quick."""
    from catchline.models.writer.handler import open_local

    return open_local(host(SMALL, Settings().cache))


@pytest.fixture(scope="session")
def babbler_folder(tmp_path_factory):
    """The benchmark's blank model, shrunk. It writes lines of real words with no sense, and costs next to nothing."""
    from catchline.evaluation.speed.blank import make

    make(folder := tmp_path_factory.mktemp("babbler") / "model", {**_SIZES, "vocab_size": 8192})
    return folder


@pytest.fixture
def babbler(babbler_folder):
    from catchline.models.writer.handler import open_local

    return open_local(host(babbler_folder, babbler_folder.parent))
