"""Training networks with TensorFlow. Serving imports none of this."""
