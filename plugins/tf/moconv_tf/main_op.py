"""The assignments that a SavedModel's main op makes once, after its variables are restored."""

from collections.abc import Sequence

from moconv import ConversionError
from moconv.source import SourceNode, reachable
from moconv_tf import operators
from moconv_tf.records import Records
from moconv_tf.tracing import node_of, run_by

_UPDATES = {"Assign": "Identity", "AssignAdd": "Add", "AssignSub": "Sub"}
_UNFOLLOWED = ("If", "While", "Switch", "Merge", "Enter")
_ADVICE = "Run the main op before saving, and export the model without it."


class MainOp:
    def __init__(self, records: Records, name: str) -> None:
        self._constants = records.constants
        self._producers = {x: node for node in records.nodes for x in node.outputs}
        self.writes: dict[str, list[SourceNode]] = {}
        """The nodes that change each variable."""
        for node in run_by(name, records.nodes, records.controls):
            if operators.changes_a_variable(node.operator):
                for variable in self._variables_behind(node):
                    self.writes.setdefault(variable, []).append(node)

    def _variables_behind(self, write: SourceNode) -> list[str]:
        """A reference to a variable is passed on as the first input, as by a Switch."""
        chain = reachable(write.inputs[:1], lambda name: self._inputs(name)[:1])
        return [name for name in chain if self._is_variable(name)]

    def _inputs(self, name: str) -> Sequence[str]:
        return self._producers[name].inputs if name in self._producers else ()

    def _is_variable(self, name: str) -> bool:
        return name in self._producers and self._producers[name].operator in operators.VARIABLES

    def assignment(self, variable: str, restored: str) -> list[SourceNode]:
        """Nodes that compute the variable's new value, in which `restored` is its old one."""
        write, *others = self.writes[variable]
        update = _UPDATES.get(write.operator.removesuffix("VariableOp"))
        if others or not update or len(write.inputs) != 2 or write.inputs[0] != variable:
            raise ConversionError(
                "the model's main op changes it by more than one plain assignment", _ADVICE
            )
        sources = [x for x in reachable(write.inputs[1:], self._inputs) if x not in self._constants]
        if unsteady := [x for x in sources if x != variable and not self._is_steady(x)]:
            raise ConversionError(
                f"the model's main op computes it from {node_of(unsteady[0])!r}, whose value is "
                "known only as the model is loaded",
                _ADVICE,
            )
        nodes = {x: self._producers[x] for x in sources if not self._is_variable(x)}
        names = {x: f"{node_of(variable)}/main_op/{x}" for x in nodes} | {variable: restored}
        copies = [
            node._replace(
                name=node_of(names[name]),
                inputs=[names.get(x, x) for x in node.inputs],
                outputs=[names[x] if x == name else "" for x in node.outputs],
            )
            for name, node in nodes.items()
        ]
        operands = [names.get(x, x) for x in write.inputs[1 if update == "Identity" else 0 :]]
        return [*copies, SourceNode(node_of(variable), update, operands, [variable], {})]

    def _is_steady(self, name: str) -> bool:
        """Whether a tensor is the same at every load, whatever the order of the assignments."""
        if name in self.writes or name not in self._producers:
            return False
        operator = self._producers[name].operator
        is_random = operator.startswith("Random")
        return not (is_random or operator in _UNFOLLOWED or operators.changes_a_variable(operator))
