"""The commands and their options."""

import time
from pathlib import Path
from typing import Any

import click

import moconv as api
from moconv.cli import options, reports
from moconv.cli.options import ModelCommand, given
from moconv.cli.progress import display
from moconv.conversion.destination import refuse_several
from moconv.errors import MoconvError, UsageError
from moconv.formats import Frontend
from moconv.formats.finding import frontend_named
from moconv.registry import Registry


class _Group(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in self.commands and Path(args[0]).exists():
            ctx.fail(f"{args[0]!r} is no command. To convert it, put `convert` in front of it.")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            ctx.obj = Registry(files=options.plugin_files(ctx.args))
            for failure in ctx.obj.failures.values():
                click.echo(f"Warning: {failure}", err=True)
            return super().invoke(ctx)
        except MoconvError as error:
            kind = click.UsageError if isinstance(error, UsageError) else click.ClickException
            raise kind(str(error)) from error


@click.group(
    cls=_Group,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "token_normalize_func": options.hyphenated,
    },
)
@click.version_option(package_name="moconv")
def moconv() -> None:
    """Convert trained models to OpenVINO IR."""


def _converting() -> list[click.Parameter]:
    return [
        click.Argument(["model"], required=False),
        click.Option(["-o", "to"], metavar="PATH", help="A model file or a folder.  [default: .]"),
        click.Option(["-q", "--quiet"], is_flag=True, help="Print nothing but errors."),
        click.Option(["-v", "--verbose"], is_flag=True, help="Print the time of each step."),
        click.Option(
            ["--dump-after"],
            multiple=True,
            metavar="PASS",
            help="Print the graph after a pass, or after `extract`.",
        ),
        *options.of_convert(),
    ]


@moconv.command(cls=ModelCommand, params=_converting())
@click.version_option(package_name="moconv")
@options.plugin_option
@click.pass_obj
def convert(
    registry: Registry,
    /,
    to: str | None,
    quiet: bool,
    verbose: bool,
    dump_after: tuple[str, ...],
    **keywords: Any,
) -> None:
    """Convert MODEL to a .xml and a .bin file, or to the format that -o names.

    Flags may also be spelt with underscores, and a switch may be followed by True or False.
    """
    start = time.perf_counter()
    refuse_several(to, keywords["output_dir"], keywords["output_model"])
    with display(quiet, verbose, dump_after) as watcher:
        converted = api.convert(registry=registry, watcher=watcher, **given(keywords))
        files = converted.save(to)
    if not quiet:
        click.echo(reports.summary(converted, files, time.perf_counter() - start))


@moconv.command(cls=ModelCommand, params=_converting())
@click.option("--inputs", metavar="NPZ", help="Arrays to feed.  [default: random ones]")
@click.option("--expected", metavar="NPZ", help="Outputs to compare with, in place of the source.")
@click.option(
    "--reference", metavar="PATH", help="The Python or the folder that has the source's runtime."
)
@click.option("--tolerance", type=float, help="Relative.  [default: 1e-3; more if compressed]")
@click.option("--seed", type=click.IntRange(0), help="For the random inputs.  [default: 0]")
@options.plugin_option
@click.pass_context
def verify(
    ctx: click.Context, /, quiet: bool, verbose: bool, dump_after: tuple[str, ...], **keywords: Any
) -> None:
    """Convert MODEL, run it beside the source, and compare.

    The status is 1 if they differ, and 3 if random inputs cannot tell. The converted model is kept
    only if you say where.
    """
    from moconv.cli import findings

    with display(quiet, verbose, dump_after) as watcher:
        result = api.verify(registry=ctx.obj, watcher=watcher, **given(keywords))
    if not (quiet and result.matches):
        click.echo(findings.verification(result))
    ctx.exit(0 if result.matches else 1 if result.differs else 3)


@moconv.command(cls=ModelCommand, params=list(options.of_convert(only=["framework"])))
@click.argument("model")
@click.option("--json", "as_json", is_flag=True, help="Print it for a program to read.")
@options.plugin_option
@click.pass_obj
def inspect(registry: Registry, /, as_json: bool, **keywords: Any) -> None:
    """Show what MODEL holds, what is unsupported, and where a cut would avoid that."""
    from moconv.cli import findings

    report = api.inspect(registry=registry, **given(keywords))
    click.echo(findings.inspection_as_json(report) if as_json else findings.inspection(report))


@moconv.command()
@options.plugin_option
@click.pass_obj
def plugins(registry: Registry) -> None:
    """List the installed plugins."""
    click.echo(reports.plugins(registry))


@moconv.command()
@click.argument("framework", required=False)
@click.option("--dot", is_flag=True, help="Draw the schedule, for Graphviz.")
@options.plugin_option
@click.pass_obj
def passes(registry: Registry, framework: str | None, dot: bool) -> None:
    """Print the passes in the order that they run, for FRAMEWORK or for each one."""
    names = [frontend.name for frontend in _chosen(registry, framework)] or [""]
    report = reports.schedule_as_dot if dot else reports.schedule
    click.echo("\n\n".join(report(registry, name) for name in names))


@moconv.command()
@click.argument("framework", required=False)
@click.option("--markdown", is_flag=True, help="Print tables in Markdown.")
@options.plugin_option
@click.pass_obj
def ops(registry: Registry, framework: str | None, markdown: bool) -> None:
    """List the operators that can be converted, for FRAMEWORK or for each one."""
    report = reports.operator_table if markdown else reports.operator_list
    click.echo("\n\n".join(report(registry, frontend) for frontend in _chosen(registry, framework)))


def _chosen(registry: Registry, framework: str | None) -> list[Frontend]:
    return [frontend_named(framework, registry.frontends)] if framework else registry.frontends
