"""Fit body.pdb into map.mrc in PowerFit's own environment: RESOLUTION DEGREES.

The settings are its command's defaults. The file `seconds` gets the CPU time without the imports.
"""

import sys
import time
from pathlib import Path

from powerfit_em.powerfit import powerfit

started = time.process_time()
with Path("map.mrc").open("rb") as target, Path("body.pdb").open("rb") as body:
    resolution, angle = map(float, sys.argv[1:])
    powerfit(target, resolution, body, angle=angle, laplace=True, core_weighted=True, num=1)
Path("seconds").write_text(str(time.process_time() - started))
