"""Store a study's images under meaningless names, and find them again."""

import secrets
from collections.abc import Iterator, Mapping

import sqlalchemy as sql

from evalkit_analysis.base.spool import Spool
from evalkit_analysis.stills.stored import split
from evalkit_hits.store.database import Store
from evalkit_hits.store.schema import image_parts, images

_ADD_IMAGE, _ADD_PART = images.insert(), image_parts.insert()
_PART = sql.select(image_parts.c.content).filter_by(
    image=sql.bindparam("image"), level=sql.bindparam("level"), position=sql.bindparam("position")
)


def add_picture(connection: sql.Connection, study_id: int, item: str, content: bytes) -> None:
    """Store an item's image, with each of its parts in a row of its own."""
    name, (head, parts) = secrets.token_hex(12), split(content)
    connection.execute(_ADD_IMAGE, {"study_id": study_id, "name": name, "item": item, "content": head})
    for (level, position), part in parts.items():
        connection.execute(_ADD_PART, {"image": name, "level": level, "position": position, "content": part})


def discard_pictures(connection: sql.Connection, study_id: int) -> None:
    """Delete all of a study's images."""
    own = sql.select(images.c.name).filter_by(study_id=study_id)
    connection.execute(image_parts.delete().where(image_parts.c.image.in_(own)))
    connection.execute(images.delete().filter_by(study_id=study_id))


def picture_starting(store: Store, digits: str) -> bytes | None:
    """Return the head of the image whose name is, or starts with, some hexadecimal ``digits``."""
    named = images.c.name.between(digits, digits.ljust(24, "f"))
    with store.reading() as connection:
        content: bytes | None = connection.scalar(sql.select(images.c.content).where(named))
        return content


def picture_part(store: Store, name: str, level: int, position: int) -> bytes | None:
    """Return one part of a large image."""
    with store.reading() as connection:
        content: bytes | None = connection.scalar(
            _PART, {"image": name, "level": level, "position": position}
        )
        return content


def pictures(store: Store, study_id: int) -> Mapping[str, bytes]:
    """Return a study's images whole, by item. They are read a few at a time, so that memory stays flat."""
    with store.reading() as connection:
        return Spool(_whole(connection, study_id))


def _whole(connection: sql.Connection, study_id: int) -> Iterator[tuple[str, bytes]]:
    has_parts = sql.exists().where(image_parts.c.image == images.c.name).label("has_parts")
    heads = sql.select(images, has_parts).where(images.c.study_id == study_id)
    in_order = sql.select(image_parts.c.content).order_by("level", "position")
    for head in connection.execute(heads.execution_options(yield_per=8)):
        parts = connection.scalars(in_order.filter_by(image=head.name)).all() if head.has_parts else ()
        yield head.item, b"".join([head.content, *parts])
