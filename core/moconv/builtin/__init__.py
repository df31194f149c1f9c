"""The standard ops, the standard passes and the IR writer, as a plugin like any other."""
