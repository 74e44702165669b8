"""The compiled core of folding: the energy and its gradient, and L-BFGS.

With ideal bonds, a residue is three rigid bodies, which its torsions turn against each other. Each
term adds a gradient and its moment to whole bodies, and one backward sweep turns those into torsion
derivatives. The bodies and that sweep are in foldlink.molecule.kernel.chain.
"""
