"""Models that the real MXNet builds and runs. Only its own environment can import them."""
