"""Serve the studies' images, the parts of large ones, and the images that checks make."""

import re
import threading

from cachetools import LRUCache, cached
from flask import Blueprint, Response
from werkzeug import Request
from werkzeug.exceptions import NotFound

from evalkit_analysis.stills.stored import content_type, tiles_of
from evalkit_hits.store.database import Store
from evalkit_hits.store.pictures import picture_part, picture_starting
from evalkit_hits.web import limits
from evalkit_hits.web.check_names import image_named, keyed_hash
from evalkit_hits.web.express import express

_CACHED_BYTES = 128 * 2**20  # of images, and as much again of checks
_NAME = re.compile("[0-9a-f]{24}")
_NO_IMAGE = "There is no such image."
# A page reads an image with a script, to follow its progress. From a CDN, that needs permission.
_HEADERS = {"Cache-Control": "public, max-age=604800, immutable", "Access-Control-Allow-Origin": "*"}


def image_routes(store: Store) -> Blueprint:
    """Build the routes below `/i`. All end in `.jpg`, as CDNs go by the ending to decide what to cache."""
    routes = Blueprint("images", __name__)
    rate = limits.RateLimit(limits.PER_ADDRESS, store.clock)
    secret = store.keys["signing"]
    routes.record_once(lambda setup: setup.app.config.update(IMAGE_KEY=secret))  # `screens` names checks
    one_at_a_time = threading.Lock()  # so that a check is made once, and a rush takes no more memory

    def admit(request: Request, name: str) -> None:
        rate.count(limits.client_address(request))
        if not _NAME.fullmatch(name):
            raise NotFound(_NO_IMAGE)

    @cached(LRUCache(_CACHED_BYTES, getsizeof=lambda sides: sum(map(len, sides))))
    def both_sides(source: str, variant: int) -> tuple[bytes, bytes]:
        from evalkit_analysis.stills.checks import check_images

        original = picture_starting(store, source)
        if original is None:
            raise NotFound(_NO_IMAGE)
        seed = int.from_bytes(keyed_hash(f"{source} {variant}".encode(), secret))
        return check_images(original, seed)

    @cached(LRUCache(_CACHED_BYTES, getsizeof=len), key=lambda _, name: name, lock=threading.Lock())
    def content(request: Request, name: str) -> bytes:
        admit(request, name)
        if stored := picture_starting(store, name):
            return stored
        check = image_named(name, secret)
        if check is None:
            raise NotFound(_NO_IMAGE)
        with one_at_a_time:
            intact, scrambled = both_sides(check.source, check.variant)
        return scrambled if check.scrambled else intact

    @routes.get("/i/<name>.jpg")
    @express
    def image(request: Request, name: str) -> Response:
        return _reply(content(request, name))

    @routes.get("/i/<int(max=999):level>/<int(max=999):row>/<int:first>-<int:last>/<name>.jpg")
    @express
    def tiles(request: Request, name: str, level: int, row: int, first: int, last: int) -> Response:
        admit(request, name)
        some = tiles_of(picture_part(store, name, level, row) or b"")[first : last + 1]
        if not some:
            raise NotFound(_NO_IMAGE)
        return _reply(b"".join(some))

    return routes


def _reply(file: bytes) -> Response:
    return Response(file, content_type=content_type(file), headers=_HEADERS)
