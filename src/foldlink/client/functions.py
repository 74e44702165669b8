"""`foldlink.predict`, `assemble` and `check`: one job on this machine, in one call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from foldlink.client.client import Client
from foldlink.client.jobs import Watcher
from foldlink.options.declarations import keywords_among
from foldlink.options.kinds import PathLike, Paths
from foldlink.options.reference import documents_options
from foldlink.options.rows import Links
from foldlink.plan.findings import Check
from foldlink.results.result import Result
from foldlink.results.screen.screen import Screen


@documents_options
def predict(
    inputs: Paths = (),
    *,
    output: PathLike,
    weights: PathLike | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    msa_server: str | None = None,
    watch: Watcher | None = None,
    # The options of `predict`, written by `make reference`:
    crosslinks: Links | None = None,
    linker: str | Mapping[str, str] | None = None,
    sequences: PathLike | None = None,
    protein_map: Mapping[str, str] | None = None,
    columns: Mapping[str, str | Mapping[str, str]] | None = None,
    min_score: float | Mapping[str, float] | None = None,
    max_score: float | Mapping[str, float] | None = None,
    max_fdr: float | Mapping[str, float] | None = None,
    condition: str | None = None,
    database: PathLike | None = None,
    metagenomic: PathLike | None = None,
    single_sequence: bool = False,
    candidates: Paths | None = None,
    query: str | None = None,
    crop: int | None = None,
    geometry: PathLike | None = None,
    restraints: Literal["all", "distance", "orientation"] = "all",
    fold_with_links: bool = False,
    refine: bool = False,
    em_map: PathLike | None = None,
    resolution: float | None = None,
    binding_sites: Paths | None = None,
    b_factors: str | Mapping[str, str] | None = None,
    predicted: Paths | None = None,
    homologues: Paths | None = None,
    rank: bool = False,
    domains: Mapping[str, str] | None = None,
    rigid: Iterable[str] | None = None,
    copies: Mapping[str, int | str | range] | None = None,
    symmetry: int | str = 1,
    states: int | None = None,
    contacts: Iterable[tuple[str, str]] | None = None,
    minimize: Literal["rigid", "side-chains", "main-chain", "anneal"] = "main-chain",
    method: Literal["dense", "improvised"] = "dense",
    iterations: int | None = None,
    subset_size: int | None = None,
    noise: float = 2.0,
    max_violated: float = 0.5,
    max_clashes: int = 100,
    models: int | None = None,
    effort: Literal["fast", "standard", "paper"] = "standard",
    engine: Literal["built-in", "rosetta"] = "built-in",
    seed: int = 0,
) -> Result:
    """Model a chain or a complex from sequences, alignments and structures.

    Args:
        inputs: One file or several: FASTA files, alignments and structures. Together they are the
            subunits of one complex, which needs `crosslinks` or `em_map`.
        output: A new or empty folder for the result.
        weights: A folder with the network's weights, in place of a download.
        device: Where the network runs. By default, on a GPU if there is one.
        msa_server: A ColabFold-compatible server to send the sequences to, in place of `database`.
        watch: Called with the `Job` message whenever it changes. Without it, Jupyter shows bars.

    Returns:
        The models and how far to trust them. `read_result(output)` gives the same later.

    Raises:
        InputError: An input or an option must be changed. The message says how.
        FoldlinkError: The job failed for another reason.
    """
    keywords = keywords_among(locals())
    with Client(weights=weights, device=device, msa_server=msa_server) as client:
        return client.predict(inputs, output=output, watch=watch, **keywords)


@documents_options
def assemble(
    inputs: Paths = (),
    *,
    output: PathLike,
    watch: Watcher | None = None,
    # The options of `assemble`, written by `make reference`:
    crosslinks: Links | None = None,
    linker: str | Mapping[str, str] | None = None,
    sequences: PathLike | None = None,
    protein_map: Mapping[str, str] | None = None,
    columns: Mapping[str, str | Mapping[str, str]] | None = None,
    min_score: float | Mapping[str, float] | None = None,
    max_score: float | Mapping[str, float] | None = None,
    max_fdr: float | Mapping[str, float] | None = None,
    condition: str | None = None,
    em_map: PathLike | None = None,
    resolution: float | None = None,
    binding_sites: Paths | None = None,
    b_factors: str | Mapping[str, str] | None = None,
    predicted: Paths | None = None,
    homologues: Paths | None = None,
    domains: Mapping[str, str] | None = None,
    rigid: Iterable[str] | None = None,
    copies: Mapping[str, int | str | range] | None = None,
    symmetry: int | str = 1,
    states: int | None = None,
    contacts: Iterable[tuple[str, str]] | None = None,
    minimize: Literal["rigid", "side-chains", "main-chain", "anneal"] = "main-chain",
    method: Literal["dense", "improvised"] = "dense",
    iterations: int | None = None,
    subset_size: int | None = None,
    noise: float = 2.0,
    max_violated: float = 0.5,
    max_clashes: int = 100,
    models: int | None = None,
    effort: Literal["fast", "standard", "paper"] = "standard",
    engine: Literal["built-in", "rosetta"] = "built-in",
    seed: int = 0,
) -> Result:
    """Place known structures so that they satisfy crosslinks and fit a map. It needs no weights.

    Args:
        inputs: PDB or mmCIF files. The chains of one file move as one. Given only one, this moves
            its domains.
        output: A new or empty folder for the result.
        watch: Called with the `Job` message whenever it changes. Without it, Jupyter shows bars.

    Returns:
        The models and how far to trust them. `read_result(output)` gives the same later.

    Raises:
        InputError: An input or an option must be changed. The message says how.
        FoldlinkError: The job failed for another reason.
    """
    keywords = keywords_among(locals())
    with Client() as client:
        return client.assemble(inputs, output=output, watch=watch, **keywords)


@documents_options
def rank(
    models: Paths,
    *,
    output: PathLike,
    watch: Watcher | None = None,
    # The options of `rank`, written by `make reference`:
    crosslinks: Links | None = None,
    linker: str | Mapping[str, str] | None = None,
    sequences: PathLike | None = None,
    protein_map: Mapping[str, str] | None = None,
    columns: Mapping[str, str | Mapping[str, str]] | None = None,
    min_score: float | Mapping[str, float] | None = None,
    max_score: float | Mapping[str, float] | None = None,
    max_fdr: float | Mapping[str, float] | None = None,
    condition: str | None = None,
    em_map: PathLike | None = None,
    resolution: float | None = None,
    binding_sites: Paths | None = None,
    b_factors: str | Mapping[str, str] | None = None,
    states: int | None = None,
) -> Result:
    """Order existing models of one protein or complex by crosslinks, a map and other evidence.

    Args:
        models: PDB or mmCIF files, and predictors' folders or zip archives. Their chains are
            matched by sequence. No atom moves, but with a map each model is fitted into it.
        output: A new or empty folder for the result.
        watch: Called with the `Job` message whenever it changes. Without it, Jupyter shows bars.

    Returns:
        Every model, best first, each with its `source` and its `evidence`.

    Raises:
        InputError: An input or an option must be changed. The message says how.
        FoldlinkError: The job failed for another reason.
    """
    keywords = keywords_among(locals(), "rank")
    with Client() as client:
        return client.rank(models, output=output, watch=watch, **keywords)


@documents_options
def check(
    inputs: Paths = (),
    *,
    structures: PathLike | None = None,
    groups: bool = False,
    alphafold_db: bool = False,
    # The options of `check`, written by `make reference`:
    crosslinks: Links | None = None,
    linker: str | Mapping[str, str] | None = None,
    sequences: PathLike | None = None,
    protein_map: Mapping[str, str] | None = None,
    columns: Mapping[str, str | Mapping[str, str]] | None = None,
    min_score: float | Mapping[str, float] | None = None,
    max_score: float | Mapping[str, float] | None = None,
    max_fdr: float | Mapping[str, float] | None = None,
    condition: str | None = None,
    database: PathLike | None = None,
    single_sequence: bool = False,
    candidates: Paths | None = None,
    query: str | None = None,
    em_map: PathLike | None = None,
    resolution: float | None = None,
    binding_sites: Paths | None = None,
    b_factors: str | Mapping[str, str] | None = None,
    predicted: Paths | None = None,
    homologues: Paths | None = None,
    domains: Mapping[str, str] | None = None,
    rigid: Iterable[str] | None = None,
    copies: Mapping[str, int | str | range] | None = None,
    symmetry: int | str = 1,
    states: int | None = None,
    contacts: Iterable[tuple[str, str]] | None = None,
    effort: Literal["fast", "standard", "paper"] = "standard",
) -> Check:
    """Read and map a job's files, and estimate its time and memory. It computes no model.

    Args:
        inputs: FASTA files, alignments and structures. Without any, the tables are only read.
        structures: A folder of structures, in place of `inputs`: check a `screen` of them.
        groups: As for `screen`.
        alphafold_db: Check a screen that downloads its missing structures. This sends nothing.

    Returns:
        The subunits, how each protein was matched, and each row's fate. If the tables read but
        allow no job, its `refusal` says why.

    Raises:
        InputError: A file cannot be read, or an option must be changed.
    """
    keywords = keywords_among(locals())
    return Client().check(
        inputs, structures=structures, groups=groups, alphafold_db=alphafold_db, **keywords
    )


@documents_options
def screen(
    *,
    structures: PathLike | None = None,
    output: PathLike,
    groups: bool = False,
    alphafold_db: bool = False,
    weights: PathLike | None = None,
    device: Literal["auto", "cpu", "cuda"] | None = None,
    msa_server: str | None = None,
    watch: Watcher | None = None,
    notify: Callable[[list[str]], None] | None = None,
    # The options of `screen`, written by `make reference`:
    crosslinks: Links | None = None,
    linker: str | Mapping[str, str] | None = None,
    sequences: PathLike | None = None,
    protein_map: Mapping[str, str] | None = None,
    columns: Mapping[str, str | Mapping[str, str]] | None = None,
    min_score: float | Mapping[str, float] | None = None,
    max_score: float | Mapping[str, float] | None = None,
    max_fdr: float | Mapping[str, float] | None = None,
    condition: str | None = None,
    database: PathLike | None = None,
    metagenomic: PathLike | None = None,
    single_sequence: bool = False,
    b_factors: str | Mapping[str, str] | None = None,
    effort: Literal["fast", "standard", "paper"] = "standard",
    seed: int = 0,
) -> Screen:
    """Model every linked pair of proteins in a study, and rank the pairs.

    A pair that fails raises nothing. Calling this again resumes a screen that was stopped.

    Args:
        structures: A folder of PDB or mmCIF files, with any confidence files. It may have
            subfolders, and may hold many more proteins than the study.
        output: A new or empty folder, or that of an earlier run to resume.
        groups: Also assemble groups of 3 to 6 proteins in which every pair is linked.
        alphafold_db: Download missing structures. Their accessions leave this machine.
        weights: As for `predict`, for the proteins that are folded.
        device: Likewise.
        msa_server: Likewise. The sequences of the proteins that have no structure are sent to it.
        watch: Called with the `Job` message whenever it changes. Without it, Jupyter shows a bar.
        notify: Called with notices about the inputs. Without it, they are warnings.

    Returns:
        The pairs, best first, and the proteins. `read_screen(output)` gives the same later.

    Raises:
        InputError: An input or an option must be changed. The message says how.
        FoldlinkError: The job failed for another reason.
    """
    keywords = keywords_among(locals(), "screen")
    with Client(weights=weights, device=device, msa_server=msa_server) as client:
        return client.screen(
            structures=structures,
            output=output,
            groups=groups,
            alphafold_db=alphafold_db,
            watch=watch,
            notify=notify,
            **keywords,
        )
