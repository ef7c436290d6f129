"""The files of the report's folder: report.html, tables/, figures/, text/ and pictures/."""

from collections.abc import Mapping

import pandas as pd

from evalkit_analysis.base.csv_text import csv_text
from evalkit_analysis.base.progress import Progress, silent
from evalkit_analysis.figures.output import render
from evalkit_analysis.findings import Findings
from evalkit_analysis.pooled.truth.qrels import qrels_text
from evalkit_analysis.report.contents import Contents
from evalkit_analysis.report.latex import escape, figure_float, latex
from evalkit_analysis.report.page import Drawn, page
from evalkit_analysis.report.parts import ReportFigure, safe_names
from evalkit_analysis.report.pictures import own_pixels


def report_files(
    found: Findings, parts: Contents, tables: Mapping[str, pd.DataFrame], progress: Progress = silent
) -> dict[str, bytes]:
    """Return every file of the report by its relative path, report.html first."""
    simulated = found.study.simulated
    texts = {f"tables/{name}.csv": csv_text(table) for name, table in tables.items()}

    def label(name: str) -> str:
        return safe_names({name: f"{found.study.name} {name}"})[name]

    floats = {}
    for table, name in parts.table_names.items():
        floats[table] = texts[f"tables/{name}.tex"] = latex(table, f"tab:{label(name)}", simulated=simulated)
    if qrels := qrels_text(tables["ground_truth"]):
        texts["tables/ground_truth.qrels"] = qrels
    texts["text/methods.tex"] = escape(parts.methods) + "\n"
    files = {name: text.encode() for name, text in texts.items()}
    drawn: dict[ReportFigure, Drawn] = {}
    for figure, name in safe_names({figure: figure.name for figure in parts.figures}).items():
        drawn[figure] = Drawn(name, render(figure.draw(), simulated=simulated))
        files |= {f"figures/{name}.{suffix}": content for suffix, content in drawn[figure].formats.items()}
        if figure.printed:
            text = figure_float(f"{name}.pdf", figure.caption, f"fig:{label(name)}", simulated=simulated)
            files[f"figures/{name}.tex"] = text.encode()
        progress("Figures", len(drawn), len(parts.figures))
    files |= own_pixels(found.evidence, parts.cards)
    return {"report.html": page(found, parts, drawn, floats, tables).encode(), **files}
