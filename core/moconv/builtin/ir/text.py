"""How names, types and attribute values are spelled in the XML."""

import re
from collections.abc import Mapping
from functools import cache
from math import isinf

from moconv.graph import ElementType, Metadata, Shape
from moconv.graph.dims import format_bounds
from moconv.graph.types import LARGEST_F32

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_ENTITIES |= {char: f"&#{ord(char)};" for char in "\t\n\r"}
_SPECIAL = re.compile(r'[&<>"]|[^ -~]')


def fits_in_xml(text: str) -> bool:
    return all(
        char in "\t\n\r" or " " <= char < "\ud800" or "\ue000" <= char < "\ufffe" or char > "\uffff"
        for char in text
    )


def escaped(text: str) -> str:
    """Characters that XML cannot hold at all become U+FFFD."""
    return _SPECIAL.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    return _ENTITIES.get(match[0]) or (match[0] if fits_in_xml(match[0]) else "\ufffd")


def tensor_name(name: str) -> str:
    return escaped(name).replace(",", "\\,")


@cache
def precision(type: ElementType) -> str:
    if type.name == "boolean":
        return "BOOL"
    return f"FP{type.bits}" if type.name.startswith("f") else type.name.upper()


def shape_attribute(shape: Shape) -> str:
    return "..." if shape is None else ",".join(map(format_bounds, shape))


def attribute(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, tuple | list):
        return ",".join(map(attribute, value))
    if isinstance(value, float) and isinf(value):  # older runtimes misread "inf"
        return str(LARGEST_F32 if value > 0 else -LARGEST_F32)
    return escaped(value) if isinstance(value, str) else str(value)


def data(spelling: Mapping[str, str], attributes: Mapping[str, object]) -> str:
    pairs = [f' {spelling.get(key, key)}="{attribute(x)}"' for key, x in attributes.items()]
    return f"<data{''.join(pairs)}/>"


def layout(spelled: str) -> str:
    return f'<rt_info><attribute name="layout" version="0" layout="{escaped(spelled)}"/></rt_info>'


def metadata(sections: Metadata) -> str:
    """The names are a plugin's own identifiers, never text from a model."""
    content = ""
    for section, values in sections.items():
        entries = "".join(f'<{name} value="{attribute(value)}"/>' for name, value in values.items())
        content += f"<{section}>{entries}</{section}>"
    return content and f"<rt_info>{content}</rt_info>\n"
