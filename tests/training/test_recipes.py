"""The project's own configs, from start to end, with small networks on drawn photos."""

import csv
import runpy
import sys

import pytest
from support import ROOT, run
from training.scenes import draw_research_sets

from subitize.training.weights import read_checkpoint


@pytest.mark.parametrize("recipe", ["shipped", "full"])
def test_the_shipped_models_recipes(tmp_path, recipe):
    parts = "scout", "teacher", "student", "finish"
    configs = [ROOT / f"configs/{recipe}/{name}.toml" for name in parts]
    (tmp_path / "held-out.csv").write_text("set,image\n")
    small = ["net.encoder=vit_tiny_patch16_224", "pretrained=false", "steps=2", "batch=3"]
    small += ["sizes=[{side=64}]", "stored_side=64", "composites.confidence=0", "validation=0"]
    folders = ["--data", draw_research_sets(tmp_path), "--runs", tmp_path / "runs", "--device=cpu"]
    for config, more in zip(configs, [[], [], *[["teacher.side=64"]] * 2], strict=True):
        done = run("train", config, *folders, *(f"--set={s}" for s in small + more))
        assert done.exit_code == 0, done.stderr
    assert "VOC2007: 5 photos to train on" in done.stderr
    last = read_checkpoint(tmp_path / "runs/finish/model.safetensors")
    assert {"mask", "count", "gaze"} <= {output for _, _, output, _ in last.notes["history"]}
    assert last.weights["encoder.merge.threshold"] >= 0


def test_he_et_als_tables(tmp_path, monkeypatch, machine):
    script = ROOT / "benchmarks/he2017/tables.py"
    folders = [draw_research_sets(tmp_path), "--runs", tmp_path / "runs", "--out", tmp_path]
    monkeypatch.syspath_prepend(script.parent)
    monkeypatch.setattr(sys, "argv", [str(part) for part in (script, *folders, "--scale=smoke")])
    monkeypatch.setattr("subitize.training.loop.hardware", lambda: machine)
    runpy.run_path(str(script), run_name="__main__")

    lines = (tmp_path / "smoke.md").read_text("utf-8").splitlines()
    assert [line[4:11] for line in lines if "###" in line] == [f"Table {n}" for n in (1, 2, 3, 5)]
    with (tmp_path / "smoke.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len({row["network"] for row in rows}) == 11
    assert {row["seed"] for row in rows if row["network"] == "adaptive"} == {"0", "1"}
    assert all(0 <= float(row["value"]) <= 1 for row in rows)
