"""All conversion to and from protobuf messages."""
