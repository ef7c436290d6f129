"""`evalkit plan`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import evalkit
from evalkit.cli.terminal import PATH, print_table, progress_bars, study_file

if TYPE_CHECKING:
    from evalkit.planning.plan import Plan


@click.command()
@click.argument("study")
@study_file
@click.option(
    "--agreement",
    type=float,
    help="Assumed correlation of the method's order with the crowd's.  [default: 0.7]",
)
@click.option("--baseline-agreement", type=float, help="The same for the baseline.  [default: 0.2 less]")
@click.option("--spread", type=float, help="How far apart the candidates are, in log-odds.  [default: 1]")
@click.option("--preference", type=float, help="The method's share of head-to-head votes.  [default: 0.65]")
@click.option(
    "--pilot",
    metavar="STUDY|FILE",
    multiple=True,
    help="Estimate the effect from these votes; files are joined.",
)
@click.option("--method", help="The method to plan for.  [default: that of the first comparison]")
@click.option(
    "--power", default=0.9, show_default=True, help="The power that each overall verdict should have."
)
@click.option("--ndcg", type=float, help="The precision that the ground truth should have.  [default: 0.9]")
@click.option("--budget", type=float, help="The most to spend, with fees.  [default: recruit.budget]")
@click.option("--seed", default=0, show_default=True, help="The seed of the simulation.")
@click.option(
    "--out", type=PATH, help="The folder for the curve and the full tables.  [default: plans/STUDY]"
)
def plan(study: str, file: Path, out: Path | None, pilot: tuple[str, ...], **options: Any) -> None:
    """Find how many queries and workers a study needs, and which task is cheapest."""

    options["pilot"] = pilot[0] if len(pilot) == 1 else pilot or None
    with progress_bars() as progress:
        found = evalkit.plan_study(study, file=file, progress=progress, **options)
    click.echo(f"Chance of a verdict, by size (workers are {found.goal.unit})\n")
    _print_sizes(found)
    if "each" in found.power:
        click.echo("\nChance of a verdict by ring, as written: in each query / across queries\n")
        _print_rings(found)
    for sentence in found.sentences:
        click.echo("\n" + click.wrap_text(sentence, 100))
    paths = found.save(out or (file if file.is_dir() else file.parent) / "plans" / study)
    click.echo(f"\nThe curve is {paths[0]}, with the full tables beside it.")


def _print_sizes(found: "Plan") -> None:
    """Print the sizes that differ from the recommended one in queries or in workers alone."""
    sizes, centre = found.sizes, found.recommended or found.written
    formats = dict.fromkeys(sizes, ".0%") | dict.fromkeys(("queries", "groups", "workers", "votes"), ",")
    formats |= {"hours": ",.1f", "cost": ",.2f", "ndcg": ".3f"}
    shown = [
        name for name in sizes if name not in ("pairs", "hits") and (name != "cost" or sizes[name].any())
    ]
    rows = []
    for size in sizes.to_dict("records"):
        marks = [
            mark
            for mark, row in (("as written", found.written), ("recommended", found.recommended))
            if row == size
        ]
        near = 1 / 4 <= size["queries"] / centre["queries"] <= 4
        if marks or size["queries"] == centre["queries"] or (near and size["workers"] == centre["workers"]):
            rows.append([*(format(size[name], formats[name]) for name in shown), ", ".join(marks)])
    names: dict[object, str] = {"cost": found.goal.currency, "ndcg": found.goal.measure}
    print_table([*(names.get(name, str(name)) for name in shown), ""], rows)


def _print_rings(found: "Plan") -> None:
    power = found.power
    power = power[
        (power["queries"] == found.written["queries"]) & (power["workers"] == found.written["workers"])
    ]
    columns = {
        f"{hypothesis} {method}": [
            f"{each:.0%} / {overall:.0%}" for each, overall in rows[["each", "overall"]].to_numpy()
        ]
        for (hypothesis, method), rows in power.groupby(["hypothesis", "method"], sort=False)
    }
    print_table(["top", *columns], zip(power["top"].unique(), *columns.values(), strict=True))
