"""The search with an EM map: building the complex inside it, in either hand."""
