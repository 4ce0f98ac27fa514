"""The MATLAB files that authors publish. MATLAB counts pixels from 1 and includes both ends."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from subitize.errors import DataError
from subitize.evaluation.datasets.shapes import fill
from subitize.evaluation.datasets.tables import Labels
from subitize.evaluation.names import name_of
from subitize.grids import Bools
from subitize.photo import Box, Size


def read_index(path: Path) -> Labels:
    """`imgIdx.mat`: a name and a count, with `istest` in SOS and the boxes `anno` in MSO."""
    labels: Labels = {}
    with _variables(path) as variables:
        for entry in _structs(variables["imgIdx"]):
            known = labels[name_of(entry["name"])] = {"count": min(4, int(entry["label"]))}
            if "istest" in entry:
                known["split"] = "test" if entry["istest"] else "train"
            if "anno" in entry:
                known["boxes"] = tuple(_box(*row) for row in np.reshape(entry["anno"], (-1, 4)))
    return labels


def read_toronto(path: Path) -> Labels:
    """`origfixdata.mat`: `white{n}` is 1 wherever somebody looked in `n.jpg`."""
    with _variables(path) as variables:
        return {
            str(number): {"fixations": np.argwhere(looked)[:, ::-1].astype(np.float32)}
            for number, looked in enumerate(variables["white"], 1)
        }


def majority_mask(path: Path, size: Size) -> Bools:
    """What at least half of the people marked, in DUT-OMRON's rectangles or SOD's outlines."""
    marks = defaultdict(list)
    with _variables(path) as variables:
        if "SES" in variables:
            for session in _structs(variables["SES"]):
                marks[session["sj"]].append(_inside_outlines(session["obj"], size))
            votes = [np.mean(sessions, 0) for sessions in marks.values()]
        else:
            for row, (top, bottom, left, right, *who) in enumerate(np.atleast_2d(variables["rec"])):
                marks[who[0] if who else row].append(fill([_box(left, top, right, bottom)], size))
            votes = [np.any(rectangles, 0) for rectangles in marks.values()]
    return np.mean(votes, 0) >= 0.5


def _inside_outlines(objects: dict[str, Any], size: Size) -> Bools:
    from scipy.ndimage import binary_fill_holes

    edges = np.zeros(size[::-1], bool)
    for thing in _structs(objects):
        for outline in thing["BND"] if isinstance(thing["BND"], list) else [thing["BND"]]:
            rows, columns = np.reshape(outline, (-1, 2)).astype(int).T - 1
            edges[rows.clip(0, size[1] - 1), columns.clip(0, size[0] - 1)] = True
    return binary_fill_holes(edges)


def _box(left: float, top: float, right: float, bottom: float) -> Box:
    return round(float(left)) - 1, round(float(top)) - 1, round(float(right)), round(float(bottom))


def _structs(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """A struct array arrives as one list a field, or as bare values if it has one element."""
    if not all(isinstance(values, list) for values in fields.values()):
        return [fields]
    return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]


@contextmanager
def _variables(path: Path) -> Iterator[dict[str, Any]]:
    from pymatreader import read_mat  # slow to load, and most sets have no MATLAB file

    try:
        yield read_mat(path)
    except KeyError as error:
        raise DataError(f"{path}: it has no {error}") from error
    except Exception as error:  # SciPy and HDF5 raise many unrelated types
        raise DataError(
            f"{path}: not the MATLAB file that its authors publish ({error})"
        ) from error
