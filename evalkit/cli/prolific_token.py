"""Ask a person for their Prolific token, which is then kept only in this process's environment."""

import os
import sys
from pathlib import Path

import click


def ask_for_token(file: Path, study: str | None = None) -> None:
    """Ask if this study, or any, uses Prolific and no token is set. A script is not asked."""
    from evalkit.api.recruiting import uses_prolific
    from evalkit_hits.recruiters.prolific_api import TOKEN

    (variable,) = TOKEN
    if os.environ.get(variable) or not (sys.stdin and sys.stdin.isatty() and uses_prolific(file, study)):
        return
    prompt = "Prolific API token (not shown or stored; Enter to go without)"
    os.environ[variable] = click.prompt(prompt, "", hide_input=True, show_default=False, err=True)
