"""Which gateway and which replica run each piece of work, and when."""
