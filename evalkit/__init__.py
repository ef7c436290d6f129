"""Ask people whether an image retrieval system is right.

Every command is a function here. Each is imported when it is first used, so importing evalkit is instant.
"""

import importlib
from typing import TYPE_CHECKING, Any

_HOMES = {
    "evalkit.analyzing": ("analyze", "export", "import_votes", "score"),
    "evalkit.batches": ("close", "launch", "pause", "quote_launch", "resume", "sync"),
    "evalkit.demo.run": ("run_demo",),
    "evalkit.serving": ("create_app", "serve"),
    "evalkit.studies.checking": ("check", "init"),
    "evalkit.studies.simulating": ("simulate",),
    "evalkit.upkeep": ("backup", "dashboard_path", "forget", "restore", "status", "workers"),
    "evalkit_analysis.errors": ("EvalkitError",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> Any:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
        return getattr(importlib.import_module(_HOME_OF[name]), name)
