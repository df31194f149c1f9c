"""Reads protobuf files by a compact schema, and leaves their large payloads in the file.

A plugin that imports this module depends on the `protobuf` package itself.
"""

from moconv.protobuf.binary import field_head, payload, read_varint
from moconv.protobuf.schema import Schema

__all__ = ["Schema", "field_head", "payload", "read_varint"]
