"""Contact precision within the domains of simulated fusions, predicted whole and by domain.

Each fusion joins two chains of data/fold. Its alignment has the homologues of each, padded with
gaps, as a search by domain leaves them. One network predicts.
"""

import numpy as np

from benchmarks.common import weights
from foldlink.core.effort import EFFORTS
from foldlink.core.geometry import CONTACT_BINS, contact_precision
from foldlink.core.inference import InferenceOptions
from foldlink.core.progress import Progress
from foldlink.core.sequence import GAP
from foldlink.core.settings import load_settings
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink_inference.devices import Device
from foldlink_inference.domains import improve_domains
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.prediction import select
from foldlink_inference.training.chains import Rules, select_chains
from foldlink_inference.training.labels import make_labels, true_contacts
from foldlink_inference.weights import load_model
from scripts.reference_data import DATA

FUSIONS = (("T1078", "T1055"), ("T1034", "T1001"), ("T1001", "1QYS_A"), ("T1078", "5L33_A"))


def main() -> None:
    settings, options = load_settings(weights=weights()), InferenceOptions(effort=EFFORTS["fast"])
    ensemble = Ensemble(load_model(settings, Progress())[1], Device(settings.threads))
    rules = Rules(max_resolution=None, max_identity=1, min_homologues=0)
    found = select_chains(DATA / "fold", rules, Progress())[0]
    chains, table = {chain.alignment.parent.name: chain for chain in found}, []
    print(f"{'domain':10}{'depth':>7}{'whole':>8}{'by domain':>11}")
    for names in FUSIONS:
        first, second = (
            read_alignment(InputFile.load(chains[n].alignment)).encode() for n in names
        )
        cut = first.shape[1]
        msa = np.full((len(first) + len(second) - 1, cut + second.shape[1]), GAP, np.uint8)
        msa[: len(first), :cut], msa[np.r_[0, len(first) : len(msa)], cut:] = first, second
        whole = select(ensemble, {0: msa}, options, Progress())
        maps = [whole.geometry.dist[..., CONTACT_BINS].sum(axis=-1)]
        improve_domains(ensemble, {0: msa}, whole, options, Progress())
        maps.append(whole.geometry.dist[..., CONTACT_BINS].sum(axis=-1))
        for name, own, span in zip(names, (first, second), np.s_[:cut, cut:], strict=True):
            truth = true_contacts(make_labels(chains[name].backbone))
            table.append([contact_precision(contacts[span, span], truth) for contacts in maps])
            print(f"{name:10}{len(own):7}{table[-1][0]:8.2f}{table[-1][1]:11.2f}", flush=True)
    print("{:17}{:8.2f}{:11.2f}".format("mean", *np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
