"""Patterns that the runtime takes for one op, although that op computes something else."""
