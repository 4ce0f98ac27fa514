"""The options of detect, cut and crop, as the command line and the server both read them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self, get_args

Format = Literal["png", "jpg", "webp"]
FORMATS: tuple[Format, ...] = get_args(Format)

LONGEST_CROP = 16_000
"""The longest side, in pixels, that a crop may be scaled to."""


@dataclass(frozen=True)
class Shape:
    """The shape of a crop: a ratio, or an exact size in pixels."""

    width: float
    height: float
    exact: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read "16:9", "1.91:1" or "400x300"."""
        number = r"\s*([0-9]{1,6}(?:\.[0-9]{1,6})?)\s*"
        match = re.fullmatch(f"{number}([:/xX\N{MULTIPLICATION SIGN}]){number}", text)
        if match is None or not (float(match[1]) and float(match[3])):
            raise ValueError(f"{text!r} is neither a ratio like 16:9 nor a size like 400x300")
        shape = cls(float(match[1]), float(match[3]), match[2] not in ":/")
        if shape.exact and (shape.width % 1 or shape.height % 1):
            raise ValueError(f"{text!r} is not a size in whole pixels; write a ratio as 1.91:1")
        if shape.exact and max(shape.width, shape.height) > LONGEST_CROP:
            raise ValueError(f"{text!r} is larger than {LONGEST_CROP} pixels a side")
        return shape

    @classmethod
    def parse_all(cls, texts: Iterable[str]) -> tuple[Self, ...]:
        """Each distinct shape in texts that may list several with commas."""
        return tuple(dict.fromkeys(cls.parse(part) for text in texts for part in text.split(",")))

    def __str__(self) -> str:
        return f"{self.width:.12g}{'x' if self.exact else ':'}{self.height:.12g}"

    @property
    def tag(self) -> str:
        """For file names, where colons are not allowed and dots divide the parts."""
        return str(self).replace(":", "-").replace(".", "_")


def check_count(count: int | None) -> int | None:
    """A count that is to steer the model."""
    if count is not None and (isinstance(count, bool) or count not in (1, 2, 3, 4)):
        raise ValueError(f"count must be 1, 2, 3 or 4 (for four or more), not {count!r}")
    return count and int(count)


def parse_counts(text: str) -> tuple[int, ...]:
    """The counts that "0", "2+" or "0,2+" selects."""
    counts: set[int] = set()
    for part in text.split(","):
        if not (match := re.fullmatch(r"\s*([0-4])(\+?)\s*", part)):
            raise ValueError(f"{part!r} is not a count from 0 to 4, or one with a plus, like 2+")
        counts.update(range(int(match[1]), 5 if match[2] else int(match[1]) + 1))
    return tuple(sorted(counts))
