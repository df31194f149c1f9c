"""The MXNet frontend of moconv."""
