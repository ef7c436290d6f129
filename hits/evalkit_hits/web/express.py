"""Answer votes and images without Flask's contexts and hooks, which would cost more than the answers do."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask
from werkzeug import Request
from werkzeug.exceptions import HTTPException

_View = TypeVar("_View", bound=Callable[..., Any])


def express(view: _View) -> _View:
    """Mark a view that takes the request as its first argument, needs no context and returns a `Response`."""
    vars(view)["is_express"] = True
    return view


class ExpressFlask(Flask):
    """Calls `express` views directly. Their routes, size limit and error handlers are still the app's."""

    def wsgi_app(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ, populate_request=False)
        request.max_content_length = self.config["MAX_CONTENT_LENGTH"]
        try:
            endpoint, arguments = self.url_map.bind("").match(request.path, request.method)
        except HTTPException:
            return super().wsgi_app(environ, start_response)
        view: Any = self.view_functions[endpoint]
        if request.method == "OPTIONS" or not hasattr(view, "is_express"):
            return super().wsgi_app(environ, start_response)
        try:
            reply = view(request, **arguments)
        except Exception as error:
            with self.request_context(environ):
                reply = self.finalize_request(self.handle_user_exception(error))
        start_response(reply.status, reply.headers.to_wsgi_list())
        # Granian sends a list at once, and streams anything else.
        return [] if request.method == "HEAD" else [reply.get_data()]
