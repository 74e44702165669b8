"""An EM map as evidence: its likelihood, and the places in it where a rigid body fits."""
