"""The commands and their options."""

import time
from pathlib import Path
from typing import Any

import click

import moconv as api
from moconv.cli import reports
from moconv.errors import MoconvError, UsageError, suggestion
from moconv.formats import Frontend
from moconv.registry import Registry


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            ctx.obj = Registry()
            return super().invoke(ctx)
        except MoconvError as error:
            failure = click.UsageError if isinstance(error, UsageError) else click.ClickException
            raise failure(str(error)) from error


class _WithFrontendOptions(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["frontend options"] = [
            click.Option(
                [f"--{option.name.replace('_', '-')}"],
                type=option.type,
                is_flag=option.type is bool or None,
                default=None,
                metavar=option.metavar,
                help=f"{option.help} [{frontend.name}]",
            )
            for _, frontend in ctx.obj.collect("frontends")
            for option in frontend.options
        ]
        return super().parse_args(ctx, args)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *ctx.meta.get("frontend options", ())]


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="moconv")
def moconv() -> None:
    """Convert trained models to OpenVINO IR."""


@moconv.command(cls=_WithFrontendOptions)
@click.argument("model", type=click.Path(path_type=Path, readable=False))
@click.option(
    "-o",
    "destination",
    type=click.Path(path_type=Path, readable=False),
    default=".",
    help="A .xml file, or a folder. The .bin goes beside the .xml.  [default: this folder]",
)
@click.option(
    "--input",
    multiple=True,
    metavar="NAME[SHAPE],...",
    help='Inputs and their shapes, as in "a[1,3,?,1..8],b". An inner tensor cuts the graph.',
)
@click.option(
    "--output", multiple=True, metavar="NAME,...", help="Outputs. An inner tensor cuts the graph."
)
@click.option("--compress-to-fp16", is_flag=True, help="Store weights as float16 where they fit.")
@click.pass_obj
def convert(
    registry: Registry,
    /,
    model: Path,
    destination: Path,
    input: tuple[str, ...],
    output: tuple[str, ...],
    compress_to_fp16: bool,
    **options: Any,
) -> None:
    """Convert MODEL to a .xml and a .bin file."""
    start = time.perf_counter()
    given = {name: value for name, value in options.items() if value is not None}
    converted = api.convert(
        model, input=",".join(input), output=",".join(output), registry=registry, **given
    )
    files = converted.save(destination, compress_to_fp16=compress_to_fp16)
    click.echo(reports.summary(model, converted, files, time.perf_counter() - start))


@moconv.command()
@click.pass_obj
def plugins(registry: Registry) -> None:
    """List the installed plugins."""
    click.echo(reports.plugins(registry))


@moconv.command()
@click.argument("framework", required=False)
@click.pass_obj
def passes(registry: Registry, framework: str | None) -> None:
    """Print the passes in the order that they run, for FRAMEWORK or for each one."""
    names = [frontend.name for frontend in _chosen(registry, framework)] or [""]
    click.echo("\n\n".join(reports.schedule(registry, name) for name in names))


@moconv.command()
@click.argument("framework", required=False)
@click.option("--markdown", is_flag=True, help="Print tables in Markdown.")
@click.pass_obj
def ops(registry: Registry, framework: str | None, markdown: bool) -> None:
    """List the operators that can be converted, for FRAMEWORK or for each one."""
    report = reports.operator_table if markdown else reports.operator_list
    click.echo("\n\n".join(report(registry, frontend) for frontend in _chosen(registry, framework)))


def _chosen(registry: Registry, framework: str | None) -> list[Frontend]:
    frontends = {frontend.name: frontend for _, frontend in registry.collect("frontends")}
    if framework and framework not in frontends:
        hint = suggestion(framework, frontends)
        raise UsageError(f"no frontend {framework!r} is installed.{hint}")
    return [frontends[framework]] if framework else list(frontends.values())
