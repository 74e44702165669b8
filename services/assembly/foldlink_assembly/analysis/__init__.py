"""Analysis reads the ensemble: clusters, confidence, and what each link contributes."""
