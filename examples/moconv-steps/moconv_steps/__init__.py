"""A frontend for a made-up format.

A file is the line `steps WIDTH`, and then a line for each step: its name and its numbers.
"""
