"""The gateway: durable jobs that call the tiers."""
