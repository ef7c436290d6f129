"""Who may use the dashboard: a cookie admits, and a change also needs the form's own token."""

import hmac

from flask import Blueprint, Response, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Forbidden

from evalkit_hits.store.database import Store
from evalkit_hits.web import limits

_CHANGES_NOTHING = "dashboard.in_preview"
_PICTURE = "dashboard.report_picture"


def restrict(pages: Blueprint, store: Store) -> None:
    """Put every route of ``pages`` behind the database's dashboard key."""
    key, rate = store.keys["dashboard"], limits.RateLimit(limits.PER_ADDRESS, store.clock)

    def derived(use: str) -> str:
        return hmac.digest(key.encode(), use.encode(), "sha256").hex()

    # Browsers share cookies between the ports of a host, so each database has a name of its own.
    cookie, ticket, form_token = f"evalkit_{derived('name')[:8]}", derived("cookie"), derived("form")

    @pages.before_request
    def admit() -> ResponseReturnValue | None:
        rate.count(limits.client_address(request))
        # A sandboxed report sends no cookie, so its pictures' addresses carry a pass that opens nothing else.
        g.picture_pass = derived("pictures")
        if request.endpoint == _PICTURE and _matches(request.args.get("pass"), g.picture_pass):
            return None
        if _matches(request.args.get("key"), key):
            reply = redirect(url_for(".overview"), 303)
            secure = request.is_secure or request.headers.get("X-Forwarded-Proto") == "https"
            reply.set_cookie(cookie, ticket, path="/admin", httponly=True, samesite="Lax", secure=secure)
            return reply
        if not _matches(request.cookies.get(cookie), ticket):
            raise Forbidden(
                "Open the dashboard by the link that `evalkit serve` or `evalkit status --link` prints."
            )
        changes = request.method == "POST" and request.endpoint != _CHANGES_NOTHING
        if changes and not _matches(request.form.get("token"), form_token):
            raise Forbidden("That form did not come from the dashboard. Reload the page.")
        return None

    @pages.after_request
    def unframed(reply: Response) -> Response:
        reply.headers["X-Frame-Options"] = "DENY"
        return reply

    @pages.context_processor
    def with_form_token() -> dict[str, str]:
        return {"form_token": form_token}


def _matches(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(), secret.encode())
