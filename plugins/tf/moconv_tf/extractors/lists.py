"""TF2's TensorLists and TF1's TensorArrays. Either is the tensor of its items, stacked.

A TensorArray's contents travel with its flow, so its handle is passed over.
"""

from moconv import ops
from moconv.graph import ElementType, Shape, Value, constant, types
from moconv.lowerings.basics import cast, full, pad_axis, scalar, size, sizes, vector
from moconv.plugin import Extractors
from moconv_tf.own_ops import NewList, SetItem

extractor = Extractors()


def _new_list(length: Value, type: ElementType, item: Shape) -> Value:
    known = tuple(dim if isinstance(dim, int) and dim >= 0 else 1 for dim in item or ())
    return NewList(scalar(length), constant(0, type), item=known)


def _declared(shape: Value) -> Shape:
    """A scalar stands for an unknown rank."""
    return tuple(shape.elements()) if shape.rank else None


def _flattened(items: Value) -> Value:
    return ops.Reshape(items, vector(-1, sizes(items, range(2, items.rank))))


def _scattered(items: Value, indices: Value, new: Value) -> Value:
    """A list is nearly always filled at once, from a range that starts at 0."""
    source = items.producer
    if not (source and source.op is NewList):
        return ops.ScatterNDUpdate(items, ops.Unsqueeze(indices, [1]), new)
    length = cast(source.inputs[0], types.i64)
    if _counts_from_zero(indices):
        return pad_axis(new, 0, 0, ops.Maximum(length - size(new, 0), 0))
    length = ops.Maximum(length, cast(ops.ReduceMax(indices, [0]), types.i64) + 1)
    zeros = full(vector(length, sizes(new, range(1, new.rank))), 0, new.type)
    return ops.ScatterNDUpdate(zeros, ops.Unsqueeze(indices, [1]), new)


def _counts_from_zero(indices: Value) -> bool:
    if indices.tensor:
        return indices.ints("indices") == tuple(range(indices.tensor.shape[0]))
    node = indices.producer
    if not (node and node.op is ops.Range):
        return False
    return [x.tensor and x.ints("a limit") for x in node.inputs[::2]] == [(0,), (1,)]


@extractor("TensorListReserve")
def reserve(shape: Value, length: Value, *, element_dtype: ElementType) -> Value:
    return _new_list(length, element_dtype, _declared(shape))


@extractor("EmptyTensorList")
def empty(shape: Value, most: Value, *, element_dtype: ElementType) -> Value:
    return _new_list(constant(0), element_dtype, _declared(shape))


@extractor("TensorListFromTensor", "TensorListStack")
def stack(
    items: Value, shape: Value, *, element_dtype: ElementType | None = None, num_elements: int = -1
) -> Value:
    return items


@extractor("TensorListGetItem", "TensorListGather")
def get(items: Value, index: Value, shape: Value, *, element_dtype: ElementType) -> Value:
    return ops.Gather(items, index, 0)


@extractor("TensorListSetItem")
def set_item(
    items: Value,
    index: Value,
    item: Value,
    *,
    element_dtype: ElementType | None = None,
    resize_if_index_out_of_bounds: bool = False,
) -> Value:
    return SetItem(items, index, item)


@extractor("TensorListPushBack")
def push_back(items: Value, item: Value, *, element_dtype: ElementType | None = None) -> Value:
    return SetItem(items, size(items, 0), item)


@extractor("TensorListLength")
def length(items: Value) -> Value:
    return cast(size(items, 0), types.i32)


@extractor("TensorListScatterIntoExistingList")
def scatter_into(
    items: Value, new: Value, indices: Value, *, element_dtype: ElementType | None = None
) -> Value:
    return _scattered(items, indices, new)


@extractor("TensorListConcatV2")
def concatenate(items: Value, shape: Value, lengths: Value, *, element_dtype: ElementType) -> Value:
    return _flattened(items)


@extractor("TensorArrayV3")
def array(
    length: Value, *, dtype: ElementType, element_shape: Shape = None, dynamic_size: bool = False
) -> tuple[Value, Value]:
    return constant(0), _new_list(length, dtype, element_shape)


@extractor("TensorArrayReadV3", "TensorArrayGatherV3")
def read(
    handle: Value, index: Value, flow: Value, *, dtype: ElementType, element_shape: Shape = None
) -> Value:
    return ops.Gather(flow, index, 0)


@extractor("TensorArrayWriteV3")
def write(handle: Value, index: Value, item: Value, flow: Value) -> Value:
    return SetItem(flow, index, item)


@extractor("TensorArrayScatterV3")
def scatter(handle: Value, indices: Value, new: Value, flow: Value) -> Value:
    return _scattered(flow, indices, new)


@extractor("TensorArraySizeV3")
def array_size(handle: Value, flow: Value) -> Value:
    return length(flow)


@extractor("TensorArrayConcatV3")
def concatenate_array(
    handle: Value, flow: Value, *, dtype: ElementType, element_shape_except0: Shape = None
) -> Value:
    return _flattened(flow)
