"""The commands that start, check, serve and look after a study."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

import evalkit
from evalkit.api.starters import DEFAULT_STARTER, STARTERS, unused_path
from evalkit.cli.prolific_token import ask_for_token
from evalkit.cli.terminal import (
    EXISTING,
    PATH,
    hits_wanted,
    print_table,
    progress_bars,
    refuse_ignored,
    say,
    study_file,
)
from evalkit_analysis.base.wording import counted

if TYPE_CHECKING:
    from evalkit.api.checking import Checked

_host = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
_port = click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, default="evalkit-demo")
@click.option("--no-serve", is_flag=True, help="Stop once the reports are written.")
@_host
@_port
def demo(folder: Path, no_serve: bool, host: str, port: int) -> None:
    """Run five studies on drawn pictures, with a simulated crowd."""
    from evalkit.demo.walkthrough import left_out

    if no_serve:
        refuse_ignored("host", "port", because="--no-serve starts no site")
    with progress_bars() as progress:
        reports = evalkit.run_demo(folder, progress=progress)
    click.echo("Reports, from simulated votes:")
    for report in reports:
        click.echo(f"  {report}")
    if changed := left_out(folder):
        click.echo(
            f"Left out: {', '.join(changed)}. This folder's settings were edited, or are an older demo's. "
            "For the whole demo, name a new folder: evalkit demo DIR"
        )
    click.echo("Each study is open for only a few of its HITs, so that you can try it as a worker.")
    if not no_serve:
        evalkit.serve(file=folder, host=host, port=port, announce=click.echo)


_STARTER_LIST = "\n".join(f"  {name:<14}{question}" for name, question in STARTERS.items())


def _ask_for_starter() -> str:
    """Ask a person which starter they want. A script is not asked, and gets the default."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        return DEFAULT_STARTER
    click.echo(f"What do you want to know?\n{_STARTER_LIST}")
    chosen: str = click.prompt("Starter", "outputs", type=click.Choice(STARTERS), show_choices=False)
    return chosen


@click.command(epilog=f"\b\nStarters:\n{_STARTER_LIST}")
@click.option(
    "--starter",
    type=click.Choice(STARTERS),
    metavar="NAME",
    help=f"The kind of study.  [default: ask on a terminal, else {DEFAULT_STARTER}]",
)
@study_file
def init(starter: str | None, file: Path) -> None:
    """Write a commented experiments.yaml to start from."""
    path = unused_path(file)
    evalkit.init(path, starter=starter or _ask_for_starter())
    click.echo(f"Wrote {path}. Edit it, then run: evalkit check")


_SIZE_COLUMNS = ("Study", "Queries", "HITs", "People", "Votes", "Minutes a HIT", "Minutes in all", "MB a HIT")
_ABOUT_HITS = (
    "A HIT is the pairs that one person answers at a sitting. The setting `workers` counts HITs, not people. "
    "A person may do several HITs, and People says how many are enough to finish the study."
)


@click.command()
@click.argument("study", required=False)
@study_file
def check(study: str | None, file: Path) -> None:
    """Report every problem, and what each study needs."""
    with progress_bars() as progress:
        results = evalkit.check(study, file=file, progress=progress)
    if sizes := [_size(result) for result in results if not result.problems]:
        print_table(_SIZE_COLUMNS, sizes)
        say([_ABOUT_HITS, ""])
    for result in results:
        say(result.notes, start=f"{result.study}: ")
    if problems := [problem for result in results for problem in result.problems]:
        raise click.ClickException("\n".join([f"{counted(len(problems), 'problem')}:", *problems]))
    click.echo("No problems found.")


def _size(each: "Checked") -> tuple[str, ...]:
    counts = (each.queries, each.hits, each.people, each.votes, each.minutes_per_hit, each.minutes)
    weight = "" if each.megabytes_per_hit is None else f"{each.megabytes_per_hit:,.1f}"
    return (each.study, *(f"{count:,}" for count in counts), weight)


@click.command()
@study_file
@_host
@_port
@click.option(
    "--sync", is_flag=True, help="Also do the work of `sync --watch`, for every study that needs it."
)
def serve(file: Path, host: str, port: int, sync: bool) -> None:
    """Serve the voting site and the dashboard."""
    if sync:
        ask_for_token(file)
    evalkit.serve(file=file, host=host, port=port, announce=click.echo, sync=sync)


@click.command()
@click.argument("study", required=False)
@study_file
@click.option("--workers", is_flag=True, help="List each worker's HITs, with their checks and comments.")
@click.option("--link", is_flag=True, help="Print the dashboard's secret path, and nothing else.")
def status(study: str | None, file: Path, workers: bool, link: bool) -> None:
    """Show progress, spend, drop-outs and worker quality."""
    from evalkit_hits.status import BATCH_COLUMNS, WORKER_COLUMNS

    if link:
        refuse_ignored("workers", because="--link prints nothing else")
        click.echo(evalkit.dashboard_path(file=file))
        return
    for name, state in evalkit.status(study, file=file).items():
        click.secho(f"{name} ({state.label})" if state else name, bold=True)
        if state is None:
            click.echo(f"Not launched. Run: evalkit launch {name}\n")
            continue
        print_table(list(state.figures), [list(state.figures.values())])
        click.echo(f"{state.notice}\n" if state.notice else "")
        if state.progress.votes and state.spend.reason:
            click.echo(f"For the answer from these votes, run: evalkit analyze {name}\n")
        if state.link:
            say([f"The workers' link. {state.link_hint}"])
            click.echo(f"  {state.link}\n")
        elif state.link_hint:
            click.echo(f"{state.link_hint}\n")
        print_table(BATCH_COLUMNS, [row for _, row in state.batch_rows])
        click.echo()
        if workers and (rows := evalkit.workers(name, file=file)):
            print_table(WORKER_COLUMNS, rows)
            click.echo()
        elif workers:
            click.echo("Nobody has taken a HIT yet.\n")


@click.command()
@click.argument("study")
@study_file
@hits_wanted
@click.option(
    "--agreement",
    default=0.7,
    show_default=True,
    help="How strong the made-up preference is: 0 for none, up to 1.",
)
@click.option("--careless", default=0.1, show_default=True, help="The share of workers who vote at random.")
@click.option("--seed", default=0, show_default=True)
def simulate(
    study: str, file: Path, workers: int | None, agreement: float, careless: float, seed: int
) -> None:
    """Try a study on a simulated crowd, apart from real votes."""
    with progress_bars() as progress:
        done = evalkit.simulate(
            study,
            file=file,
            workers=workers,
            agreement=agreement,
            careless=careless,
            seed=seed,
            progress=progress,
        )
    votes, hits = counted(done.votes, "simulated vote"), counted(done.hits, "HIT")
    click.echo(f"{votes} in {hits}.")
    if done.excluded:
        click.echo(f"Besides those, the attention checks excluded {counted(done.excluded, 'HIT')}.")
    if done.favoured:
        order = ", ".join(done.favoured)
        click.echo(f"The votes ignore the images. They were made up to favour, in this order: {order}.")
    click.echo(f"Next: evalkit analyze {study} --simulated")


@click.command()
@click.argument("worker")
@study_file
@click.confirmation_option(prompt="Delete this worker's votes, comments and ids for good?")
def forget(worker: str, file: Path) -> None:
    """Delete a worker's data, at their request."""
    count = evalkit.forget(worker, file=file)
    click.echo(f"Erased {counted(count, 'assignment')}. Make earlier reports, exports and backups again.")


@click.command()
@click.argument("out", type=PATH)
@study_file
def backup(out: Path, file: Path) -> None:
    """Copy the database to a file, even while workers are voting."""
    click.echo(f"Wrote {evalkit.backup(out, file=file)}. It holds workers' ids, so keep it private.")


@click.command()
@click.argument("source", metavar="BACKUP", type=EXISTING)
@study_file
def restore(source: Path, file: Path) -> None:
    """Load a backup into an empty database, SQLite or PostgreSQL."""
    click.echo(f"Restored: {', '.join(evalkit.restore(source, file=file))}")
