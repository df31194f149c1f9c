"""The algebra of existence, against sets of frames."""

from hypothesis import given
from hypothesis import strategies as st

from moconv_kaldi.timing.existence import Context, Existence

INPUT = Existence.given(Context(0, 0))
SHIFTS = st.integers(-5, 5)
EXPRESSIONS = st.recursive(
    SHIFTS, lambda inner: st.tuples(st.sampled_from("&|"), inner, inner, SHIFTS), max_leaves=8
)


def evaluate(expression, length):
    if isinstance(expression, int):
        return INPUT.offset(expression), {t - expression for t in range(length)}
    operator, *operands, shift = expression
    (a, a_frames), (b, b_frames) = (evaluate(operand, length) for operand in operands)
    existence, frames = (
        (a & b, a_frames & b_frames) if operator == "&" else (a | b, a_frames | b_frames)
    )
    return existence.offset(shift), {t - shift for t in frames}


@given(EXPRESSIONS, st.integers(1, 20))
def test_a_node_exists_where_the_input_covers_a_context(expression, length):
    existence, frames = evaluate(expression, length)
    covered = {
        t for t in range(-80, 100) for left, right in existence.at(t) if left <= t < length - right
    }
    assert covered == frames
