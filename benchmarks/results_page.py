"""Write docs/results.md from results_page.md and the CSV files in results/.

python benchmarks/results_page.py
"""

import csv
from collections.abc import Iterable
from pathlib import Path

from jinja2 import StrictUndefined, Template

from subitize.evaluation.reports.markup import markdown_table
from subitize.evaluation.reports.report import Cell, heading, number

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs/results.md"

Row = dict[str, str]


def read(name: str, **wanted: str) -> list[Row]:
    with (HERE / "results" / f"{name}.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if wanted.items() <= row.items()]
    if not rows:
        raise LookupError(f"{name}.csv has no rows with {wanted}")
    return rows


def photos(name: str, **wanted: str) -> str:
    return f"{int(read(name, **wanted)[0]['photos']):,}"


def measured(name: str, note: str = "", **wanted: str) -> dict[str, Row]:
    """By method and metric."""
    methods: dict[str, Row] = {}
    for row in read(name, **wanted):
        methods.setdefault(row["method"] + note, {})[row["metric"]] = row["value"]
    return methods


def published(dataset: str) -> dict[str, Row]:
    return {f"{row['method']} (published)": row for row in read("published", dataset=dataset)}


def table(metrics: str, *groups: dict[str, Row]) -> str:
    keys = metrics.split()
    body = [
        [method, *(number(float(row[key])) if row.get(key) else "" for key in keys)]
        for group in groups
        for method, row in group.items()
    ]
    return markdown([["", *map(heading, keys)], *body])


def beside_u2net(metric: str) -> str:
    """A column a set. Ours are followed by the interval of their difference from U²-Net."""
    header, body = [heading(metric)], {}
    for row in read("u2net", table="masks", metric=metric):
        text = number(float(row["value"]))
        if row["reference"]:
            text += f" ({number(float(row['low']), '+')} to {number(float(row['high']), '+')})"
        else:
            header.append(f"{row['dataset']} ({row['photos']} photos)")
        body.setdefault(row["method"], [row["method"]]).append(text)
    return markdown([header, *body.values()])


def steering(*cases: str) -> str:
    metrics = list(dict.fromkeys(row["metric"] for row in read("steering", dataset=cases[0])))
    body = [
        [
            f"{case} ({photos('steering', dataset=case)})",
            quality,
            *(number(float(row[m])) for m in metrics),
        ]
        for case in cases
        for quality, row in measured("steering", dataset=case).items()
    ]
    return markdown([["Photos", "", *(m.replace("_", " ").capitalize() for m in metrics)], *body])


def speed() -> str:
    rows = read("scoring_speed")
    plain = float(rows[0]["seconds"])
    body = (
        [row["program"], row["processes"], row["seconds"], f"{float(row['seconds']) / plain:.2f}"]
        for row in rows
    )
    return markdown([["", "Processes", "Seconds", "Share of the loop's time"], *body])


def markdown(rows: Iterable[list[str]]) -> str:
    return markdown_table([[Cell(text) for text in row] for row in rows])


def page() -> str:
    text = (HERE / "results_page.md").read_text("utf-8")
    tools = (photos, measured, published, table, beside_u2net, steering, speed)
    template = Template(text, undefined=StrictUndefined, keep_trailing_newline=True)
    return template.render({tool.__name__: tool for tool in tools})


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
