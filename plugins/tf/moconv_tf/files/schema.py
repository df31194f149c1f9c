"""The fields of TensorFlow's formats that conversion reads, under their names in the text format.

A map is declared as the list of entries that it is stored as. A field whose absence differs from 0
is declared as a list too.
"""

from moconv.protobuf import Schema

_DATA_TYPES = """
    INVALID FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32
    BFLOAT16 QINT16 QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64 FLOAT8_E5M2
    FLOAT8_E4M3FN FLOAT8_E4M3FNUZ FLOAT8_E4M3B11FNUZ FLOAT8_E5M2FNUZ INT4 UINT4 INT2 UINT2"""
REFERENCE = 100
"""TF1 adds this to the type of a variable."""
TYPE_CODES = {f"DT_{name}": code for code, name in enumerate(_DATA_TYPES.split())}

SCHEMA = Schema(
    "moconv.tf",
    {
        "SavedModel": "repeated MetaGraph meta_graphs = 2",
        "MetaGraph": """
            MetaInfo meta_info_def = 1; Graph graph_def = 2; Saver saver_def = 3;
            repeated CollectionEntry collection_def = 4;
            repeated SignatureEntry signature_def = 5; Objects object_graph_def = 7""",
        "MetaInfo": "repeated string tags = 4",
        "Saver": "string restore_op_name = 3",
        "CollectionEntry": "string key = 1; Collection value = 2",
        "Collection": "Names node_list = 1",
        "Names": "repeated string value = 1",
        "SignatureEntry": "string key = 1; Signature value = 2",
        "Signature": "repeated PortEntry inputs = 1; repeated PortEntry outputs = 2",
        "PortEntry": "string key = 1; Port value = 2",
        "Port": "string name = 1; DataType dtype = 2; Shape tensor_shape = 3",
        "Objects": "repeated ConcreteEntry concrete_functions = 2",
        "ConcreteEntry": "string key = 1; Concrete value = 2",
        "Concrete": "repeated int32 bound_inputs = 2",
        "Graph": "repeated Node node = 1; Library library = 2; Versions versions = 4",
        "Versions": "int32 producer = 1",
        "Library": "repeated Function function = 1",
        "Function": "Header signature = 1; repeated Node node_def = 3; repeated Result ret = 4",
        "Header": "string name = 1; repeated Named input_arg = 2; repeated Named output_arg = 3",
        "Named": "string name = 1",
        "Result": "string key = 1; string value = 2",
        "Node": """
            string name = 1; string op = 2; repeated string input = 3; repeated Entry attr = 5""",
        "Entry": "string key = 1; Attribute value = 2",
        "Attribute": """
            List list = 1; repeated bytes s = 2; repeated int64 i = 3; repeated float f = 4;
            repeated bool b = 5; repeated DataType type = 6; Shape shape = 7; Tensor tensor = 8;
            Named func = 10""",
        "List": """
            repeated bytes s = 2; repeated int64 i = 3; repeated float f = 4; repeated bool b = 5;
            repeated DataType type = 6; repeated Shape shape = 7; repeated Named func = 9""",
        "Shape": "repeated Dimension dim = 2; bool unknown_rank = 3",
        "Dimension": "int64 size = 1",
        "Tensor": """
            DataType dtype = 1; Shape tensor_shape = 2; payload bytes tensor_content = 4;
            payload repeated float float_val = 5; repeated float scomplex_val = 9;
        repeated double dcomplex_val = 12; repeated double double_val = 6;
            repeated int32 int_val = 7; repeated bytes string_val = 8;
            repeated int64 int64_val = 10; repeated bool bool_val = 11;
            repeated int32 half_val = 13;
            repeated uint32 uint32_val = 16; repeated uint64 uint64_val = 17""",
        # A checkpoint's index, and the objects that TF2 lists in it.
        "BundleHeader": "int32 num_shards = 1; int32 endianness = 2",
        "BundleEntry": """
            DataType dtype = 1; Shape shape = 2; int32 shard_id = 3; int64 offset = 4;
            int64 size = 5; fixed32 crc32c = 6; repeated Slice slices = 7""",
        "Slice": "repeated Extent extent = 1",
        "Extent": "int64 start = 1; repeated int64 length = 2",
        "Trackables": "repeated Trackable nodes = 1",
        "Trackable": "repeated Saved attributes = 2",
        "Saved": "string name = 1; string checkpoint_key = 3",
        "CheckpointState": "string model_checkpoint_path = 1",
    },
    {"DataType": TYPE_CODES | {f"{k}_REF": n + REFERENCE for k, n in TYPE_CODES.items() if n}},
)
