"""How near the network's int8 matrix products come to what one core can do."""

import json
import math
import re
from pathlib import Path

import onnxruntime

from subitize.detector import squashed
from subitize.model import SHIPPED, SIDES
from subitize.photo import Photo

PER_CYCLE = 32
"""AVX2 takes two multiplying instructions for 32 products and their sums, and runs two a cycle."""


def rate(bench):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.enable_profiling, options.profile_file_prefix = True, str(bench.scratch / "profile")
    session = onnxruntime.InferenceSession(SHIPPED, options)
    for photo in bench.sample(40):
        session.run(None, {"pixels": squashed(Photo(photo), SIDES["balanced"])[0][None]})
    steps = [e for e in json.loads(Path(session.end_profiling()).read_text()) if e["cat"] == "Node"]
    products = [e for e in steps if e["args"]["op_name"] == "DynamicQuantizeMatMul"]

    def size(step):
        rows, result = (step["args"][f"{end}put_type_shape"][0]["float"] for end in ("in", "out"))
        return math.prod(rows) * result[-1]

    microseconds = sum(step["dur"] for step in products)
    megahertz = float(
        re.search(r"cpu MHz\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1] or "nan"
    )
    reached = sum(map(size, products)) / microseconds / 1000
    yield "beside AVX2's peak at the stated clock", "G/s", reached, PER_CYCLE * megahertz / 1000
    yield (
        "their share of the network's time",
        "%",
        100 * microseconds / sum(s["dur"] for s in steps),
    )
