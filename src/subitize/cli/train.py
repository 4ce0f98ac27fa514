from pathlib import Path

import click


@click.command()
@click.argument(
    "configs",
    metavar="CONFIG.toml...",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    nargs=-1,
    required=True,
)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The folder that a config's data paths start from.  [default: the current one]",
)
@click.option(
    "--runs",
    type=click.Path(file_okay=False, path_type=Path),
    default="runs",
    show_default=True,
    help="Each run gets a folder in here, named after its config.",
)
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="Change a key in every config, such as steps=500 or optimiser.rate=1e-4.",
)
@click.option("--resume", is_flag=True, help="Go on with unfinished runs, and skip finished ones.")
@click.option("--overwrite", is_flag=True, help="Replace runs of the same name.")
@click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True
)
@click.option(
    "--precision",
    type=click.Choice(["auto", "float32", "bfloat16"]),
    default="auto",
    show_default=True,
    help="auto is mixed bfloat16 on a GPU that has it, and otherwise float32.",
)
@click.option("--threads", type=click.IntRange(min=1), help="CPU threads for each process.")
def train(
    configs: tuple[Path, ...],
    data: Path,
    runs: Path,
    settings: tuple[str, ...],
    resume: bool,
    overwrite: bool,
    device: str,
    precision: str,
    threads: int | None,
) -> None:
    """Train or fine-tune a network. Several configs run one after another.

    Prints the path of each model, which `subitize export` turns into a file for --model.
    For several GPUs or machines, run it as: torchrun ... -m subitize train ...
    """
    if resume and overwrite:
        raise click.UsageError("pass --resume or --overwrite, not both")
    import torch

    from subitize.cpus import usable_cpus
    from subitize.training import loop
    from subitize.training.config import ConfigError, read_config
    from subitize.training.progress import show_log
    from subitize.training.run import IfExists, Places, Run

    if_exists: IfExists = "resume" if resume else "overwrite" if overwrite else "refuse"
    show_log()
    try:
        checked = [read_config(path, settings) for path in configs]
        if len({config.name for config in checked}) < len(checked):
            raise ConfigError("two of the configs have the same name, and would share a folder")
        places = Places(data, runs)
        for config in checked:  # refuse now, not hours from now
            Run(config, places, if_exists)
        machine = loop.hardware(device, precision)
        torch.set_num_threads(threads or min(torch.get_num_threads(), usable_cpus()))
        for config in checked:
            model = loop.train(config, places, machine, if_exists)
            if machine.is_main_process:
                click.echo(model)
        machine.end_training()
    except ConfigError as error:
        raise click.ClickException(str(error)) from error
