"""Turns a network, whose nodes are functions of time, into records on matrices of frames.

`plan.py` joins the steps. One idea carries them all: *what is computed* and *what exists* are kept
apart. A node is computed at every frame that its readers ask for, from input whose edges repeat
without end. Whether Kaldi would have that frame matters only to optional reads, which get a mask.
"""
