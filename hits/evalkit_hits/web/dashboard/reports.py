"""A study's latest report: making it, reading it, and taking its files away."""

import io
import re
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from flask import Blueprint, Response, g, redirect, render_template, send_file, send_from_directory, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound

from evalkit_hits.web.dashboard.controls import Controls

# The report holds users' text and pictures, so it runs apart from the dashboard and loads only pictures.
_POLICY = (
    "sandbox allow-scripts allow-downloads allow-modals; default-src 'none'; img-src data: 'self'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)


def add_reports(pages: Blueprint, controls: Controls) -> None:
    """Add the routes below a study's `/report`."""

    def folder_of(name: str) -> Path:
        folder = controls.report(name).folder
        if folder is None:
            raise NotFound("There is no report yet.")
        return folder

    @pages.post("/s/<name>/report")
    def make_report(name: str) -> ResponseReturnValue:
        controls.start_report(name)
        return redirect(url_for(".report", name=name), 303)

    @pages.get("/s/<name>/report")
    def report(name: str) -> str:
        latest, made, files = controls.report(name), None, []
        if latest.folder:
            made = datetime.fromtimestamp((latest.folder / "report.html").stat().st_mtime, UTC)
            files = [file for file in _files(latest.folder) if not file.startswith("pictures/")]
        return render_template("admin/report.html", name=name, report=latest, made=made, files=files)

    @pages.get("/s/<name>/report/<path:file>")
    def report_file(name: str, file: str) -> Response:
        if file != "report.html":
            reply = send_from_directory(folder_of(name), file)
        else:
            page = (folder_of(name) / file).read_text("utf-8")
            reply = Response(re.sub(r'(data-file="pictures/\w+\.webp)', rf"\1?pass={g.picture_pass}", page))
        reply.headers["Content-Security-Policy"] = _POLICY
        return reply

    @pages.get("/s/<name>/report/pictures/<string(length=24):digest>.webp")
    def report_picture(name: str, digest: str) -> Response:
        return send_from_directory(folder_of(name) / "pictures", f"{digest}.webp", mimetype="image/webp")

    @pages.get("/s/<name>/report.zip")
    def report_archive(name: str) -> Response:
        folder, content = folder_of(name), io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in _files(folder):
                archive.write(folder / file, file)
        content.seek(0)
        return send_file(content, as_attachment=True, download_name=f"{name}-report.zip")


def _files(folder: Path) -> list[str]:
    paths = [folder / "report.html", *sorted(folder.glob("[!.]*/*"))]
    return [path.relative_to(folder).as_posix() for path in paths]
