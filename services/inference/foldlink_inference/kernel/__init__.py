"""The compiled loops between the network's matrix products, for a CPU."""
