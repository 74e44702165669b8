"""The MSA tier: a sequence becomes an alignment."""
