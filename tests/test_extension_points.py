"""What a frontend, a pass or a writer can ask of the core, beyond operators."""

from contextlib import nullcontext
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import moconv
from moconv import ConversionError, Registry, hookimpl, ops
from moconv.formats import Confidence, Frontend, OutputFormat, SaveOptions
from moconv.graph import Range, SourceFile, State, Tensor, constant, types
from moconv.lowerings.basics import full, size, vector
from moconv.plugin import Extractors, graph_replacement, op_replacement
from moconv.source import Port, SourceGraph, SourceModel, SourceNode
from moconv.testing import assert_close, model_of, new_request, normal, read, run, tensor
from tests.support.onnx_output import session_of

extractor = Extractors()
extractor("append")(lambda cache, x: ops.Concat(cache, x, axis=1))
extractor("no_rows")(lambda x: full(vector(size(x, 0), 0, 4), 0, x.type))
extractor("total")(lambda x: ops.ReduceSum(x, [1]))


def caching(path, first_of="x"):
    """Sums all the rows that it has been given, which it keeps in a cache of any batch size."""
    nodes = [
        SourceNode("", "no_rows", [first_of], ["empty"], {}),
        SourceNode("", "append", ["cache", "x"], ["longer"], {}),
        SourceNode("", "total", ["longer"], ["sum"], {}),
        SourceNode("", "append", ["x", "x"], ["twice"], {}),
        SourceNode("", "total", ["x"], ["sum_of_new"], {}),
    ]
    ports = [Port(name, types.f32, (Range(), Range(), 4)) for name in ("cache", "x")]
    graph = SourceGraph(nodes, ports, ["sum"], {})
    return SourceModel(graph, [SourceFile(path)], states={"cache": State("longer", "empty")})


def reading(load, name="mine", detect=lambda path, head: head == b"mine", **fields):
    return SimpleNamespace(
        frontends=hookimpl(lambda: [Frontend(name, detect, load, **fields)]),
        extract=hookimpl(lambda framework: extractor if framework == name else None),
    )


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "net.mine").write_bytes(b"mine")
    return path


def converted(source, load=caching, **options):
    return moconv.convert(source, registry=Registry({"mine": reading(load)}), **options)


@pytest.mark.parametrize("options", [{}, {"output": "sum"}, {"input": "[3,?,4]"}, {"batch": 3}])
def test_a_states_first_value_may_depend_on_the_inputs(source, options):
    model = converted(source, **options)
    assert [port.name for port in model.inputs + model.outputs] == ["x", "sum"]
    request, x = new_request(read(model)), normal(3, 6, 4)
    for _ in range(2):
        for start, end in ((0, 2), (2, 3), (3, 6)):
            assert_close(request.infer([x[:, start:end]])["sum"], x[:, :end].sum(1))
        request.reset_state()


@pytest.mark.parametrize("options", [{}, {"input": "x[3,2,4]"}])
def test_a_state_may_start_as_data_and_grow(source, options):
    def load(path):
        return caching(path)._replace(states={"cache": State("longer", "twice")})

    request, x = new_request(read(converted(source, load, **options))), normal(3, 2, 4)
    for _ in range(2):
        for count in (3, 4):
            assert_close(request.infer([x])["sum"], x.sum(1) * count)
        request.reset_state()


def test_onnx_gives_the_first_value_as_an_output(source, tmp_path):
    def metadata(first):
        states = {"cache": State("longer", first)}
        converted(source, lambda path: caching(path)._replace(states=states)).save(path)
        return {entry.key: entry.value for entry in onnx.load(path).metadata_props}

    path = tmp_path / "net.onnx"
    assert metadata("empty") == {"state.cache": "longer"}
    assert metadata("twice") == {"state.cache": "longer", "first_state.cache": "twice"}
    session, x = session_of(path), normal(3, 2, 4)
    (first,) = session.run(["twice"], {"x": x, "cache": x})
    assert_close(session.run(["sum"], {"x": x, "cache": first})[0], x.sum(1) * 3)


def test_a_cut_drops_the_state_that_it_does_not_read(source):
    ir = read(converted(source, output="sum_of_new"))
    assert not ir.get_variables() and [port.any_name for port in ir.inputs] == ["x"]


def test_a_state_that_cannot_be_is_refused(source):
    with pytest.raises(moconv.PluginError, match=r"'mine'.*first value of a state depends on a"):
        converted(source, lambda path: caching(path, "cache"))
    with pytest.raises(ConversionError, match=r"'cache' is f32\[\?,\?,4\], but would get"):
        converted(source, lambda path: caching(path)._replace(states={"cache": State("sum")}))


def with_side_files(**side_files):
    return lambda path: caching(path)._replace(
        name="own", side_files=lambda format: nullcontext(side_files)
    )


def test_a_frontend_names_its_output_and_adds_files(source, tmp_path):
    load = with_side_files(**{"a.json": lambda: b"{}", "b.json": SourceFile(source).read})
    files = converted(source, load).save(tmp_path / "out")
    assert [file.name for file in files] == ["own.xml", "own.bin", "a.json", "b.json"]
    assert [file.read_bytes() for file in files[2:]] == [b"{}", b"mine"]
    assert converted(source, load, model_name="users").save(tmp_path)[0].name == "users.xml"


def test_side_files_are_replaced_with_the_model_or_not_at_all(source, tmp_path):
    def failing():
        raise OSError("no room")

    converted(source, with_side_files(a=lambda: b"old")).save(out := tmp_path / "out")
    before = {file: file.read_bytes() for file in out.iterdir()}
    for side_files, words in (
        ({"a": lambda: b"new", "b": failing}, "no room"),
        ({"own.bin": bytes}, "has a side file"),
        ({"../a": bytes}, "which is a path"),
    ):
        with pytest.raises(moconv.MoconvError, match=words):
            converted(source, with_side_files(**side_files), batch=2).save(out)
        assert {file: file.read_bytes() for file in out.iterdir()} == before


def test_a_folder_keeps_the_dots_of_its_name(source, tmp_path):
    (folder := tmp_path / "Qwen2.5-0.5B").mkdir()
    plugin = reading(lambda path: caching(source), detect=lambda path, head: path.is_dir())
    files = moconv.convert(folder, registry=Registry({"mine": plugin})).save(tmp_path / "out")
    assert [file.name for file in files] == ["Qwen2.5-0.5B.xml", "Qwen2.5-0.5B.bin"]


def claiming(name, confidence, **fields):
    return reading(caching, name, lambda path, head: confidence, **fields)


@pytest.mark.parametrize(("sure", "unsure"), ["ab", "ba"])
@pytest.mark.parametrize(("high", "low"), [(True, Confidence.GUESS), (Confidence.CERTAIN, True)])
def test_the_surest_frontend_gets_the_file(sure, unsure, high, low, source):
    plugins = {sure: claiming(sure, high), unsure: claiming(unsure, low, suffixes=[".mine"])}
    assert moconv.inspect(source, registry=Registry(plugins)).format == sure


def test_between_equals_the_suffix_decides_or_else_the_user(source):
    registry = Registry({"a": claiming("a", True), "b": claiming("b", True, suffixes=[".mine"])})
    assert moconv.inspect(source, registry=registry).format == "b"
    source = source.rename(source.with_suffix(".other"))
    with pytest.raises(ConversionError, match=r"may be a or b\. Name one with --framework"):
        moconv.inspect(source, registry=registry)
    assert moconv.inspect(source, registry=registry, framework="a").format == "a"


def test_a_json_file_is_no_mxnet_symbol_by_its_suffix_alone(tmp_path):
    (path := tmp_path / "config.json").write_text('{"rate": 16000}')
    with pytest.raises(ConversionError, match="no installed plugin reads this format"):
        moconv.convert(path)


def test_passes_and_writers_read_the_options_of_each_save(source, tmp_path):
    seen = []

    @graph_replacement("mine.early")
    def early(graph, *, options):
        seen.append(("early", options.static_shape, options.save))
        return graph

    @op_replacement(
        "mine.late", ops.ReduceSum, target="log", when=lambda x: x.save.compress_to_fp16
    )
    def late(node, *, options):
        seen.append(("late", options.static_shape, options.save))

    def write(graph, name, file, *, paths, options, advance):
        file.write(repr(options).encode())

    plugin = reading(caching)
    plugin.replace_op = hookimpl(lambda: [early, late])
    plugin.output_formats = hookimpl(lambda: [OutputFormat("log", [".log"], write)])
    registry, halved = Registry({"mine": plugin}), SaveOptions(compress_to_fp16=True)
    model = moconv.convert(source, registry=registry, static_shape=True, compress_to_fp16=True)
    assert model.save(tmp_path / "a.log")[0].read_text() == repr(halved)
    (plain,) = model.save(tmp_path / "a.log", compress_to_fp16=False)
    assert plain.read_text() == repr(SaveOptions())
    assert seen == [("early", True, SaveOptions()), ("late", True, halved)]


class Doubled(NamedTuple):
    """Lazy data of a plugin's own."""

    tensor: Tensor
    factor = 2

    @property
    def size(self):
        return self.tensor.nbytes

    def pieces(self):
        return ((rows * self.factor).tobytes() for rows in self.tensor.rows(self.tensor.shape[1]))

    def identity(self, identity_of):
        return identity_of(self.tensor.data)


class Tripled(Doubled):
    factor = 3


def test_a_plugins_lazy_data_is_written_and_stored_once(tmp_path):
    numbers, x = normal(400, 500), tensor("x", 1)
    one, equal = Tensor.of(numbers), Tensor.of(numbers.copy())
    data = Doubled(one), Doubled(equal), Tripled(one)
    model = model_of([x], [x + constant(Tensor(types.f32, numbers.shape, each)) for each in data])
    for got, factor in zip(run(read(model), [np.float32([0])]), (2, 2, 3), strict=True):
        assert_close(got, numbers * factor)
    assert model.save(tmp_path)[1].stat().st_size == 2 * numbers.nbytes


def test_bfloat16_is_read_as_float32():
    numbers = np.float32([[1, -2.5, 2.0**100], [0, np.inf, 2.0**-130]])
    stored = constant(numbers, types.bf16).tensor
    assert_close(stored.read(), numbers, 0, 0)
    assert_close(stored.permuted((1, 0)).read(), numbers.T, 0, 0)


class Chopped(NamedTuple):
    data: bytes
    step: int

    @property
    def size(self):
        return len(self.data)

    def pieces(self):
        return (self.data[at : at + self.step] for at in range(0, self.size, self.step))


@given(
    st.sampled_from([types.f32, types.bf16, types.i8, types.i4, types.u2]),
    st.tuples(st.integers(1, 9), st.integers(1, 9)),
    st.integers(1, 12),
)
def test_blocks_of_rows_make_up_the_tensor(type, shape, step):
    numbers = np.random.default_rng(0).integers(0, 4, shape)
    data = constant(numbers, type).tensor.data
    blocks = list(Tensor(type, shape, Chopped(data, step * 4)).rows(shape[1]))
    np.testing.assert_array_equal(np.concatenate(blocks), numbers)
