"""Settings, from the environment and from a `.env` file in the current folder."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

import dotenv
import platformdirs
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError

from catchline.engine.errors import BadInput
from catchline.engine.jobs import DEFAULT_MODEL, WorkerSettings


def _token(value: str) -> str:
    if not (value.isascii() and value.isprintable()) or " " in value:
        raise ValueError("holds a space or a character that no token has; copy it again, with nothing around it")
    return value


def _web_address(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be an address that starts with http:// or https://")
    return value


Token = Annotated[SecretStr, BeforeValidator(_token)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
Folder = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)).absolute())]


class Settings(BaseModel):
    """Each field's alias is its variable."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, hide_input_in_errors=True)

    slack_bot_token: Token | None = Field(None, alias="SLACK_BOT_TOKEN")
    slack_app_token: Token | None = Field(None, alias="SLACK_APP_TOKEN")
    slack_signing_secret: Token | None = Field(None, alias="SLACK_SIGNING_SECRET")
    slack_client_id: str | None = Field(None, alias="SLACK_CLIENT_ID")
    slack_client_secret: Token | None = Field(None, alias="SLACK_CLIENT_SECRET")
    secret_key: Token | None = Field(None, alias="CATCHLINE_SECRET_KEY")
    slack_api_url: WebAddress = Field("https://slack.com/api/", alias="CATCHLINE_SLACK_API_URL")
    discord_token: Token | None = Field(None, alias="DISCORD_TOKEN")
    discord_api_url: WebAddress = Field("https://discord.com/api/v10", alias="CATCHLINE_DISCORD_API_URL")
    api_token: Token | None = Field(None, alias="CATCHLINE_API_TOKEN")
    home: Folder = Field(default_factory=lambda: platformdirs.user_data_path("catchline"), alias="CATCHLINE_HOME")
    cache: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("catchline"), alias="CATCHLINE_CACHE")
    model: str = Field(DEFAULT_MODEL, alias="CATCHLINE_MODEL")
    ideas: bool = Field(True, alias="CATCHLINE_IDEAS")
    device: Annotated[str, AfterValidator(str.lower)] = Field("auto", alias="CATCHLINE_DEVICE")
    llm_url: WebAddress | None = Field(None, alias="CATCHLINE_LLM_URL")
    llm_key: Token | None = Field(None, alias="CATCHLINE_LLM_KEY")
    job_timeout_s: float = Field(300.0, gt=0, le=86_400, alias="CATCHLINE_JOB_TIMEOUT_S")
    database_url: SecretStr | None = Field(None, alias="CATCHLINE_DATABASE_URL")
    nats_url: SecretStr | None = Field(None, alias="CATCHLINE_NATS_URL")
    nats_credentials: Folder | None = Field(None, alias="CATCHLINE_NATS_CREDENTIALS")
    nats_ca: Folder | None = Field(None, alias="CATCHLINE_NATS_CA")
    debug: bool = Field(False, alias="CATCHLINE_DEBUG")

    def with_model(self, model: str | None) -> Self:
        """These settings with another writer, whose folder must exist if it is plainly a path."""
        if not model:
            return self
        is_path = model.startswith((".", "/", "~")) or "\\" in model or model.count("/") > 1
        if is_path and not self.llm_url and not os.path.isdir(os.path.expanduser(model)):
            raise BadInput(f"There is no folder {model}; name a model's folder, or a model on huggingface.co.")
        return self.model_copy(update={"model": model})

    def worker(self) -> WorkerSettings:
        return WorkerSettings(
            cache_dir=self.cache,
            model=os.path.expanduser(self.model),
            ideas=self.ideas,
            device=self.device,
            llm_url=self.llm_url,
            llm_key=self.llm_key,
        )


VARIABLES: tuple[str, ...] = tuple(str(field.alias) for field in Settings.model_fields.values())


def reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


def read_variables() -> dict[str, str]:
    """Everything that is set, the environment before `.env`. An empty value counts as unset."""
    given = [*_read_dotenv(Path(".env")).items(), *os.environ.items()]
    return {name.upper(): value.strip() for name, value in given if value and value.strip()}


def load_settings() -> Settings:
    variables = read_variables()
    try:
        return Settings.model_validate({name: variables[name] for name in VARIABLES if name in variables})
    except ValidationError as error:
        fault = error.errors()[0]
        problem = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
        raise BadInput(f"The setting {fault['loc'][0]} {problem}.") from None


def _read_dotenv(path: Path) -> Mapping[str, str | None]:
    if not os.path.isfile(path):  # `.env` is also a common name for a virtual environment.
        return {}
    from catchline.engine.tables.reader import read_file, read_text

    return dotenv.dotenv_values(stream=io.StringIO(read_text(read_file(path), path.name), newline=None))
