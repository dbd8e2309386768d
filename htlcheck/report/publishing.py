"""Putting a report's files in place."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

FIXED_FILES = ("index.html", "results.json", "replicates.csv")
_OWN_FILE = re.compile(r"(figures|tables)/[a-z0-9_-]+\.(pdf|svg|tex)")


def publish(files: dict[str, bytes], folder: Path) -> None:
    """All files are written before any is replaced, so a full disk leaves the old report whole."""
    outdated = set(_files_of_last_report(folder)) - set(files)
    drafts = {name: folder / f"{name}.{os.getpid()}.part" for name in files}
    try:
        for name, draft in drafts.items():
            draft.parent.mkdir(exist_ok=True)
            draft.write_bytes(files[name])
        for name, draft in drafts.items():
            draft.replace(folder / name)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
    for name in outdated:
        (folder / name).unlink(missing_ok=True)


def _files_of_last_report(folder: Path) -> list[str]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = json.loads((folder / "results.json").read_bytes())["files"]
        return [name for name in listed if _OWN_FILE.fullmatch(name)]
    return []
