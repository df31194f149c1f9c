"""Random programs, converted and compared with the framework that they are written in.

`generator` makes a `program` from a seed, and one of the `spellings` writes and runs it. A `trial`
converts it, runs the result in the `runtimes` and makes the `comparison`. A failure goes on to
`shrinking`, and `campaign` does all this for a range of seeds.
"""
