"""The files beside the page: JSON and CSV."""

import csv
import io
import json
from typing import Any

from htlcheck.report.text import csv_cell


def json_text(document: dict[str, Any]) -> str:
    """One line for each record: small, and readable in a diff."""

    def dumped(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    def field(value: Any) -> str:
        if isinstance(value, list) and value:
            return "[\n  " + ",\n  ".join(map(dumped, value)) + "\n ]"
        return dumped(value)

    return "{\n" + ",\n".join(f" {dumped(k)}: {field(v)}" for k, v in document.items()) + "\n}\n"


def csv_text(rows: list[dict[str, Any]]) -> str:
    columns = list(dict.fromkeys(key for row in rows for key in row)) or ["id"]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(csv_cell, columns))
    writer.writerows([csv_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()
