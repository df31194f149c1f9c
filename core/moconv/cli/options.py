"""The options that come from `convert`'s signature and from plugins, spelt as mo and ovc do."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import click

from moconv.api import convert
from moconv.formats import Option
from moconv.formats.tables import advice_on_flag
from moconv.registry import Registry

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class GroupedOption(click.Option):
    group = "Options"


def _option(declared: Option, group: str) -> GroupedOption:
    option = GroupedOption(
        [*declared.short, f"--{declared.name.replace('_', '-')}"],
        type=str if declared.type is list else declared.type,
        is_flag=declared.type is bool or None,
        multiple=declared.type is list,
        default=None,
        metavar=declared.metavar,
        help=declared.help,
    )
    option.group = group
    return option


def of_convert(only: Sequence[str] = ()) -> Iterator[GroupedOption]:
    for name, annotation in convert.__annotations__.items():
        for flag in getattr(annotation, "__metadata__", ()) if name in (only or [name]) else ():
            yield _option(Option(name, flag.help, flag.type, flag.metavar, flag.short), flag.group)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave, with repeated ones joined."""
    joined = {
        name: ",".join(x) or None if isinstance(x, tuple) else x for name, x in options.items()
    }
    return {name: x for name, x in joined.items() if x is not None and x is not False}


class ModelCommand(click.Command):
    """A command that also takes each frontend's options."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if "frontend options" not in ctx.meta:
            registry: Registry = ctx.obj
            declared = {
                option.name: _option(option, f"For {frontend.name}")
                for frontend in registry.frontends
                for option in frontend.options
                if option.type is not object and option.name not in convert.__annotations__
            }
            ctx.meta["frontend options"] = list(declared.values())
        return [*super().get_params(ctx), *ctx.meta["frontend options"]]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        switches = {
            name for x in self.get_params(ctx) if getattr(x, "is_flag", 0) for name in x.opts
        }
        try:
            return super().parse_args(ctx, list(_without_truth_values(args, switches)))
        except click.NoSuchOption as error:
            if advice := advice_on_flag(error.option_name):
                raise click.UsageError(f"moconv has no {error.option_name}.{advice}", ctx) from None
            raise

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(getattr(parameter, "group", "Options"), []).append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)


plugin_option = click.option(
    "--plugin",
    multiple=True,
    expose_value=False,
    metavar="FILE.py",
    help="Load a plugin from a file.",
)


def plugin_files(arguments: Sequence[str]) -> list[str]:
    """They are needed before the rest is parsed, since they may bring options."""
    split = [
        x
        for argument in arguments
        for x in (argument.split("=", 1) if argument.startswith("--plugin=") else [argument])
    ]
    return [value for flag, value in pairwise(split) if flag == "--plugin"]


def hyphenated(token: str) -> str:
    return token.replace("_", "-")


def _without_truth_values(arguments: Sequence[str], switches: set[str]) -> Iterator[str]:
    """mo and ovc let a switch have a value, as in `--switch=False` and `--switch True`."""
    rest = list(arguments)
    while rest and rest[0] != "--":
        name, _, value = (argument := rest.pop(0)).partition("=")
        is_switch = hyphenated(name) in switches
        if is_switch and not value and rest and rest[0].lower() in _TRUTH:
            value = rest.pop(0)
        if not is_switch or value.lower() not in _TRUTH:
            yield argument
        elif _TRUTH[value.lower()]:
            yield name
    yield from rest
