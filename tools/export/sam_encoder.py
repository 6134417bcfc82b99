"""SAM 2.1's image encoder: the Hiera backbone and its neck.

Tokens never take the shape of a picture. They start in Z-order within 8x8 windows, so that the first
two stages find their windows and their 2x2 pools by reshaping alone; later windows are gathered.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from graph import CONTRIB, UINT8, Graph, Precision, Value
from layers import IMAGENET_MEAN, IMAGENET_STD, attend, convolution, layer_norm, standardised

BACKBONE = "vision_encoder.backbone"
NECK = "vision_encoder.neck.convs"
Indices = np.ndarray[Any, Any]


@dataclass(frozen=True)
class Hiera:
    width: int
    heads: int
    blocks: tuple[int, ...]
    windows: tuple[int, ...]
    global_blocks: tuple[int, ...]
    background: int


SIZES = {
    "tiny": Hiera(96, 1, (1, 2, 7, 2), (8, 4, 14, 7), (5, 7, 9), 7),
    "small": Hiera(96, 1, (1, 2, 11, 2), (8, 4, 14, 7), (7, 10, 13), 7),
    "base-plus": Hiera(112, 2, (2, 3, 16, 3), (8, 4, 14, 7), (12, 16, 20), 14),
    "large": Hiera(144, 2, (2, 6, 36, 4), (8, 4, 16, 8), (23, 33, 43), 7),
}


def _windows(side: int, window: int) -> Indices:
    """The raster index of each place in each window; `side * side` stands for padding."""
    count = -(-side // window)
    grid = np.pad(
        np.arange(side * side).reshape(side, side), (0, count * window - side), constant_values=side * side
    )
    tiles = grid.reshape(count, window, count, window)
    return tiles.transpose(0, 2, 1, 3).reshape(count * count, -1).astype(np.int32)


def _pool(x: Value, width: int) -> Value:
    """The maximum of each four consecutive tokens."""
    fours = x.reshape(-1, 4, width)
    if x.graph.precision == "int8":
        return fours.op("ReduceMax", [1], keepdims=0)
    # These graphs may run on a GPU, and the runtime for CUDA 12 has no kernel for this opset's ReduceMax.
    first, *others = (fours.take(at, axis=1) for at in range(4))
    return first.op("Max", *others)


@dataclass(frozen=True)
class Block:
    name: str
    inputs: int
    width: int
    heads: int
    side: int
    window: int
    gathered: bool

    @property
    def pools(self) -> bool:
        return self.inputs != self.width

    def __call__(self, x: Value) -> Value:
        graph = x.graph
        normed = layer_norm(x, f"{self.name}.layer_norm1", self.inputs, 1e-6)
        if self.pools:
            x = graph.linear(normed, f"{self.name}.proj", self.inputs, self.width)
            x = _pool(x.take(_windows(self.side, 2)) if self.gathered else x, self.width)
        x = x + graph.linear(self._attend(normed), f"{self.name}.attn.proj", self.width, self.width)
        hidden = layer_norm(x, f"{self.name}.layer_norm2", self.width, 1e-6)
        hidden = graph.linear(hidden, f"{self.name}.mlp.proj_in", self.width, 4 * self.width).op("Gelu")
        return x + graph.linear(hidden, f"{self.name}.mlp.proj_out", 4 * self.width, self.width)

    def _project(self, *xs: Value) -> list[Value]:
        return xs[0].graph.linears(xs, f"{self.name}.attn.qkv", self.inputs, 3 * self.width)

    def _attend(self, x: Value) -> Value:
        if not self.gathered:
            return self._attend_in_order(x)
        if self.window != self.side:
            return self._attend_gathered(x)
        query, key, value = (part.reshape(1, -1, self.width) for part in self._project(x, x, x))
        return attend(query, key, value, self.heads).reshape(-1, self.width)

    def _attend_in_order(self, x: Value) -> Value:
        """Within runs of consecutive tokens. These are too short for fused attention, so each head is apart."""
        tokens, width = self.window**2, self.width // self.heads
        parts, heads = self._project(*[x] * 3 * self.heads), []
        for head in range(self.heads):
            query, key, value = (part.reshape(-1, tokens, width) for part in parts[head :: self.heads])
            if self.pools:
                query = _pool(query, width).reshape(-1, tokens // 4, width)
            scores = query.op("FusedMatMul", key, domain=CONTRIB, transB=1, alpha=width**-0.5)
            heads.append((scores.op("Softmax") @ value).reshape(-1, width))
        return heads[0].join(*heads[1:], axis=1) if heads[1:] else heads[0]

    def _attend_gathered(self, x: Value) -> Value:
        """Within windows that may hang over the edge. Padding is attended to, but asks nothing itself."""
        # All padding is one row of zeros, so it is projected once.
        padded, step = x.op("Pad", [0, 0, 1, 0]), 2 if self.pools else 1
        query, key, value = self._project(x, padded, padded)
        if self.pools:
            query = _pool(query.take(_windows(self.side, 2)), self.width)
        keys, queries = _windows(self.side, self.window), _windows(self.side // step, self.window // step)
        is_real = queries < (self.side // step) ** 2
        results, places = [], []
        for count in np.unique(is_real.sum(axis=1)):
            alike = is_real.sum(axis=1) == count
            asked = queries[alike][is_real[alike]].reshape(-1, count)
            attended = attend(query.take(asked), key.take(keys[alike]), value.take(keys[alike]), self.heads)
            results.append(attended.reshape(-1, self.width))
            places.append(asked.ravel())
        return results[0].join(*results[1:]).take(np.argsort(np.concatenate(places)).astype(np.int32))


def _patches(graph: Graph, hiera: Hiera, side: int) -> Value:
    pixels = standardised(graph.input("pixels", [side, side, 3], UINT8), IMAGENET_MEAN, IMAGENET_STD)
    grid, width = side // 4, hiera.width
    x = convolution(pixels, f"{BACKBONE}.patch_embed.projection", 3, width, 7, strides=[4, 4])
    background = graph.weight(f"{BACKBONE}.pos_embed", 1, width, hiera.background, hiera.background)
    position = background.op("Resize", None, None, [1, width, grid, grid], mode="cubic")
    tile = graph.weight(f"{BACKBONE}.pos_embed_window", 1, width, 8, 8)
    position = position + tile.op("Tile", [1, 1, grid // 8, grid // 8])
    z_order = graph.count(grid * grid).reshape(grid // 8, 2, 2, 2, grid // 8, 2, 2, 2)
    z_order = z_order.permute(0, 4, 1, 5, 2, 6, 3, 7).reshape(-1)
    x, position = (planes.permute(0, 2, 3, 1).reshape(-1, width).take(z_order) for planes in (x, position))
    return x + position


def _detail(x: Value, inputs: int, lateral: str, head: str, outputs: int) -> Value:
    """The neck's 1x1 convolution and the decoder's, multiplied into one when the graph loads."""
    graph = x.graph
    second = graph.weight(f"{head}.weight", outputs, 256).permute(1, 0)
    matrix = graph.weight(f"{lateral}.weight", 256, inputs).permute(1, 0) @ second
    return x @ matrix + (
        graph.weight(f"{lateral}.bias", 256) @ second + graph.weight(f"{head}.bias", outputs)
    )


def encoder(name: str, precision: Precision, hiera: Hiera, side: int) -> Graph:
    """Gives `features` [cells, 256], and each cell's finer features in Z-order: `half` and `quarter`."""
    graph = Graph(name, precision)
    cells = side // 16
    raster = np.argsort(_windows(cells, 2).ravel()).astype(np.int32)
    x, number, stages = _patches(graph, hiera, side), 0, []
    for stage, length in enumerate(hiera.blocks):
        for place in range(length):
            source = stage - 1 if stage > 0 and place == 0 else stage
            grid = side // 4 >> source
            window = grid if number in hiera.global_blocks else hiera.windows[source]
            widths = hiera.width << source, hiera.width << stage
            x = Block(
                f"{BACKBONE}.blocks.{number}", *widths, hiera.heads << stage, grid, window, source >= 2
            )(x)
            if (stage, place) == (2, 0):
                x = x.take(raster)
            number += 1
        stages.append(x)

    rows, columns = np.divmod(np.arange(cells * cells, dtype=np.int32), cells)
    coarse = graph.linear(stages[3], f"{NECK}.0", 8 * hiera.width, 256)
    coarse = coarse.take(rows // 2 * (cells // 2) + columns // 2)
    graph.output("features", graph.linear(stages[2], f"{NECK}.1", 4 * hiera.width, 256) + coarse)
    half = _detail(stages[1], 2 * hiera.width, f"{NECK}.2", "mask_decoder.conv_s1", 64)
    quarter = _detail(stages[0], hiera.width, f"{NECK}.3", "mask_decoder.conv_s0", 32)
    graph.output("half", half.reshape(-1, 4 * 64).take(raster))
    graph.output("quarter", quarter.reshape(-1, 16 * 32).take(raster))
    return graph
