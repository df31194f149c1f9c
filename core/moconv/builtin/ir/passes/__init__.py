"""Forms that OpenVINO's CPU runtime computes correctly, for ops that it lacks or would get wrong.

Every pass in these modules is found by itself. `placement.py` says how to order one. A docstring
says what the pass builds and then, in a paragraph of its own, which fault that avoids; the manual's
table is made of the two.
"""
