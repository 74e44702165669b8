"""`foldlink weights` and `foldlink train`. They import the inference tier only when they run."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import click

from foldlink.cli import options
from foldlink.cli.display import Bars, say, show
from foldlink.client.output import check_folder, staged
from foldlink.core.errors import InputError
from foldlink.core.progress import Progress
from foldlink.core.settings import load_settings
from foldlink.formats.tables.writer import write_csv

_COUNT = click.IntRange(1)


@click.command()
@options.weights
@click.option("-o", "--output", type=options.PATH, metavar="DIR", help="Also put the model here.")
def weights(weights: Path | None, output: Path | None) -> None:
    """Fetch, check and convert the network's weights now, instead of at the first job.

    A folder written with -o serves as --weights where there is no TensorFlow and no network.
    """
    from foldlink_inference.model import MANIFEST, read_model, write_model
    from foldlink_inference.weights import load_model, offered_model

    settings = load_settings(weights=weights)
    if output and (output / MANIFEST).exists():
        manifest, _ = read_model(output)
        if manifest.digest != offered_model(settings).digest:
            raise InputError(f"{output} holds another model, {manifest.name}")
    else:
        if output:
            check_folder(output)
        with Bars() as bars:
            manifest, networks = load_model(settings, Progress(bars.show_activity))
        if output:
            with staged(output) as draft:
                draft.mkdir()
                write_model(draft, manifest.name, networks, manifest.training)
    show(f"{manifest.name} is ready: {manifest.networks} networks, SHA-256 {manifest.digest}")


@click.command(context_settings={"show_default": True})
@click.argument("data", type=click.Path(path_type=Path, exists=True, file_okay=False))
@options.output("DIR", "A new or empty folder, or that of an earlier run to resume.")
@click.option("--name", help="What results call the model.  [default: DIR's name]")
@click.option("--fine-tune", is_flag=True, help="Start from the released networks, or --weights.")
@options.weights
@click.option("--networks", type=_COUNT, default=5, help="Each gets a 95/5 split of its own.")
@click.option("--epochs", type=_COUNT, default=100)
@click.option("--blocks", type=_COUNT, help="Residual blocks of a new network.  [default: 61]")
@click.option("--channels", type=_COUNT, help="Its width.  [default: 64]")
@click.option("--crop", type=click.IntRange(16), default=300, help="Residues in one example.")
@click.option("--learning-rate", type=click.FloatRange(0, 1, min_open=True), default=1e-4)
@click.option(
    "--max-resolution",
    type=click.FloatRange(0),
    default=2.5,
    help="In Å, by X-rays; 0 takes structures of any origin.",
)
@click.option("--min-length", type=_COUNT, default=40)
@click.option("--max-identity", type=click.FloatRange(0, 1), default=0.3)
@click.option("--min-homologues", type=click.IntRange(0), default=100)
@click.option("--seed", type=click.IntRange(0), default=0)
def train(
    data: Path, output: Path, name: str | None, fine_tune: bool, weights: Path | None, **given: Any
) -> None:
    """Train networks on the structures and alignments in the folder DATA.

    NAME.a3m or NAME_CHAIN.a3m goes with NAME.pdb or NAME.cif. Run the same command again to
    resume, with more --epochs if you like. The result, DIR/model, serves as --weights.
    """
    from foldlink_inference import architecture
    from foldlink_inference.training.chains import Rules, select_chains
    from foldlink_inference.weights import load_model

    if fine_tune and (given["blocks"] or given["channels"]):
        raise InputError(
            "--fine-tune keeps a network's size, so it takes no --blocks or --channels"
        )
    if weights and not fine_tune:
        raise InputError("--weights needs --fine-tune; otherwise training starts from scratch")
    name = output.resolve().name if name is None else name
    if not 0 < len(name) <= 200:
        raise InputError("--name needs 1 to 200 characters")
    if not (output / "chains.csv").exists():
        check_folder(output)
    rules = Rules(**{key: given[key] for key in Rules.__annotations__})
    with Bars() as bars:
        progress = Progress(bars.show_activity)
        chains, reasons = select_chains(data, rules, progress)
        output.mkdir(parents=True, exist_ok=True)
        if not (output / "run.json").exists():
            rows = [
                ("chain", "left_out_because"),
                *((c.name, "") for c in chains),
                *reasons.items(),
            ]
            (output / "chains.csv").write_bytes(write_csv(rows))
        if not chains:
            commonest = Counter(reasons.values()).most_common(1)[0][0]
            raise InputError(
                f"no chain passes the rules ({commonest}); see {output / 'chains.csv'}"
            )
        say(
            f"{len(chains):,} chains pass and {len(reasons):,} do not; see {output / 'chains.csv'}."
        )
        start = load_model(load_settings(weights=weights), progress)[1] if fine_tune else []

        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
        os.environ["KERAS_BACKEND"] = "tensorflow"
        from foldlink_inference.training.learner import choose_strategy, is_blind_to_gpus
        from foldlink_inference.training.run import Recipe, Run

        shape = (
            architecture.shape(start[0]) if start else (architecture.BLOCKS, architecture.CHANNELS)
        )
        recipe = Recipe(
            blocks=given["blocks"] or shape[0],
            channels=given["channels"] or shape[1],
            **{key: given[key] for key in ("crop", "learning_rate", "seed")},
        )
        strategy = choose_strategy()
        say(f"Training on {', '.join(strategy.extended.worker_devices)}.")
        if is_blind_to_gpus():
            say("Note: to train on a GPU, replace tensorflow-cpu by 'tensorflow[and-cuda]'.")
        run = Run(
            folder=output,
            chains=chains,
            recipe=recipe,
            start=start,
            strategy=strategy,
            progress=progress,
            report=say,
        )
        manifest = run.train(name, given["networks"], given["epochs"])
    show(f"Wrote {output / 'model'}, with SHA-256 {manifest.digest}. Give it as --weights.")
