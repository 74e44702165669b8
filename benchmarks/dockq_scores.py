"""Print each model's DockQ, as a mean over the native interfaces: NATIVE MODEL...

This runs in DockQ's own environment, because DockQ pins NumPy below 2.
"""

import sys

from DockQ.DockQ import load_PDB, run_on_all_native_interfaces

native = load_PDB(sys.argv[1])
chains = {chain.id: chain.id for chain in native}
for path in sys.argv[2:]:
    interfaces, total = run_on_all_native_interfaces(load_PDB(path), native, chain_map=chains)
    print(total / len(interfaces))
