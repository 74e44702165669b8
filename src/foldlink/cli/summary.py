"""A finished job on the terminal."""

import itertools
from pathlib import Path

from foldlink.cli.display import show, show_table
from foldlink.core.confidence import grade
from foldlink.results.result import Result

_GRADE_STYLES = {"poor": "bold red", "uncertain": "yellow"}


def show_result(result: Result, folder: Path | None) -> None:
    models = result.models
    columns = {"Model": [str(model.rank) for model in models]}
    if result.assessment:
        columns["Probability"] = [f"{model.probability:.0%}" for model in models]
        columns["Clashes"] = [str(model.clashes) for model in models]
    else:
        estimates = [model.estimated_tm_score or 0.0 for model in models]
        columns["Energy"] = [f"{model.score:.0f}" for model in models]
        columns["Estimated TM-score"] = [f"{value:.2f} {grade(value)}" for value in estimates]
    if models[0].measured_links:
        columns["Crosslinks met"] = [f"{m.met_links} of {m.measured_links}" for m in models]
    columns["RMSD to model 1"] = [f"{model.rmsd_to_best:.1f} Å" for model in models]
    show()
    show_table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])
    show()
    # The verdict opens with a sentence for each folded chain.
    folded = {
        u.name: u.estimated_tm_score for u in result.subunits if u.estimated_tm_score is not None
    }
    styles = [_GRADE_STYLES.get(grade(estimate)) for estimate in folded.values()]
    for sentence, style in itertools.zip_longest(result.verdict, styles):
        show(sentence, style=style)
    if folder:
        show(f"Open {folder / 'report.html'}; the best model is {folder / 'model_1.pdb'}.")
