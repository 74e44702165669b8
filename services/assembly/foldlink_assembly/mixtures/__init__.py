"""Explaining one table by a mixture of states, of which each link needs only one."""
