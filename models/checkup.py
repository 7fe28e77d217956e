"""The worker's part of `catchline doctor`: the device, the cache and the models, with no weights loaded."""

import asyncio
import shutil
import tempfile
from pathlib import Path

import aiohttp

from catchline.engine.errors import CatchlineError
from catchline.engine.health import Check, CheckJob, Checks
from catchline.engine.jobs import WorkerSettings
from catchline.engine.memes.jobs import IMAGE_MODEL
from catchline.models.host import Host
from catchline.models.trained.record import RECORD, is_trained, read_record

_NETWORK_S = 10
_ROOM_TO_CONVERT_GB = 3


class Checkup:
    def __init__(self, host: Host) -> None:
        self._host = host

    def __call__(self, job: CheckJob) -> Checks:
        from catchline.models.text_encoder import ENCODER  # Imports torch and transformers, so tests them too.

        settings = self._host.settings
        return Checks(
            checks=(
                check_device(self._host),
                check_cache(settings.cache_dir),
                asyncio.run(check_server(settings)) if settings.llm_url else check_model("Writer", settings.model),
                check_model("Caption model", IMAGE_MODEL),
                check_model("Text encoder", ENCODER),
            )
        )


def check_device(host: Host) -> Check:
    import torch

    try:
        device = host.device
    except CatchlineError as error:
        return Check(name="Device", ok=False, detail=str(error))
    if device.type == "cuda":
        free, total = (size / 1e9 for size in torch.cuda.mem_get_info(device))
        detail = f"{torch.cuda.get_device_name(device)}, {free:.1f} of {total:.1f} GB free"
    elif device.type == "cpu":
        detail = f"CPU, threads: {torch.get_num_threads()}"
        if host.settings.device == "auto" and shutil.which("nvidia-smi"):
            detail += "; PyTorch cannot use the NVIDIA driver here, so update it or install a matching PyTorch"
    else:
        detail = str(device)
    return Check(name="Device", ok=True, detail=f"{detail} (PyTorch {torch.__version__}).")


def check_cache(folder: Path) -> Check:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        free_gb = shutil.disk_usage(folder).free / 1e9
    except OSError as error:
        detail = f"{folder} cannot be written to ({error.strerror}); set CATCHLINE_CACHE to a folder that can."
        return Check(name="Cache", ok=False, detail=detail)
    if free_gb < _ROOM_TO_CONVERT_GB and not any(folder.iterdir()):
        detail = f"{folder} has {free_gb:.1f} GB free; make room for {_ROOM_TO_CONVERT_GB} GB, or set CATCHLINE_CACHE."
        return Check(name="Cache", ok=False, detail=detail)
    return Check(name="Cache", ok=True, detail=f"{folder}, {free_gb:.0f} GB free.")


def check_model(label: str, model: str) -> Check:
    """Whether `model` is on disk, or could be downloaded."""
    ok, detail = _find_model(model)
    return Check(name=label, ok=ok, detail=f"{model} {detail}")


def _find_model(model: str) -> tuple[bool, str]:
    import huggingface_hub as hub

    if is_trained(model) and _holds_model(Path(model)):
        try:
            return True, f"is a writer trained from {read_record(model).base}."
        except CatchlineError:
            return False, f"has a damaged {RECORD}; copy the folder again, or train it again."
    if Path(model).is_dir():
        if _holds_model(Path(model)):
            return True, "is a folder that holds a model."
        return False, "lacks config.json or weights; set CATCHLINE_MODEL to the folder that holds both."
    try:
        config = hub.try_to_load_from_cache(model, "config.json")
        if isinstance(config, str) and _holds_model(Path(config).parent):
            return True, "is downloaded."
        hub.get_hf_file_metadata(hub.hf_hub_url(model, "config.json"), timeout=_NETWORK_S)
    except hub.errors.GatedRepoError:
        return False, "is gated; accept its terms on huggingface.co, then run `hf auth login`."
    except (hub.errors.HFValidationError, hub.errors.RepositoryNotFoundError, hub.errors.EntryNotFoundError):
        return False, "is neither a folder nor a public model on huggingface.co; check the name."
    except Exception:  # The client's network errors share no base class.
        return False, "is not downloaded, and huggingface.co did not give it; check the connection and HF_HUB_OFFLINE."
    return True, "will be downloaded when it is first needed."


def _holds_model(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(
        file.suffix in (".safetensors", ".bin") for file in folder.iterdir()
    )


async def check_server(settings: WorkerSettings) -> Check:
    """Asks the server at CATCHLINE_LLM_URL for its models. The address may hold a password, so it is not shown."""
    url, headers = settings.llm_route("models")
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_NETWORK_S)) as client,
            client.get(url, headers=headers) as response,
        ):
            status = response.status
    except (aiohttp.ClientError, TimeoutError, ValueError):
        problem = "does not answer; start it, or correct the address"
    else:
        if status == 200:
            return Check(name="Writer", ok=True, detail="The server at CATCHLINE_LLM_URL answers.")
        fix = "check CATCHLINE_LLM_KEY" if status in (401, 403) else "the address usually ends in /v1"
        problem = f"answered with status {status}; {fix}"
    return Check(name="Writer", ok=False, detail=f"The server at CATCHLINE_LLM_URL {problem}.")
