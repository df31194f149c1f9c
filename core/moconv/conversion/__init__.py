"""One run, from a file to the saved model. This imports nothing, so that a command starts fast."""
