"""A photo, its labels and its predictions are matched by file name, less folder and extension."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path, PureWindowsPath

from subitize.errors import DataError

PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".avif", ".heic", ".tif", ".tiff", ".bmp", ".gif")
MAPS = (*PICTURES, ".npy")


def name_of(file: str) -> str:
    plain = unicodedata.normalize("NFC", file).replace("\N{NO-BREAK SPACE}", " ")
    path = PureWindowsPath(plain)  # splits at either slash
    return path.stem if path.suffix.lower() in (*MAPS, ".mat") else path.name


def by_name(
    folder: Path, suffixes: Collection[str], ending: str = "", prefer_png: bool = False
) -> dict[str, Path]:
    """The folder's visible files whose names have the `ending`, which is dropped."""
    found = defaultdict(list)
    for path in sorted(folder.iterdir()):
        name = name_of(path.name)
        if path.suffix.lower() in suffixes and name.endswith(ending) and path.name[0] != ".":
            found[name.removesuffix(ending)].append(path)
    for paths in found.values():
        if prefer_png:  # of a map saved twice, the lossless copy
            paths[:] = [path for path in paths if path.suffix.lower() == ".png"] or paths
        if len(paths) > 1:
            raise DataError(f"{paths[0]} and {paths[1].name} share a name; rename or remove one")
    return {name: paths[0] for name, paths in found.items()}
