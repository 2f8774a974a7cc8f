"""The sqlite-utils hook that adds `sqlite-utils acp`."""

import click
from sqlite_utils import hookimpl

from .cli import register_command


@hookimpl
def register_commands(cli: click.Group) -> None:
    register_command(cli)
