"""Our own search arrays: bars on grey, of which one differs in colour, orientation or size."""

import colorsys
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

KINDS = ("colour", "orientation", "size")
CELLS, CELL = 5, 96
CHANCE = 1 / CELLS**2
_FINER = 3  # drawn this much larger, for smooth edges


class Array(NamedTuple):
    picture: Image.Image
    odd: tuple[int, int]
    """Its row and column. Every cell is as likely, so a centre bias does no better than chance."""

    def found_by(self, saliency: np.ndarray) -> bool:
        """Whether the map's peak is in the odd one's cell."""
        row, column = np.unravel_index(saliency.argmax(), saliency.shape)
        return (row // CELL, column // CELL) == self.odd


def search_array(kind: str, seed: int) -> Array:
    """The odd bar has the opposite hue, is turned by a right angle, or is 1.8 times as large."""
    random = np.random.default_rng([KINDS.index(kind), seed])
    odd, hue, angle = divmod(int(random.integers(CELLS**2)), CELLS), *random.random(2)
    picture = Image.new("RGB", (CELLS * CELL * _FINER,) * 2, "grey")
    for row, column in np.ndindex(CELLS, CELLS):
        colour, orientation, size = ((row, column) == odd and kind == k for k in KINDS)
        centre = complex(*(np.array([column, row]) + 0.5 + random.uniform(-0.07, 0.07, 2)))
        turn = (1.8 if size else 1) * np.exp(1j * np.pi * (angle + orientation / 2))
        corners = centre + turn * (
            0.21 * np.array([1, 1, -1, -1]) + 0.06j * np.array([1, -1, -1, 1])
        )
        rgb = colorsys.hsv_to_rgb((hue + colour / 2) % 1, 0.9, 230)
        points = [(z.real, z.imag) for z in corners * CELL * _FINER]
        ImageDraw.Draw(picture).polygon(points, tuple(map(round, rgb)))
    return Array(picture.reduce(_FINER), odd)
