"""Read YAML as nested text, with limits, and remember each key's line."""

from pathlib import Path
from typing import Any

import yaml

from evalkit_analysis.base.errors import EvalkitError

MAX_BYTES = 2**20
MAX_DEPTH = 20
MAX_VALUES = 100_000

Where = tuple[str | int, ...]


def read_yaml(path: Path) -> tuple[Any, dict[Where, int]]:
    """Return a YAML file's content and the line of each key.

    Every value stays text or null, so `007`, `no` and `1.50` reach their setting as they were written.
    """
    if path.stat().st_size > MAX_BYTES:
        raise EvalkitError(f"{path}: the file is over {MAX_BYTES >> 20} MiB. Move long lists to tables.")
    lines: dict[Where, int] = {}
    values = 0

    def refuse(mark: Any, problem: str) -> EvalkitError:
        return EvalkitError(f"{path}, line {mark.line + 1}: {problem}." if mark else f"{path}: {problem}.")

    def convert(node: yaml.Node, where: Where, depth: int) -> Any:
        nonlocal values
        values += 1
        if depth > MAX_DEPTH or values > MAX_VALUES:
            raise refuse(
                node.start_mark, f"aliases expand past {MAX_VALUES:,} values or {MAX_DEPTH} levels. Use fewer"
            )
        if isinstance(node, yaml.SequenceNode):
            return [convert(child, (*where, at), depth + 1) for at, child in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            # JSON, which is also YAML, writes an emoji as two escapes.
            text = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            return None if node.tag.endswith(":null") else text
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise refuse(
                    key.start_mark, "a key must be plain text. Put quotes round text that holds braces"
                )
            if key.value in own:
                raise refuse(key.start_mark, f"{key.value!r} is given twice. Keep one")
            if key.tag.endswith(":merge"):
                for parent in child.value if isinstance(child, yaml.SequenceNode) else [child]:
                    if not isinstance(parent, yaml.MappingNode):
                        raise refuse(key.start_mark, "<< must name a block of settings")
                    inherited = convert(parent, where, depth + 1) | inherited
            else:
                lines[*where, key.value] = key.start_mark.line + 1
                own[key.value] = convert(child, (*where, key.value), depth + 1)
        return inherited | own

    try:
        depth = 0
        for event in yaml.parse(path.read_bytes(), yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise refuse(event.start_mark, f"this is nested over {MAX_DEPTH} levels deep. Flatten it")
        root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        fix = "Indent with spaces, and put quotes round text that holds a colon, a question mark or braces"
        raise refuse(error.problem_mark, f"this is not valid YAML ({error.problem}). {fix}") from None
    except yaml.YAMLError:
        raise refuse(None, "this is not UTF-8 text. Save it as UTF-8") from None
    return (convert(root, (), 0) if root else None), lines
