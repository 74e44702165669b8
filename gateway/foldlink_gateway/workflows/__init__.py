"""The durable workflows of a job, of its chains and of its calls to the tiers."""
