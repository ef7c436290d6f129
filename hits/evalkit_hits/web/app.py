"""Put the site together, with its headers and its answers to errors."""

import logging
import mimetypes
import secrets
from pathlib import Path

from flask import Flask, Response, jsonify, render_template, request, send_from_directory
from flask.typing import ResponseReturnValue
from jinja2 import FileSystemLoader
from werkzeug.exceptions import HTTPException

from evalkit_analysis import viewer
from evalkit_analysis.base.errors import EvalkitError
from evalkit_hits.store import studies
from evalkit_hits.store.assignments import Refused
from evalkit_hits.store.database import Store
from evalkit_hits.web import limits
from evalkit_hits.web.arrival import arrival_pages
from evalkit_hits.web.dashboard.controls import Controls
from evalkit_hits.web.dashboard.pages import dashboard_pages
from evalkit_hits.web.express import ExpressFlask
from evalkit_hits.web.images import image_routes
from evalkit_hits.web.tokens import Tokens
from evalkit_hits.web.voting import voting_calls

log = logging.getLogger("evalkit")

# Images may come from a study's CDN. Workers' pages may be framed, as MTurk does; the dashboard may not.
_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; connect-src *; img-src 'self' blob: data:; base-uri 'none'; object-src 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(store: Store, controls: Controls | None = None) -> Flask:
    """Build the site for every study in a store. It has a dashboard if it is given ``controls``."""
    # Windows' registry may call these plain text, and browsers would then refuse them.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = ExpressFlask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = limits.MAX_REQUEST_BYTES
    app.jinja_loader = FileSystemLoader([Path(__file__).with_name("templates"), viewer.FOLDER])
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    tokens = Tokens(store)
    app.register_blueprint(voting_calls(store, tokens))
    dashboard = [dashboard_pages(store, controls, create_app)] if controls else []
    for pages in (arrival_pages(store, tokens), image_routes(store), *dashboard):
        pages.after_request(_with_headers)
        app.register_blueprint(pages)

    @app.get(f"/static/<any{viewer.SCRIPTS}:script>")
    def viewer_script(script: str) -> Response:
        return send_from_directory(viewer.FOLDER, script)

    @app.get("/health")
    def health() -> dict[str, str]:
        studies.study_ids(store)
        return {"status": "ok"}

    app.register_error_handler(Exception, _explain)
    return app


def _with_headers(reply: Response) -> Response:
    if reply.mimetype == "text/html":
        for name, value in _PAGE_HEADERS.items():
            reply.headers.setdefault(name, value)
    return reply


def _explain(error: Exception) -> ResponseReturnValue:
    """Answer in the caller's own format. The cause of a failure goes to the log, never to a worker."""
    if isinstance(error, HTTPException):
        status, message = error.code or 500, error.description
    elif isinstance(error, Refused):
        status, message = 409, str(error)
    else:
        expected, reference = isinstance(error, EvalkitError), f"E{secrets.token_hex(3)}"
        log.error("%s at %s: %s", reference, request.endpoint, error, exc_info=None if expected else error)
        status = 503 if expected else 500
        message = f"The server is having trouble ({reference}). Try again shortly."
    headers = {"Retry-After": "2"} if status in (429, 503) else {}
    if request.path.startswith(("/api/", "/health")):
        return jsonify(error=message), status, headers
    return render_template("error.html", message=message), status, headers
