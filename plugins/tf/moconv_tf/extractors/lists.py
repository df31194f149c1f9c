"""TF2's TensorLists and TF1's TensorArrays. Either is the tensor of its items, stacked, unless
the reader has found that it `is_uneven`.

A TensorArray's contents travel with its flow, so its handle is passed over.
"""

from moconv import ConversionError, ops
from moconv.graph import ElementType, Shape, Value, constant, types
from moconv.lowerings.basics import cast, full, pad_axis, scalar, size, sizes, vector
from moconv.plugin import Extractors
from moconv_tf.own_ops import NewList, SetItem, new_list_behind
from moconv_tf.uneven.padded import Padded, flattened, padded_alike, shapes_of_rows, uneven_axes
from moconv_tf.uneven.values import held, padded_of

extractor = Extractors()


def _new_list(length: Value, type: ElementType, item: Shape) -> Value:
    known = tuple(dim if isinstance(dim, int) and dim >= 0 else 1 for dim in item or ())
    return NewList(scalar(length), constant(0, type), item=known)


def _declared(shape: Value) -> Shape:
    """A scalar stands for an unknown rank."""
    return tuple(shape.elements()) if shape.rank else None


def _as_list(stack: Value, is_uneven: bool) -> Value:
    return held(Padded.of(stack)) if is_uneven else stack


def _length(items: Value) -> Value:
    return size(padded.items if (padded := padded_of(items)) else items, 0)


def _taken(items: Value, indices: Value) -> Value:
    return padded.taken(indices) if (padded := padded_of(items)) else ops.Gather(items, indices, 0)


def _written(items: Value, index: Value, item: Value) -> Value:
    padded = padded_of(items)
    return held(padded.written(index, item)) if padded else SetItem(items, index, item)


def _concatenated(items: Value) -> Value:
    return padded.concatenated() if (padded := padded_of(items)) else flattened(items)


def _scattered(items: Value, indices: Value, new: Value) -> Value:
    if not (padded := padded_of(items)):
        return _scattered_evenly(items, indices, new)
    shapes = padded.shapes
    if new.rank > 1:
        shapes = _scattered_evenly(shapes, indices, shapes_of_rows(new))
    stack = padded.items
    if not new_list_behind(stack):
        uneven = uneven_axes(stack, new)
        stack, new = padded_alike(stack, new, uneven)
        if any(isinstance(stack.dims[axis], int) for axis in uneven):
            raise ConversionError(
                "it scatters items of another shape into a list", advice="Write them one by one."
            )
    return held(Padded(_scattered_evenly(stack, indices, new), shapes))


def _scattered_evenly(items: Value, indices: Value, new: Value) -> Value:
    """A list is nearly always filled at once, from a range that starts at 0."""
    if not (source := new_list_behind(items)):
        items = pad_axis(items, 0, 0, ops.Maximum(_extent(indices) - size(items, 0), 0))
        return ops.ScatterNDUpdate(items, ops.Unsqueeze(indices, [1]), new)
    length = cast(source.inputs[0], types.i64)
    if _counts_from_zero(indices):
        return pad_axis(new, 0, 0, ops.Maximum(length - size(new, 0), 0))
    length = ops.Maximum(length, _extent(indices))
    zeros = full(vector(length, sizes(new, range(1, new.rank))), 0, new.type)
    return ops.ScatterNDUpdate(zeros, ops.Unsqueeze(indices, [1]), new)


def _extent(indices: Value) -> Value:
    return cast(ops.ReduceMax(indices, [0]), types.i64) + 1


def _counts_from_zero(indices: Value) -> bool:
    if indices.tensor:
        return indices.ints("indices") == tuple(range(indices.tensor.shape[0]))
    node = indices.producer
    if not (node and node.op is ops.Range):
        return False
    return [x.tensor and x.ints("a limit") for x in node.inputs[::2]] == [(0,), (1,)]


@extractor("TensorListReserve")
def reserve(
    shape: Value, length: Value, *, element_dtype: ElementType, is_uneven: bool = False
) -> Value:
    return _as_list(_new_list(length, element_dtype, _declared(shape)), is_uneven)


@extractor("EmptyTensorList")
def empty(
    shape: Value, most: Value, *, element_dtype: ElementType, is_uneven: bool = False
) -> Value:
    return _as_list(_new_list(constant(0), element_dtype, _declared(shape)), is_uneven)


@extractor("TensorListFromTensor")
def from_tensor(
    stack: Value, shape: Value, *, element_dtype: ElementType | None = None, is_uneven: bool = False
) -> Value:
    return _as_list(stack, is_uneven)


@extractor("TensorListStack")
def stack(
    items: Value, shape: Value, *, element_dtype: ElementType | None = None, num_elements: int = -1
) -> Value:
    return items


@extractor("TensorListGetItem", "TensorListGather")
def get(items: Value, index: Value, shape: Value, *, element_dtype: ElementType) -> Value:
    return _taken(items, index)


@extractor("TensorListSetItem")
def set_item(
    items: Value,
    index: Value,
    item: Value,
    *,
    element_dtype: ElementType | None = None,
    resize_if_index_out_of_bounds: bool = False,
) -> Value:
    return _written(items, index, item)


@extractor("TensorListPushBack")
def push_back(items: Value, item: Value, *, element_dtype: ElementType | None = None) -> Value:
    return _written(items, _length(items), item)


@extractor("TensorListLength")
def length(items: Value) -> Value:
    return cast(_length(items), types.i32)


@extractor("TensorListScatterIntoExistingList")
def scatter_into(
    items: Value, new: Value, indices: Value, *, element_dtype: ElementType | None = None
) -> Value:
    return _scattered(items, indices, new)


@extractor("TensorListConcatV2")
def concatenate(items: Value, shape: Value, lengths: Value, *, element_dtype: ElementType) -> Value:
    return _concatenated(items)


@extractor("TensorArrayV3")
def array(
    length: Value,
    *,
    dtype: ElementType,
    element_shape: Shape = None,
    dynamic_size: bool = False,
    is_uneven: bool = False,
) -> tuple[Value, Value]:
    return constant(0), _as_list(_new_list(length, dtype, element_shape), is_uneven)


@extractor("TensorArrayReadV3", "TensorArrayGatherV3")
def read(
    handle: Value, index: Value, flow: Value, *, dtype: ElementType, element_shape: Shape = None
) -> Value:
    return _taken(flow, index)


@extractor("TensorArrayWriteV3")
def write(handle: Value, index: Value, item: Value, flow: Value) -> Value:
    return _written(flow, index, item)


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
    return _concatenated(flow)
