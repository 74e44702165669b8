"""Print each model's DockQ for each native interface, as a line of JSON: NATIVE MODEL...

This runs in DockQ's own environment, because DockQ pins NumPy below 2.
"""

import json
import sys

from DockQ.DockQ import load_PDB, run_on_all_native_interfaces

native = load_PDB(sys.argv[1])
chains = {chain.id: chain.id for chain in native}
for path in sys.argv[2:]:
    interfaces, _ = run_on_all_native_interfaces(load_PDB(path), native, chain_map=chains)
    print(json.dumps({pair: found["DockQ"] for pair, found in interfaces.items()}))
