"""Files as users have them, sound or damaged."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import moconv
from moconv import ConversionError
from moconv.graph import FileRange, SourceFile
from moconv.testing import assert_close, normal
from moconv_kaldi.files.stream import opened
from tests.support import nnet1_text
from tests.support.command import moconv_command
from tests.support.kaldi import Converted, kaldi, needs_kaldi, nnet3_compute, with_transitions
from tests.support.nnet1_text import affine, component, convolution, network
from tests.support.runtime import REGISTRY

SCALE = "<FixedScaleComponent> <Scales> [ 2 3 ] </FixedScaleComponent>"


def nnet3_text(descriptor="input", stored=SCALE, output="a"):
    return (
        "<Nnet3> \ninput-node name=input dim=2\n"
        f"component-node name=a component=c input={descriptor}\n"
        f"output-node name=output input={output} objective=linear\n\n"
        f"<NumComponents> 1\n<ComponentName> c {stored}\n</Nnet3>\n"
    )


def written(folder, content, name="model"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("text", [nnet3_text(), network(affine(2, 3), component("Tanh", 3, 3))])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", " \t").replace("\n", "  \n"),
        lambda text: "\n\n" + text.strip(),
        lambda text: text.replace("<Nnet>", "").replace("</Nnet>", "").replace("<Tanh>", "<tanh>"),
        lambda text: text.replace("<!EndOfComponent>", "").replace("</Fixed", "<Fixed"),
    ],
)
def test_other_spellings_give_the_same_ir(text, change, tmp_path):
    def saved(content):
        files = moconv.convert(written(tmp_path, content), registry=REGISTRY).save(tmp_path)
        return [path.read_bytes() for path in files]

    assert saved(change(text)) == saved(text)


@given(st.integers(1, 4), st.integers(1, 4), st.sampled_from(["F", "D", "text"]))
def test_a_matrix_is_read_as_it_was_written(tmp_path_factory, rows, columns, kind):
    matrix = normal(rows, columns)
    if kind == "text":
        content = "[\n" + "\n".join(" ".join(map(str, row)) for row in matrix) + " ]"
    else:
        header = f"\0B{kind}M ".encode() + struct.pack("<bibi", 4, rows, 4, columns)
        content = header + matrix.astype(kind.lower()).tobytes()
    with opened(SourceFile(written(tmp_path_factory.mktemp("matrix"), content))) as stream:
        tensor = stream.matrix()
        assert stream.is_at_end()
    assert isinstance(tensor.data, FileRange) == (kind == "F")
    assert_close(tensor.read(), matrix, tolerance=0)


@needs_kaldi
def test_a_column_map_of_floats_from_an_early_release(tmp_path):
    text = nnet3_text(stored="<PermuteComponent> <ColumnMap> [ 1 0 2 ] </PermuteComponent>")
    kaldi("nnet3-copy", written(tmp_path, text.replace("dim=2", "dim=3")), tmp_path / "new")
    integers, floats = struct.pack("<b4i", 4, 3, 1, 0, 2), struct.pack("<bi3f", 4, 3, 1, 0, 0)
    old = written(tmp_path, (tmp_path / "new").read_bytes().replace(integers, b"FV " + floats))
    assert b"FV " in old.read_bytes()
    assert_close(Converted(old)(normal(2, 3)), nnet3_compute(old, [normal(2, 3)])[0])


def test_an_optional_append_is_optional_in_each_part(tmp_path):
    text = nnet3_text(output="Append(a, IfDefined(Append(Offset(input, -1), Offset(input, 1))))")
    got = Converted(written(tmp_path, text))(np.array([[1, 2], [3, 4]], np.float32))
    assert got.tolist() == [[2, 6, 0, 0, 3, 4], [6, 12, 1, 2, 0, 0]]


def test_an_unknown_component_can_be_cut_away(tmp_path):
    stored = "<SwishComponent> <Dim> 2 <Beta> 1.5 </SwishComponent>"
    text = nnet3_text(stored=stored).replace("\n\n", "\noutput-node name=before input=input\n\n")
    with pytest.raises(ConversionError, match=r"SwishComponent \(version 3\): 1 node, 'a'"):
        moconv.convert(written(tmp_path, text))
    assert_close(Converted(tmp_path / "model", output="before")(normal(3, 2)), normal(3, 2))


UNTRAINED = (
    "<BatchNormComponent> <Dim> 2 <BlockDim> 2 <Epsilon> 0.001 <TargetRms> 1 <TestMode> F "
    "<Count> 0 <StatsMean> [ 0 0 ] <StatsVar> [ 0 0 ] </BatchNormComponent>"
)
BAD = {
    "the file is empty": "",
    "transition model alone": "<TransitionModel> </TransitionModel> ",
    r"'a' \(FixedScaleComponent\): it takes 2 columns, but its input has 4": nnet3_text(
        "Append(input, input)"
    ),
    "reads 'b', which is not a node": nnet3_text("b"),
    "expected a closing bracket": nnet3_text("Offset(input, 1"),
    "'Shift' is not a descriptor": nnet3_text("Shift(input, 1)"),
    "operands of Sum differ in size": nnet3_text("Sum(input, Const(1, 3))"),
    "the nesting of descriptors": nnet3_text("IfDefined(" * 200 + "input" + ")" * 200),
    "an offset is 2,000,000": nnet3_text("Offset(input, 2000000)"),
    "the period of Round": nnet3_text("Sum(Round(input, 101), Round(input, 103))"),
    "recurrence without IfDefined": nnet3_text("Sum(input, Offset(a, -1))"),
    "runs both ways": nnet3_text("Sum(input, IfDefined(Offset(a, -1)), IfDefined(Offset(a, 1)))"),
    "has no beginning": nnet3_text("Sum(IfDefined(input), IfDefined(Offset(a, -1)))"),
    "cycle through": nnet3_text("Sum(input, IfDefined(a))"),
    "depends on Kaldi's chunks": nnet3_text("ReplaceIndex(input, t, 3)"),
    "'<Mystery>' is not supported": nnet3_text(
        stored=SCALE.replace("<Scales>", "<Mystery> 1 <Scales>")
    ),
    "field <Scales> is missing|attribute 'scales' is missing": nnet3_text(
        stored=SCALE.replace("<Scales> [ 2 3 ]", "")
    ),
    r"component 'c': the array at byte \d+ is malformed": nnet3_text(
        stored=SCALE.replace("3", "3,5")
    ),
    "has no statistics": nnet3_text(stored=UNTRAINED),
    r"component 2: '<Swish>' at byte \d+": network(affine(2, 3), component("Swish", 3, 3)),
    r"'component2' \(AffineTransform\): it takes 4 columns": network(affine(2, 3), affine(4, 3)),
    "gives 3 columns, but declares 5": network(affine(2, 3).replace("> 3 2", "> 5 2")),
    "<PatchDim> 3 does not fit into <PatchStride> 6 in whole steps of <PatchStep> 2": network(
        convolution(12, 4, 3, 2, 6, 2, 6)
    ),
    "<PatchDim> 7 does not fit": network(convolution(12, 2, 7, 1, 6, 2, 14)),
    "5 weights, not a multiple of <PatchDim> 3": network(convolution(12, 8, 3, 1, 6, 2, 5)),
    "<PatchStride> and its filters: it takes 12 columns, but its input has 13": network(
        convolution(13, 8, 3, 1, 6, 2, 6)
    ),
    "not those of <CellDim> 5": network(nnet1_text.lstm(2, 4, 3).replace("Dim> 4", "Dim> 5")),
}


@pytest.mark.parametrize("words", BAD)
def test_a_bad_model_is_refused_with_the_cause(words, tmp_path):
    with pytest.raises(ConversionError, match=f"(?s)final.mdl: .*({words})"):
        moconv.convert(written(tmp_path, BAD[words], "final.mdl"), registry=REGISTRY)


@needs_kaldi
def test_a_gmm_system_is_refused(tmp_path):
    with_transitions(tmp_path, 3)
    result = moconv_command("convert", tmp_path / "gmm.mdl", "-o", tmp_path / "ir")
    assert (result.status, (tmp_path / "ir").exists()) == (1, False)
    assert "is a GMM system" in result.err


@pytest.fixture(scope="module")
def sound_files(recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    text = written(folder, network(nnet1_text.splice(2, [-1, 1]), nnet1_text.lstm(4, 2, 2)))
    kaldi("nnet-copy", text, folder / "binary")
    paths = [text, folder / "binary"]
    for raw in (
        recipe("cnn_tdnn", filters=1, wide=2, layers=1),
        recipe("x_vector", wide=2, pooled=2),
    ):
        paths += [raw, raw.with_suffix(".txt")]
    return [path.read_bytes().rstrip() for path in paths]


@needs_kaldi
@given(st.data())
def test_a_file_that_is_cut_off_says_so(sound_files, tmp_path_factory, data):
    content = data.draw(st.sampled_from(sound_files))
    content = content[: data.draw(st.integers(10, len(content) - 1))]
    path = written(tmp_path_factory.mktemp("cut"), content, "final.mdl")
    with pytest.raises(ConversionError, match=f"cut off at byte {len(content):,}"):
        moconv.convert(path, registry=REGISTRY)


@needs_kaldi
@given(st.data())
def test_a_damaged_file_converts_or_is_refused(sound_files, tmp_path_factory, data):
    content = bytearray(data.draw(st.sampled_from(sound_files)))
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(
        st.sampled_from(b"\0\4\xff 019-<]")
    )
    folder = tmp_path_factory.mktemp("damaged")
    result = moconv_command("convert", written(folder, bytes(content), "final.mdl"), "-o", folder)
    assert result.status == 1 - (folder / "final.xml").exists()
