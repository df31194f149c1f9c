"""A frontend for a made-up format, which uses each hook. A model is `toy`, a size, and steps."""

from moconv import hookimpl, ops
from moconv.formats import Frontend, Option
from moconv.graph import SourceFile, op, types
from moconv.plugin import Extractors, Pattern, op_replacement, pattern_replacement
from moconv.source import Port, SourceGraph, SourceModel, SourceNode


def load(path, skip_steps=0):
    _, size, *steps = path.read_text().split()
    nodes = [
        SourceNode("", step, [f"t{at}"], [f"t{at + 1}"], {})
        for at, step in enumerate(steps[skip_steps:])
    ]
    graph = SourceGraph(nodes, [Port("t0", types.f32, (int(size),))], nodes[-1].outputs, {})
    return SourceModel(graph, [SourceFile(path)])


@op(name="toy.Repeat")
def Repeat(x, *, times):
    return (x.dims[0] * times,)


extractor = Extractors()


@extractor("twice")
def twice(x):
    return Repeat(x, times=2)


@extractor("negate")
def negate(x):
    return -x


@op_replacement("toy.lower-repeat", Repeat, run_after=["toy.merge-repeats"], run_before=["lowered"])
def lower_repeat(node):
    return ops.Tile(node.inputs[0], [node.attributes["times"]])


@pattern_replacement(
    "toy.merge-repeats",
    Pattern(Repeat, Pattern(Repeat, "x", name="inner")),
    when=lambda options: not options.frontend.get("skip_steps"),
)
def merge_repeats(node, x, inner):
    return Repeat(x, times=node.attributes["times"] * inner.producer.attributes["times"])


@hookimpl
def frontends():
    option = Option("skip_steps", "Leave out the first steps.", int)
    return [Frontend("toy", lambda path, head: head.startswith(b"toy "), load, options=[option])]


@hookimpl
def extract(framework):
    return extractor if framework == "toy" else None


@hookimpl
def infer():
    return [Repeat]


@hookimpl
def replace_op():
    return [lower_repeat]


@hookimpl
def replace_pattern():
    return [merge_repeats]
