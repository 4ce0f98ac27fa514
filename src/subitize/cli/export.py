from pathlib import Path

import click

from subitize.files import whole_file
from subitize.model import SHIPPED


@click.command()
@click.argument(
    "weights", type=click.Path(exists=True, dir_okay=False, path_type=Path), default=SHIPPED
)
@click.option("--out", "-o", type=click.Path(dir_okay=False, path_type=Path), required=True)
@click.option(
    "--precision",
    type=click.Choice(["int8", "float32"]),
    default="int8",
    show_default=True,
    help="int8 is for CPUs, float32 for GPUs. The research networks stay float32.",
)
@click.option(
    "--calibrate",
    "counted",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Fit the count's probabilities to these counted photos, which must be new to the model.",
)
@click.option("--overwrite", is_flag=True, help="Replace --out if it exists.")
def export(weights: Path, out: Path, precision: str, counted: Path | None, overwrite: bool) -> None:
    """Turn trained weights into an ONNX file for --model.

    WEIGHTS is a safetensors checkpoint or an earlier export; the shipped model by default.
    """
    if out.exists() and not overwrite:
        raise click.ClickException(f"{out} exists; pass --overwrite to replace it")
    from subitize.evaluation.datasets import open_dataset
    from subitize.training.calibration import calibrate
    from subitize.training.export import export as to_onnx
    from subitize.training.weights import load_net

    net = load_net(weights)
    if counted:
        click.echo(f"Temperature {calibrate(net, open_dataset(counted)):.2f}", err=True)
    content = to_onnx(net, int8=precision == "int8")
    with whole_file(out) as file:
        file.write(content)
    click.echo(f"Wrote {out} ({len(content) / 1e6:.1f} MB)", err=True)
