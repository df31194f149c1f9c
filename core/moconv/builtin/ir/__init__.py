"""OpenVINO IR v11 as an output format: the writer, and the passes that only its runtime needs."""
