"""A CSV file as a spreadsheet saves it or a person types it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from subitize.errors import DataError
from subitize.evaluation.names import name_of
from subitize.photo import Box

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_SURE_THOUSANDS = re.compile(r"(?<=\d)([\s']|,(?=\d{3}\.)|\.(?=\d{3},))(?=\d{3}\b)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SURE_DECIMAL = re.compile(r"[+-]?(?:\d*([.,])(?:\d{1,2}|\d{4,})|(?:0|\d{4,})([.,])\d{3})")


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]
    decimal_marks: frozenset[str]
    """The marks that the file is known to put before decimals."""

    @property
    def name(self) -> str:
        if not self.text("image"):
            raise self.error("the image's name is missing")
        return name_of(self.text("image"))

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def word(self, column: str) -> str:
        word = unicodedata.normalize("NFKC", self.text(column)).lower()
        if not re.fullmatch(r"[\w-]*", word):
            raise self.error(f"{column} must be one word, not {self.text(column)!r}")
        return word

    def number(self, column: str) -> float:
        text = _SURE_THOUSANDS.sub("", self.text(column)).replace("\N{MINUS SIGN}", "-")
        if not _NUMBER.fullmatch(text):
            raise self.error(f"{column} must be a plain number, not {text!r}")
        if _MAYBE_THOUSANDS.fullmatch(text) and {text[-4]} != self.decimal_marks:
            raise self.error(f"{text!r} may be thousands or a fraction; save without separators")
        return float(text.replace(",", "."))

    def count(self, column: str) -> int:
        """0 to 4. `4+` and anything above 4 are 4."""
        if self.text(column).replace(" ", "") == "4+":
            return 4
        whole = re.fullmatch(r"\+?(\d+)([.,]0*)?", self.text(column))
        if not whole:
            raise self.error(f"{column} must be 0, 1, 2, 3 or 4+, not {self.text(column)!r}")
        return min(4, int(whole[1]))

    def box(self, columns: Sequence[str]) -> Box | None:
        if not any(map(self.text, columns)):
            return None
        x0, y0, x1, y1 = (round(self.number(column)) for column in columns)
        if x1 <= x0 or y1 <= y0:
            raise self.error("a box is left, top, right and bottom, and this one has no area")
        return x0, y0, x1, y1

    def error(self, cause: str) -> DataError:
        return DataError(f"{self.path}, line {self.line}: {cause}")


def read_sheet(path: Path, *columns: str) -> Iterator[Row]:
    """The rows under the first line that names all the `columns`, in any case and order."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from error
    for delimiter in ",;\t|":
        lines = _lines(path, text, delimiter)
        for _, cells in lines:
            header = [cell.lower() for cell in cells]
            if set(columns) <= set(header):
                return _rows(path, header, list(lines), delimiter)
    raise DataError(f"{path}: no header with the columns {', '.join(columns)}")


def _lines(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise DataError(f"{path}, line {reader.line_num}: {error}") from error


def _rows(
    path: Path, header: list[str], lines: list[tuple[int, list[str]]], delimiter: str
) -> Iterator[Row]:
    if twice := {column for column in header if column and header.count(column) > 1}:
        raise DataError(f"{path}: more than one column is called {min(twice)}")
    decimals = (_SURE_DECIMAL.fullmatch(cell) for _, cells in lines for cell in cells)
    marks = frozenset(found[1] or found[2] for found in decimals if found)
    marks = marks or frozenset("" if delimiter == ";" else ".")
    for line, cells in lines:
        row = Row(path, line, dict(zip(header, cells, strict=False)), marks)
        if any(cells[len(header) :]):
            raise row.error(
                "more cells than the header has; put quotes round any that hold a comma"
            )
        if any(cells) and [cell.lower() for cell in cells] != header:
            yield row
