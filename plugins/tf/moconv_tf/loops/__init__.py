"""While loops, from the most special form that is exact down to a plain Loop."""
