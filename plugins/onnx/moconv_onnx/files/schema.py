"""The fields of the ONNX format that moconv reads or writes."""

from moconv.protobuf import Schema

# The kinds of attribute.
FLOAT, INT, STRING, TENSOR, GRAPH, FLOATS, INTS, STRINGS = range(1, 9)
SPARSE_TENSOR = 11

SCHEMA = Schema(
    "moconv.onnx",
    {
        "Model": """
            int64 ir_version = 1; string producer_name = 2; string producer_version = 3;
            Graph graph = 7; repeated OperatorSet opset_import = 8;
            repeated Entry metadata_props = 14; repeated Function functions = 25""",
        "Function": """
            string name = 1; repeated string input = 4; repeated string output = 5;
            repeated Node node = 7; repeated OperatorSet opset_import = 9; string domain = 10;
            repeated Attribute attribute_proto = 11; string overload = 13""",
        "OperatorSet": "string domain = 1; int64 version = 2",
        "Graph": """
            repeated Node node = 1; string name = 2; repeated Tensor initializer = 5;
            repeated ValueInfo input = 11; repeated ValueInfo output = 12;
            repeated ValueInfo value_info = 13; repeated SparseTensor sparse_initializer = 15""",
        "Node": """
            repeated string input = 1; repeated string output = 2; string name = 3;
            string op_type = 4; repeated Attribute attribute = 5; string domain = 7;
            string overload = 8""",
        "Attribute": """
            string name = 1; optional float f = 2; optional int64 i = 3; bytes s = 4;
            Tensor t = 5; Graph g = 6;
            repeated float floats = 7; repeated int64 ints = 8; repeated bytes strings = 9;
            int32 type = 20; string ref_attr_name = 21; SparseTensor sparse_tensor = 22""",
        "Tensor": """
            repeated int64 dims = 1; int32 data_type = 2; payload repeated float float_data = 4;
            repeated int32 int32_data = 5; repeated int64 int64_data = 7; string name = 8;
            payload bytes raw_data = 9; repeated double double_data = 10;
            repeated uint64 uint64_data = 11; repeated Entry external_data = 13;
            int32 data_location = 14""",
        "SparseTensor": "Tensor values = 1; Tensor indices = 2; repeated int64 dims = 3",
        "Entry": "string key = 1; string value = 2",
        "ValueInfo": "string name = 1; Type type = 2",
        "Type": "TensorType tensor_type = 1",
        "TensorType": "int32 elem_type = 1; Shape shape = 2",
        "Shape": "repeated Dimension dim = 1",
        "Dimension": "optional int64 dim_value = 1; string dim_param = 2",
    },
)
