"""What frameworks share, written once in terms of the standard ops.

None of it bakes in an input's size: sizes are computed in the graph, so the IR stays reshapeable.
"""
