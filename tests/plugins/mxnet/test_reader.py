"""The two files in all their forms, and bad ones."""

import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import moconv
from moconv import testing
from moconv_mxnet.files.attributes import parse

X, WEIGHT = testing.normal(2, 3), np.array([[0, 0, 0], [1, 2, 3], [0, 0, 0], [-1, 0.5, 4]], "f")
V1, V2, V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA


def pack(codes, *numbers):
    return struct.pack(f"<{codes}", *numbers)


def shape(*sizes):
    return pack(f"I{len(sizes)}q", len(sizes), *sizes)


ON_GPU = pack("iii", 2, 0, 0)
RECORDS = {
    "v0": pack("III", 2, 4, 3) + ON_GPU + WEIGHT.tobytes(),
    "v1": pack("I", V1) + shape(4, 3) + ON_GPU + WEIGHT.tobytes(),
    "v2": pack("Ii", V2, 0) + shape(4, 3) + ON_GPU + WEIGHT.tobytes(),
    "v3": pack("Ii", V3, 0) + shape(4, 3) + ON_GPU + WEIGHT.tobytes(),
    "f16": pack("Ii", V2, 0) + shape(4, 3) + pack("iii", 1, 0, 2) + WEIGHT.astype("e").tobytes(),
    "sparse": pack("Ii", V2, 1) + shape(2, 3) + shape(4, 3) + ON_GPU + pack("i", 6) + shape(2)
    + WEIGHT[[1, 3]].tobytes() + pack("qq", 1, 3),
}  # fmt: skip


def parameters(record=RECORDS["v2"], name=b"arg:w"):
    return pack("QQQ", 0x112, 0, 1) + record + pack("QQ", 1, len(name)) + name


def node(op, name, *inputs, key="attrs", **attributes):
    return {"op": op, "name": name, key: attributes, "inputs": [[at, 0] for at in inputs]}


def symbol(*more, key="attrs", num_hidden="4"):
    dense = node("FullyConnected", "fc", 0, 1, key=key, num_hidden=num_hidden, no_bias="1")
    nodes = [node("null", "data"), node("null", "w"), dense, *more]
    return json.dumps({"nodes": nodes, "heads": [[len(nodes) - 1, 0]]}, indent=1)


def save(folder, text=None, stored=None, names=("net-symbol.json", "net-0000.params")):
    (folder / names[0]).write_bytes((text or symbol()).encode())
    (folder / names[1]).write_bytes(stored or parameters())
    return folder / names[1]


def assert_gives(path, want=X @ WEIGHT.T, **options):
    model = moconv.convert(path, input="data[?,3]", **options)
    assert [port.name for port in model.inputs] == ["data"]
    testing.assert_close(testing.run(testing.read(model), {"data": X})[0], want)


@pytest.mark.parametrize("record", RECORDS)
def test_record_versions(record, tmp_path):
    assert_gives(save(tmp_path, stored=parameters(RECORDS[record])))


@pytest.mark.parametrize("key", ["attrs", "attr", "param"])
def test_symbols_of_every_era_as_windows_saves_them(key, tmp_path):
    assert_gives(save(tmp_path, "\ufeff" + symbol(key=key).replace("\n", "\r\n")))


@pytest.mark.parametrize(
    "names",
    [
        ("a.b-symbol.json", "a.b-12345.params"),
        ("N-Symbol.JSON", "n-0001.PARAMS"),
        ("graph.json", "best.params"),
    ],
)
def test_either_file_finds_the_other(names, tmp_path):
    save(tmp_path, names=names)
    (tmp_path / "labels.json").write_text("[]")
    for name in names:
        assert_gives(tmp_path / name)


def test_a_link_finds_the_symbol_beside_its_target(tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "best.params").symlink_to(save(tmp_path))
    assert_gives(tmp_path / "links" / "best.params")


def test_a_choice_of_files_is_left_to_the_user(tmp_path):
    save(tmp_path)
    path = save(tmp_path, names=("other-symbol.json", "best.params"))
    with pytest.raises(moconv.ConversionError, match=r"several files.*--input-symbol"):
        assert_gives(path)
    assert_gives(path, input_symbol=str(tmp_path / "net-symbol.json"))
    save(tmp_path, names=("net-symbol.json", "net-0001.params"))
    with pytest.raises(moconv.ConversionError, match=r"net-0000.*net-0001"):
        assert_gives(tmp_path / "net-symbol.json")


def test_a_label_and_what_feeds_it_are_dropped(tmp_path):
    label = [node("null", "label"), node("Custom", "prepare", 3)]
    assert_gives(save(tmp_path, symbol(*label, node("LinearRegressionOutput", "loss", 2, 4))))


def test_names_may_repeat(tmp_path):
    path = save(tmp_path, symbol(node("negative", "fc", 2), node("relu", "fc", 3)))
    assert_gives(path, np.maximum(-X @ WEIGHT.T, 0), output="fc")
    assert_gives(path, output="fc#2")


def test_a_missing_shape_shows_what_to_type(tmp_path):
    with pytest.raises(moconv.ConversionError, match=r"--input 'data\["):
        moconv.convert(save(tmp_path))


OPEN = node("_zeros", "state", shape="(0, 4)")


@pytest.mark.parametrize(
    ("text", "stored", "message"),
    [
        (None, parameters(name=b"arg:other"), "'net-0000.params' lacks 'w'"),
        (symbol(num_hidden="5"), None, r"(?s)weight.*'w': f32\[4,3\]"),
        (symbol()[:90], None, "'net-symbol.json' is not a whole symbol file"),
        (symbol(node("relu", "r", 9)), None, "no output 0 of a node 9"),
        (symbol(node("Custom", "decode", 2)), None, "Custom.*'decode'"),
        (symbol(node("SliceChannel", "s", 2, num_outputs="0")), None, "number of parts"),
        (
            symbol(node("null", "k", __lr_mult__="1", __shape__="(4,)"), node("_mul", "m", 2, 3)),
            None,
            "lacks 'k'",
        ),
        (symbol(node("Dropout", "d", 2, mode="always")), None, "'mode' is 'always'"),
        (symbol(node("relu", "r", 2, leak="1")), None, "'leak' is not supported"),
        (symbol(node("Reshape", "r", 2, shape="(-4, 1, -1, -1)")), None, "misplaces the -1"),
        (symbol(OPEN, node("Concat", "c", 2, 3, dim="0")), None, "'state_output' is left open"),
        (
            symbol(OPEN, node("tanh", "t", 3), node("dot", "d", 2, 4)),
            None,
            "'t_output' is left open",
        ),
    ],
)
def test_bad_input_is_named(text, stored, message, tmp_path):
    with pytest.raises(moconv.ConversionError, match=message):
        assert_gives(save(tmp_path, text, stored))


@pytest.mark.parametrize("record", ["v2", "sparse"])
def test_a_file_that_is_cut_anywhere_is_refused(record, tmp_path):
    whole = parameters(RECORDS[record])
    for length in range(1, len(whole)):
        with pytest.raises(moconv.ConversionError, match=r"net-0000\.params.*cut short"):
            assert_gives(save(tmp_path, stored=whole[:length]))


@given(
    st.lists(st.integers(-(2**40), 2**40)),
    st.sampled_from(["({})", "[{}]", " ( {} ) "]),
    st.sampled_from([",", ", ", "L, "]),
)
def test_lists_in_any_spelling(numbers, brackets, comma):
    text = "".join(f"{number}{comma}" for number in numbers)
    for items in (text, text.rstrip(", ")):
        assert parse(brackets.format(items)) == tuple(numbers)
