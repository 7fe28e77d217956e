"""The seam between the engine and the model worker: plain values that travel as JSON."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, SecretStr

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SCRIPT = "local"
"""The person that the CLI and the API act as."""


class Value(BaseModel):
    """An immutable record that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


ResultT = TypeVar("ResultT", bound=Value)


class Job(Value, Generic[ResultT]):
    """Work for the model worker. A subclass names its `kind` and the type of its `result`."""

    kind: ClassVar[str]
    result: ClassVar[type[Value]]


class WorkerSettings(Value):
    """What a worker needs to know to load its models."""

    cache_dir: Path
    model: str = DEFAULT_MODEL
    ideas: bool = True
    device: str = "auto"
    llm_url: str | None = None
    llm_key: SecretStr | None = None

    def llm_route(self, route: str) -> tuple[str, dict[str, str]]:
        """The address of a route on the model server, and the headers to send. A bare host means its /v1."""
        url = (self.llm_url or "").rstrip("/").removesuffix("/chat/completions")
        headers = {"Authorization": f"Bearer {self.llm_key.get_secret_value()}"} if self.llm_key else {}
        return f"{url if url.count('/') > 2 else url + '/v1'}/{route}", headers


OnStatus = Callable[[str], Awaitable[None]]
"""Told why a request is waiting, in a few words: "Loading the model", "Third in the queue"."""


@dataclass(frozen=True)
class Caller:
    """Who is asking. Teams share the queue fairly, and a person may have only a few jobs waiting."""

    team: str
    person: str
    admin: bool = False
    on_status: OnStatus | None = None
    channel: str | None = None
    """Where in a chat they are looking from. When set, campaigns kept to other channels do not exist for them."""
    guest: bool = False
    """They may not read the team's brands, nor, with `channel`, campaigns that are open to the rest of it."""


class Workers(Protocol):
    """Runs jobs. Each ends in its result or a `CatchlineError`, and cancelling the call withdraws the job."""

    async def run(self, job: Job[ResultT], caller: Caller) -> ResultT: ...
