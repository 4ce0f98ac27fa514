"""How near the network's int8 matrix products come to what one core can do."""

import json
import math
from pathlib import Path

import onnxruntime

from benchmarks.speed.measure import cpu, vectors
from subitize.detector import squashed
from subitize.model import SHIPPED, SIDES
from subitize.photo import Photo

PER_CYCLE = {"avx2": 32, "avx_vnni": 64, "avx512_vnni": 128}
"""At two multiplying instructions a cycle. Without VNNI, 32 products and their sums take two."""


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
    per_cycle = max((PER_CYCLE[v] for v in vectors() if v in PER_CYCLE), default=math.nan)
    peak = per_cycle * float(cpu("cpu MHz") or "nan") / 1000
    reached = sum(map(size, products)) / microseconds / 1000
    yield "beside the peak at the stated clock", "G/s", reached, peak
    yield (
        "their share of the network's time",
        "%",
        100 * microseconds / sum(s["dur"] for s in steps),
    )
