"""The small network over the encoder's states, and its ONNX form."""

from pathlib import Path

import numpy as np
import onnx
import torch
from language import COUNTS, ORDERS, PERIODS, PLAIN, QUOTING
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

ROLES = ["", "subject", *QUOTING]
# What is said of each word, in the order of the output's columns.
COLUMNS = {
    "roles": len(ROLES),
    "tests": len(PLAIN),
    "count": len(COUNTS),
    "negated": 2,
    "order": len(ORDERS),
    "period": len(PERIODS),
}
STATES, WIDTH, HIDDEN = 4 * 384, 208, 128


class Heads(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(STATES, WIDTH)
        self.context = nn.LSTM(WIDTH, HIDDEN, num_layers=1, bidirectional=True, batch_first=True)
        self.further = nn.LSTM(2 * HIDDEN, HIDDEN // 2, num_layers=1, bidirectional=True, batch_first=True)
        self.out = nn.Linear(WIDTH + 3 * HIDDEN, sum(COLUMNS.values()))
        # From the role of one word to that of the next.
        self.transitions = nn.Parameter(torch.zeros(len(ROLES), len(ROLES)))
        self.drop = nn.Dropout(0.25)
        with torch.no_grad():
            self.out.bias[len(ROLES) : len(ROLES) + len(PLAIN)] = -6.0

    def forward(self, states: Tensor) -> dict[str, Tensor]:
        words = self.drop(torch.relu(self.project(states)))
        context = self.drop(self.context(words)[0])
        further = self.drop(self.further(context)[0])
        columns = self.out(torch.cat([words, context, further], -1)).split(list(COLUMNS.values()), -1)
        return dict(zip(COLUMNS, columns, strict=True))

    def save(self, path: Path) -> None:
        """Gives `scores` [words, columns] and `transitions` for `states` [words, STATES]. Weights have 16 bits."""
        nodes: list[onnx.NodeProto] = []
        weights: list[TensorProto] = []

        def node(kind: str, inputs: list[str], name: str = "", **attributes: object) -> str:
            nodes.append(
                helper.make_node(
                    kind, inputs, [name or f"v{len(nodes)}"], None, None, None, None, **attributes
                )
            )
            return str(nodes[-1].output[0])

        def stored(array: np.ndarray) -> str:
            weights.append(numpy_helper.from_array(array, f"w{len(weights)}"))
            return str(weights[-1].name)

        def weight(tensor: Tensor, name: str = "") -> str:
            return node("Cast", [stored(tensor.detach().half().numpy())], name, to=TensorProto.FLOAT)

        def linear(x: str, layer: nn.Linear, name: str = "") -> str:
            return node("Gemm", [x, weight(layer.weight), weight(layer.bias)], name, transB=1)

        def recurrent(x: str, layer: nn.LSTM) -> str:
            def both(name: str) -> Tensor:
                # ONNX orders the gates input, output, forget, cell.
                each = [getattr(layer, f"{name}_l0{way}").chunk(4) for way in ("", "_reverse")]
                return torch.stack([torch.cat([i, o, f, c]) for i, f, c, o in each])

            given = [both("weight_ih"), both("weight_hh"), torch.cat([both("bias_ih"), both("bias_hh")], 1)]
            x = node("Unsqueeze", [x, stored(np.array([1]))])
            x = node(
                "LSTM", [x, *map(weight, given)], direction="bidirectional", hidden_size=layer.hidden_size
            )
            return node("Flatten", [x], axis=1)

        words = node("Relu", [linear("states", self.project)])
        context = recurrent(words, self.context)
        linear(node("Concat", [words, context, recurrent(context, self.further)], axis=1), self.out, "scores")
        weight(self.transitions, "transitions")
        inputs = [helper.make_tensor_value_info("states", TensorProto.FLOAT, ["words", STATES])]
        outputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("scores", "transitions")
        ]
        graph = helper.make_graph(nodes, "reader", inputs, outputs, weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10), path)
