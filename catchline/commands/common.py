"""What every command shares: --json and --team, the settings, output, and the way into the engine."""

import asyncio
import functools
import inspect
import re
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import click
from pydantic import BaseModel

from catchline import terminal
from catchline.cli import common_options
from catchline.engine import logs, status
from catchline.engine.errors import BadInput
from catchline.engine.jobs import Caller
from catchline.settings import Settings, load_settings

if TYPE_CHECKING:
    from catchline.wiring import App

LOCAL = "local"

model_option = click.option("--model", metavar="NAME_OR_FOLDER", help="Write with this model, not CATCHLINE_MODEL.")


class Session:
    """One run of a command. Whoever has the database is its admin, for every team."""

    def __init__(self, context: click.Context) -> None:
        self.json: bool = context.meta.get("catchline.json", False)
        self.team = team_id(context.meta.get("catchline.team", LOCAL))
        self.caller = Caller(self.team, LOCAL, admin=True, on_status=self._progress)
        self._said = {status.WORKING}

    @functools.cached_property
    def settings(self) -> Settings:
        settings = load_settings()
        logs.configure(tracebacks=settings.debug)
        return settings

    @asynccontextmanager
    async def open(self, model: str | None = None) -> AsyncIterator["App"]:
        from catchline.wiring import open_app  # The database libraries are slow to import, and --help needs none.

        async with open_app(self.settings.with_model(model)) as app:
            yield app

    def show(self, data: object, text: str) -> None:
        """A result, on standard output: `data` under --json, otherwise `text`."""
        if self.json:
            terminal.write_json(_plain(data))
        else:
            terminal.write(text)

    def note(self, text: str) -> None:
        """Progress or a hint, on standard error. A script that asked for JSON finds only its error object there."""
        if not self.json or sys.stderr.isatty():
            terminal.write(text, err=True)

    def suggest(self, *commands: str) -> None:
        """What to type next, for a person at a terminal."""
        if not self.json and sys.stdout.isatty():
            team = "" if self.team == LOCAL else f" --team {self.team}"
            self.note("\nNext: " + "\n      ".join(f"catchline {command}{team}" for command in commands))

    async def _progress(self, text: str) -> None:
        # The worker shows downloads on standard error itself.
        if text not in self._said and not text.startswith(status.DOWNLOADING):
            self._said.add(text)
            self.note(f"{text}...")


def team_id(text: str) -> str:
    if not re.fullmatch(r"[\w:.@-]{1,100}", text):
        raise BadInput("A team id has only letters, digits and : . @ - _, like slack:T0123; see `catchline teams`.")
    return text


def command(name: str | None = None, **attributes: Any) -> Callable[[Callable[..., Any]], click.Command]:
    """`click.command` for a function, async or not, whose first argument is a `Session`."""

    def decorate(function: Callable[..., Any]) -> click.Command:
        @functools.wraps(function)
        def run(**values: Any) -> None:
            context = click.get_current_context()
            _refuse_undecodable(context)
            outcome = function(Session(context), **values)
            if inspect.iscoroutine(outcome):
                asyncio.run(outcome)

        made: click.Command = click.command(name, **attributes)(run)
        return common_options(made)

    return decorate


def _refuse_undecodable(context: click.Context) -> None:
    """Bytes that the locale cannot decode arrive as surrogates, which name a file well enough but are not text."""
    for parameter in context.command.params:
        value = context.params.get(parameter.name or "")
        texts = value if isinstance(value, tuple) else (value,)
        if parameter.type is click.STRING and any(re.search(r"[\ud800-\udfff]", str(text)) for text in texts):
            raise BadInput(f"{parameter.get_error_hint(context)} is not valid text; set your terminal to UTF-8.")


def _plain(data: object) -> object:
    if isinstance(data, list | tuple):
        return [_plain(item) for item in data]
    return data.model_dump(mode="json") if isinstance(data, BaseModel) else data
