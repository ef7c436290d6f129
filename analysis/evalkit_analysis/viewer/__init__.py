"""The scripts and buttons that zoom and flip pictures, on the worker's page and in the report."""

from pathlib import Path

FOLDER = Path(__file__).parent
SCRIPTS = ("gestures.js", "viewer.js")
"""Each imports only from those before it."""
