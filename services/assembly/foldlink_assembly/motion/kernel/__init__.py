"""The compiled loop that weighs hinge motions."""
