"""The constants of a model and of all its bodies, each stored once in the main graph."""

from collections.abc import Callable
from typing import Any, NamedTuple

from moconv.background import BackgroundFile
from moconv.graph import ElementType, Graph, Tensor, Value, types
from moconv.protobuf import field_head
from moconv.weights import Contents, WeightsFile, write_halved, write_whole
from moconv_onnx.files.schema import SCHEMA
from moconv_onnx.files.tensors import EXTERNAL, TYPE_CODES
from moconv_onnx.output.messages import node_message

_NODE_FIELD, _INITIALIZER_FIELD, _RAW_DATA_FIELD = 1, 5, 9
_LEAST_EXTERNAL = 1024
"""Smaller tensors stay in the model, where shape inference can read them."""
_OVERHEAD = 256
"""More bytes than a tensor's description and its Cast take, besides their names."""


class _Constant(NamedTuple):
    name: str
    tensor: Tensor
    halved_name: str | None


class Initializers:
    def __init__(self, new_name: Callable[[str], str], graph: Graph, compress: bool) -> None:
        self.size = 0
        """No fewer bytes than they take inside the model."""
        self._new_name = new_name
        self._compress = compress
        self._contents = Contents()
        self._constants: dict[object, _Constant] = {}
        self._uncompressed: set[Value] = set()
        if compress:
            from moconv.compression import shape_arithmetic_constants

            self._uncompressed.update(*map(shape_arithmetic_constants, graph.with_bodies()))

    def name_of(self, value: Value, tensor: Tensor) -> str:
        halve = self._compress and tensor.type is types.f32 and value.known is None
        halve = halve and value not in self._uncompressed
        key = tensor.type, tensor.shape, self._contents.identity(tensor.data), halve
        if key not in self._constants:
            name = self._new_name(value.name or "constant")
            halved_name = self._new_name(f"{name}/f16") if halve else None
            self._constants[key] = _Constant(name, tensor, halved_name)
            self.size += tensor.nbytes + _OVERHEAD + 4 * len(name.encode())
        return self._constants[key].name

    def write(
        self,
        file: BackgroundFile,
        advance: Callable[[int], None],
        external: tuple[str, BackgroundFile] | None,
    ) -> None:
        """As fields of the main graph. `external` is the name and the file for large tensors."""
        inside = _Inside(file, advance)
        outside = _Outside(file, advance, *external) if external else inside
        for name, tensor, halved_name in self._constants.values():
            place = inside if tensor.nbytes < _LEAST_EXTERNAL else outside
            if halved_name and place.store(halved_name, tensor, types.f16):
                cast = node_message("Cast", "", [halved_name], [name], {"to": tensor.type})
                _write_field(file, _NODE_FIELD, SCHEMA.new("Node", **cast))
            else:
                place.store(name, tensor, tensor.type)


class _Inside(NamedTuple):
    file: BackgroundFile
    advance: Callable[[int], None]

    def store(self, name: str, tensor: Tensor, type: ElementType) -> bool:
        """Whether the type can hold the tensor."""
        start, size = self.file.tell(), _size(tensor, type)
        head = _described(name, tensor, type).SerializeToString()
        head += field_head(_RAW_DATA_FIELD, size)
        self.file.write(field_head(_INITIALIZER_FIELD, len(head) + size) + head)
        if type is tensor.type:
            write_whole(self.file, tensor, self.advance)
        elif not write_halved(self.file, tensor, self.advance):
            self.file.truncate(start)
            return False
        return True


class _Outside:
    def __init__(
        self,
        file: BackgroundFile,
        advance: Callable[[int], None],
        location: str,
        data: BackgroundFile,
    ) -> None:
        self._file = file
        self._location = location
        self._weights = WeightsFile(data, advance)

    def store(self, name: str, tensor: Tensor, type: ElementType) -> bool:
        offset = (self._weights.add if type is tensor.type else self._weights.add_halved)(tensor)
        if offset is None:
            return False
        place = {"location": self._location, "offset": offset, "length": _size(tensor, type)}
        entries = [{"key": key, "value": str(x)} for key, x in place.items()]
        message = _described(name, tensor, type, data_location=EXTERNAL, external_data=entries)
        _write_field(self._file, _INITIALIZER_FIELD, message)
        return True


def _size(tensor: Tensor, type: ElementType) -> int:
    return tensor.nbytes * type.bits // tensor.type.bits


def _described(name: str, tensor: Tensor, type: ElementType, **more: Any) -> Any:
    return SCHEMA.new("Tensor", name=name, dims=tensor.shape, data_type=TYPE_CODES[type], **more)


def _write_field(file: BackgroundFile, number: int, message: Any) -> None:
    content = message.SerializeToString()
    file.write(field_head(number, len(content)) + content)
