"""A quick PNG writer.

Pillow tries every filter on every row, which takes longer than the rest of a large cut-out does.
One fixed filter and ISA-L's deflate are several times quicker, for a file of much the same size.
"""

import struct

import numpy as np
from isal import isal_zlib
from PIL import Image

_COLOUR_TYPES = {"L": 0, "RGB": 2, "RGBA": 6}
_UP = 2  # the filter that stores each row's difference from the one above
_STRIP = 2**16  # pixels worked on at a time, to stay in the CPU's cache


def to_png(image: Image.Image) -> bytes:
    """`image` is grey, RGB or RGBA, with 8 bits a channel."""
    (width, height), deflate = image.size, isal_zlib.compressobj(1)
    header = struct.pack(">2I5B", width, height, 8, _COLOUR_TYPES[image.mode], 0, 0, 0)
    parts = [b"\x89PNG\r\n\x1a\n", _chunk(b"IHDR", header)]
    step = _STRIP // width + 1
    for top in range(0, height, step):
        strip = image.crop((0, top - 1, width, min(top + step, height)))  # row -1 is zeros
        rows = np.asarray(strip).reshape(strip.height, -1)
        filtered = np.empty((len(rows) - 1, 1 + rows.shape[1]), np.uint8)
        filtered[:, 0] = _UP
        np.subtract(rows[1:], rows[:-1], out=filtered[:, 1:])
        if packed := deflate.compress(filtered.data):
            parts.append(_chunk(b"IDAT", packed))
    return b"".join([*parts, _chunk(b"IDAT", deflate.flush()), _chunk(b"IEND", b"")])


def _chunk(kind: bytes, content: bytes) -> bytes:
    check = isal_zlib.crc32(content, isal_zlib.crc32(kind))
    return b"".join([len(content).to_bytes(4), kind, content, check.to_bytes(4)])
