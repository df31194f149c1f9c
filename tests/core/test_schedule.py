import pytest
from hypothesis import given
from hypothesis import strategies as st

from moconv import PluginError, schedule
from moconv.plugin import IfPresent, graph_replacement
from moconv.schedule import STAGES


def step(plugin, name, **placement):
    return plugin, graph_replacement(name, **placement)(lambda graph: graph)


def order(*steps):
    return [entry.name for entry in schedule.resolve(steps)]


@pytest.mark.ties
@pytest.mark.parametrize(("one", "other"), ["ab", "ba"])
def test_ties_go_by_the_names_of_passes_and_then_by_declaration(one, other):
    steps = step(one, "z"), step(one, "y"), step(other, "x")
    assert order(*steps) == ["x", "z", "y", *STAGES]


def test_constraints_hold_across_plugins():
    steps = (
        step("a", "last", run_after=["middle"]),
        step("b", "middle"),
        step("c", "first", run_before=["middle"]),
    )
    assert order(*steps) == order(*reversed(steps)) == ["first", "middle", "last", *STAGES]


def test_passes_fall_between_the_stages():
    steps = (
        step("a", "saving", target="ir"),
        step("a", "late", run_after=["lowered"]),
        step("a", "last", target="ir", run_after=["target-fixed"]),
        step("b", "early"),
    )
    assert order(*steps) == [
        "early", "lowered", "late", "optimized", "converted", "saving", *STAGES[3:], "last",
    ]  # fmt: skip


@pytest.mark.ties
def test_a_cycle_names_its_members_and_their_plugins():
    with pytest.raises(PluginError, match=r"x \(a\) -> y \(b\) -> x \(a\)"):
        order(step("a", "x", run_before=["y"]), step("b", "y", run_before=["x"]), step("c", "z"))


def test_a_general_pass_cannot_follow_a_target_pass():
    with pytest.raises(PluginError, match=r"converted \(stage\)"):
        order(step("a", "saving", target="ir"), step("b", "general", run_after=["saving"]))


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(
        PluginError, match=r"'x' of the plugin 'a'.*'lowerd'.*Did you mean 'lowered'"
    ):
        order(step("a", "x", run_before=["lowerd"]))


def test_an_optional_name_counts_only_when_present():
    optional = step("a", "x", run_after=[IfPresent("y")])
    assert order(optional) == ["x", *STAGES]
    assert order(optional, step("b", "y")) == ["y", "x", *STAGES]


@pytest.mark.ties
def test_one_name_twice_is_an_error():
    with pytest.raises(PluginError, match="'b' declares the pass 'x', as does 'a'"):
        order(step("a", "x"), step("b", "x"))


@st.composite
def acyclic_steps(draw):
    names = draw(st.permutations([f"p{at}" for at in range(5)]))
    line = [*names[:2], "lowered", names[2], "optimized", *names[3:]]
    steps = []
    for name in sorted(names):
        at = line.index(name)
        after, before = (
            draw(st.lists(st.sampled_from(side), max_size=1)) if side else []
            for side in (line[:at], line[at + 1 :])
        )
        steps.append(step(draw(st.sampled_from("ab")), name, run_after=after, run_before=before))
    return steps


@given(acyclic_steps())
def test_the_shortcut_agrees_with_the_topological_sort(steps):
    resolved = schedule.resolve(steps)
    names = [entry.name for entry in resolved]
    for _, item in steps:
        assert all(names.index(other) < names.index(item.name) for other in item.run_after)
        assert all(names.index(other) > names.index(item.name) for other in item.run_before)
    entries = {entry.name: entry for entry in resolved}
    tied = [entries[item.name] for _, item in schedule._in_order_of_ties(steps)]
    preferred = sorted([*tied, *map(entries.get, STAGES)], key=schedule._earliest_place)
    rank = {entry.name: at for at, entry in enumerate(preferred)}
    assert names == schedule._sorted_topologically(entries, schedule._edges(entries), rank)
