"""Time to check tables and alignments of 100,000 rows, and as a ratio to 10,000 rows.

The files are simulated, for the example's two chains.
"""

import io
import time
from collections.abc import Callable

import numpy as np
import openpyxl

from foldlink.formats.files import InputFile
from foldlink.plan.findings import check_files
from foldlink.plan.job import Request
from scripts.reference_data import ROOT

FASTA = InputFile.load(ROOT / "examples/haemoglobin/haemoglobin.fasta")
HEADER = ["protein1", "residue1", "protein2", "residue2", "linker"]


def rows(count: int) -> list[list[object]]:
    sites = np.random.default_rng(0).integers(1, 141, (count, 2)).tolist()
    return [HEADER, *(["HBA", i, "HBB", j, "DSS"] for i, j in sites)]


def table(count: int) -> Request:
    text = "\n".join(",".join(map(str, row)) for row in rows(count))
    return Request(inputs=[FASTA], crosslinks=[InputFile("links.csv", text.encode())])


def workbook(count: int) -> Request:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows(count):
        sheet.append(row)
    book.save(saved := io.BytesIO())
    return Request(inputs=[FASTA], crosslinks=[InputFile("links.xlsx", saved.getvalue())])


def alignment(header: str, line: str) -> Callable[[int], Request]:
    def make(count: int) -> Request:
        letters = np.random.default_rng(0).choice(list(b"ACDEFGHIKLMNPQRSTVWY-"), (count, 300))
        lines = (
            line.format(k, row.tobytes().decode()) for k, row in enumerate(letters.astype("u1"))
        )
        return Request(inputs=[InputFile("x.aln", (header + "".join(lines)).encode())])

    return make


def main() -> None:
    makers = {
        "CSV table": table,
        "Workbook": workbook,
        "Aligned FASTA, 300 columns": alignment("", ">r{}\n{}\n"),
        "Stockholm, 300 columns": alignment("# STOCKHOLM 1.0\n", "r{} {}\n"),
    }
    check_files(table(10))  # It imports the rest.
    for name, make in makers.items():
        seconds = []
        for request in map(make, (10_000, 100_000)):
            started = time.process_time()
            check_files(request)
            seconds.append(time.process_time() - started)
        print(f"{name:28} {seconds[1]:4.1f} s, {seconds[1] / seconds[0]:.1f} × a tenth of the rows")


if __name__ == "__main__":
    main()
