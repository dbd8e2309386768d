"""Group labels, whose spellings are merged unless the user asks otherwise, and never silently."""

import unicodedata
from dataclasses import dataclass, field

from htlcheck.inputs.tables import label_key

MOST_SHOWN = 5


@dataclass
class Labels:
    """The labels of one column. Pass every cell through `key`, then report `notes`."""

    column: str
    #: Whether letter case and look-alike characters tell labels apart (--exact-labels).
    exact: bool = False
    #: For each key, its spellings in the order met.
    spellings: dict[str, list[str]] = field(default_factory=dict)

    def key(self, cell: str) -> str:
        # The two encodings of an accent look the same, so they are one spelling.
        spelling = unicodedata.normalize("NFC", cell)
        key = spelling if self.exact else label_key(cell)
        if spelling not in (met := self.spellings.setdefault(key, [])):
            met.append(spelling)
        return key

    def notes(self) -> list[str]:
        merged = [" and ".join(map(repr, met)) for met in self.spellings.values() if len(met) > 1]
        if not merged:
            return []
        more = f" (and so on, for {len(merged)} labels)" if len(merged) > MOST_SHOWN else ""
        return [
            f"In {self.column!r}, spellings were merged into one label: "
            f"{'; '.join(merged[:MOST_SHOWN])}{more}. To keep them apart, pass --exact-labels."
        ]
