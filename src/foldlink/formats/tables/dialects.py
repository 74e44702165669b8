"""What each program calls its columns. A new format with a header is one entry of DIALECTS."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SITES = ("protein1", "residue1", "protein2", "residue2")
# The roles that a user can assign. With start1, residue1 counts from that position of the protein.
ROLES = (
    *(*SITES, "start1", "start2", "peptide1", "peptide2"),
    *("linker", "max_distance", "decoy", "score", "fdr", "spectra"),
    *("state", "log2_ratio", "ratio", "p_value"),
)
RUNS_OF = "seen:"  # Before a condition's name, the role of the columns of its runs.
# For a table of mono-links alone, a user names these two in place of SITES.
ONE_SITE = {"protein": "protein1", "residue": "residue1"}


@dataclass(frozen=True, eq=False)
class Dialect:
    """One program's table.

    A column is found by its role's pattern, a regular expression over headers in lower case
    without spaces or punctuation. Of several patterns, with spaces between, the first that a table
    has wins. In a role and its pattern, "#" stands for each end of the link in turn. The second
    column with one header also answers to HEADER@2. These roles exist beyond ROLES:

    - link#, peptide_start#: the linked position in the peptide; the peptide's in the protein
    - letter#: the linked amino acid
    - decoy#, decoy3: further decoy flags
    - type: monolink, loop link and so on
    - loop#, monolink: the sites of such rows, where they have columns of their own
    - id: xQuest's two peptides and their linked positions
    - sites, experiment, reference: xTract's whole link, and the two conditions of its ratio
    - pairs, peptides, order: pLink's whole links, its two peptides, and its first column
    - fate, pairing, naming, score_rank: what Foldlink's own files add
    - signature: a column that only tells the format

    Attributes:
        name: The format, as `foldlink check` shows it.
        needed: Patterns of the columns that tell this format from the others.
        optional: Patterns of further columns. They add to COMMON_COLUMNS, or replace them.
        ends: What stands for "#" in the headers of the first and of the second end.
        lower_is_better: Of its scores.
        zero_is_first: Position 0 stands for the N-terminus.
        first_start: The start position of a protein's first peptide.
        codes: For some roles, the word that each of the program's numbers stands for.
        lower_case_residues: In its peptides, a modified residue is in lower case.
        strict: It is written by hand, so anything doubtful is refused, and no name is split.
    """

    name: str
    needed: Mapping[str, str]
    optional: Mapping[str, str] = field(default_factory=dict)
    ends: tuple[str, str] = ("1", "2")
    lower_is_better: bool = False
    zero_is_first: bool = False
    first_start: int = 1
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    lower_case_residues: bool = False
    strict: bool = False


# Of a link or a spectrum. The rates of proteins and of their pairs say nothing of one row.
_LEVEL = "(link|crosslink|xl|residuepair|rp|csm|psm|validator|percolator|global)(level)?"
_RATE = "(fdr|qval(ue)?|falsediscoveryrate)((in)?percent)?"
COMMON_COLUMNS = {
    "linker": "(cross?|x)?linker(s|name|type)? reagent",
    "max_distance": "(max(imum)?(c[aα])*(dist(ance)?|length)|upper(bound|limit)|"
    "dist(ance)?(bound|cutoff|limit|threshold))(c[aα])*(in)?(a|å|[aå]ngstr[oö]ms?|nm)?",
    "decoy": "(is|target)?decoy decoytype istd",
    "decoy#": "decoy#",
    "decoy3": "isdd",
    "score": "score",
    "fdr": f"fdr {_RATE} {_LEVEL}{_RATE} {_RATE}{_LEVEL} local{_RATE}",
    "spectra": "(n|no|num(ber)?|count|total)?(of)?(spectra|csms|psms)(count)? "
    "(spectral|spectrum|csm|psm)counts? nseen",
    # The last is the header in Chen et al., Mol Cell Proteomics 15:2730 (2016).
    "state": "states? conditions? quantitationsummary",
    "log2_ratio": "log2(ratio|fc|foldchange)",
    "p_value": "adj(usted)?pval(ue)?|padj pval(ue)?",
    "peptide#": "pep(tide)?(seq(uence)?)?# sequence# #peptide pep#sequence",
    "peptide_start#": "peppos# (pep(tide)?)?start#",
    "link#": "linkpos# #peptide(crosslink)?position",
}
_XI = {"protein#": "protein#"}
_PLINK = {"pairs": "proteins", "type": "peptidetype"}
_PLINK_OTHERS = {"peptides": "peptide", "decoy": "(is)?decoy decoytype", "decoy3": "targetdecoy"}
# In its unfiltered file. Target_Decoy counts the peptides that are targets.
_PLINK_CODES = {"decoy3": {"2": "TT", "1": "TD", "0": "DD"}, "type": {"0": "regular"}}
_OWN_COLUMNS = {"type": "type", "pairing": "pairing", "naming": "naming", "score_rank": "scorerank"}

PLAIN = Dialect(
    "plain",
    {"protein#": "(prot(ein)?|chain)#", "residue#": "res(idue)?#"},
    {"type": "(link)?type"},
    ends=("[1a]", "[2b]"),
    strict=True,
)
MONOLINKS = Dialect(
    "mono-link", {"protein1": "(prot(ein)?|chain)1?", "residue1": "res(idue)?1?"}, strict=True
)
WITHIN_ONE = Dialect(
    "one-protein", {"residue#": PLAIN.needed["residue#"]}, PLAIN.optional, PLAIN.ends, strict=True
)
XTRACT = Dialect(
    "xTract",
    {"sites": "ux?id", "log2_ratio": "log2ratio"},
    {
        "type": "type",
        "experiment": "experiment",
        "reference": "referenceexperiment",
        # Its FDR is that of the change between the conditions, and not of the identification.
        "p_value": "fdr pvalue",
        "fdr": "(?!)",
    },
)
MEROX = Dialect(
    "MeroX",
    {**_XI, "start#": "from@#", "residue#": "bestlinkagepositionpeptide#"},
    lower_case_residues=True,
)
MAXLYNX = Dialect(
    "MaxLynx",
    {"protein#": "proteins#", "residue#": "proteinindexofcrosslink# prointerlink#"},
    {
        "type": "crosslinkproducttype",
        "link#": "peptideindexofcrosslink# pepinterlink#",
        "loop1": "proteinindexoflooplink1firstresidue",
        "loop2": "proteinindexoflooplink1secondresidue",
        "monolink": "proteinindexofmonolink1",
    },
)
# The first that fits a header reads the table.
DIALECTS = (
    Dialect(
        "Foldlink",
        {**_XI, "residue#": "residue#", "fate": "fate", "signature": "site1"},
        _OWN_COLUMNS,
        strict=True,
    ),
    Dialect(
        "pLink 3", {**_PLINK, "signature": "alphaseqcoverage"}, _PLINK_OTHERS, codes=_PLINK_CODES
    ),
    Dialect("pLink 2", _PLINK, _PLINK_OTHERS, lower_is_better=True, codes=_PLINK_CODES),
    Dialect(
        "pLink",
        {"order": "(protein|peptide)order", "pairs": "proteins?"},
        {**_PLINK_OTHERS, "spectra": "spectrumnumber"},
        codes=_PLINK_CODES,
    ),
    MEROX,
    Dialect(
        "MS Annika",
        {"protein#": "accession#", "residue#": "inprotein#"},
        {"score": "bestcsmscore", "link#": "position#"},
        ends=("a", "b"),
        zero_is_first=True,
        lower_case_residues=True,
    ),
    Dialect(
        "XlinkX",
        {"protein#": "accession#", "residue#": "position#", "score": "(max)?xlinkxscore"},
        ends=("a", "b"),
        zero_is_first=True,
        lower_case_residues=True,
    ),
    Dialect(
        "MS Annika CSMs",
        {"protein#": "accession#", "residue#": "crosslinkerposition#", "start#": "#inprotein"},
        {"score": "combinedscore", "decoy1": "alphatd", "decoy2": "betatd"},
        ends=("a", "b"),
        first_start=0,
        lower_case_residues=True,
    ),
    Dialect(
        "XlinkX CSMs",
        {"protein#": "proteinaccession#", "residue#": "leadingproteinposition#"},
        {"score": "xlinkxscore", "link#": "crosslinkerposition#"},
        ends=("a", "b"),
        zero_is_first=True,
        lower_case_residues=True,
    ),
    Dialect(
        "xQuest",
        {**_XI, "residue#": "abspos#", "type": "type", "id": "id"},
        {"score": "ldscore"},
    ),
    MAXLYNX,
    Dialect(
        "Scout",
        {"protein#": "#proteinmappings", "residue#": "#proteinspositions"},
        {"type": "linktype"},
        ends=("alpha", "beta"),
    ),
    Dialect(
        "pyXLMS",
        {"protein#": "#proteins", "residue#": "#proteinscrosslinkpositions"},
        {"decoy#": "#decoy", "score": "(crosslink|csm)score"},
        ends=("alpha", "beta"),
    ),
    Dialect("xiFDR", {**_XI, "residue#": "proteinlinkpos#"}),
    Dialect("xiFDR Links", {**_XI, "residue#": "#site"}, ends=("(1|from)", "(2|to)")),
    Dialect(
        "xiVIEW",
        {**_XI, "residue#": "seqpos# abspos#"},
        {
            **_OWN_COLUMNS,
            "letter#": "linkedres#",
            "score": "(highest)?score",
        },
    ),
    Dialect("xiVIEW", {**_XI, "residue#": "linkpos#", "start#": "peppos# (pep(tide)?)?start#"}),
    Dialect("xiNET", {**_XI, "residue#": "linkpos#"}),
    Dialect("IMP", {"protein#": "pep#accession", "residue#": "pep#xlinkedaa"}),
    PLAIN,
    XTRACT,
)
