"""Long strings in protobuf's text format, against the library's own parser."""

import pytest
from google.protobuf import text_encoding, text_format
from hypothesis import given
from hypothesis import strategies as st

from moconv import ConversionError
from moconv.graph import SourceFile
from moconv.protobuf import Schema

SCHEMA = Schema(
    "test", {"Root": "repeated Item item = 1", "Item": "payload bytes data = 1; bytes note = 2"}
)
AWKWARD = st.lists(st.sampled_from([b"\\", b'"', b"'", b"\n", b"\xff", b"\0", b"7", b"#"])).map(
    b"".join
)
LAYOUTS = [
    'item {{\n  data: "{0}"\n  note: "{1}"\n}}\n',
    'item {{\r\n  data: "{0}"  # a "comment"\r\n}}\r\n',
    'item {{\n data: "{0}" note: "{1}" }} item {{ data: "{0}" }}\n',
    'item {{\n data: "{0}"\n "{1}" }}\n',
    'item {{ data: "{1}"\n note: "{0}"\n }} unknown {{\n data: "{0}"\n }}\n',
]


@given(AWKWARD, AWKWARD, st.sampled_from(LAYOUTS))
def test_any_bytes_in_any_layout(tmp_path_factory, first, last, layout):
    strings = (text_encoding.CEscape(x, False) for x in (first + bytes(600) + last, first))
    text, path = layout.format(*strings) * 2, tmp_path_factory.mktemp("text") / "root.pbtxt"
    path.write_bytes(text.encode())
    expected = text_format.Parse(text, SCHEMA.new("Root"), allow_unknown_field=True)
    assert SCHEMA.read_text(SourceFile(path), "Root") == expected


@pytest.mark.parametrize("end", ["", "\\", '\\x"\n}'])
def test_a_damaged_string_is_refused(end, tmp_path):
    (tmp_path / "root.pbtxt").write_text('item {\n data: "' + "a" * 5000 + end)
    with pytest.raises(ConversionError, match="damaged"):
        SCHEMA.read_text(SourceFile(tmp_path / "root.pbtxt"), "Root")
