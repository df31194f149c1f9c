"""Random nnet3 configurations: every component and descriptor, in any arrangement."""

from math import prod
from random import Random

from tests.support.nnet3_recipes import Config


def flag(value):
    return str(bool(value)).lower()


def listed(values):
    return ",".join(map(str, values))


class RandomConfig(Config):
    def __init__(self, seed):
        self.random = Random(seed)
        super().__init__(self.count(2, 6), self.pick(0, 0, 3))
        self.layers = ["input"]
        kinds = [getattr(self, name) for name in dir(self) if name.startswith("some_")]
        for _ in range(self.count(1, 5)):
            self.layers.append(self.pick(*kinds)())
        last = self.layers[-1]
        self.text = self.output(f"Append({self.forwarded(last)}, {self.descriptor()[0]})")

    def pick(self, *choices):
        return self.random.choice(choices)

    def count(self, low=1, high=3):
        return self.random.randint(low, high)

    def some(self, values, least=1):
        values = list(values)
        return sorted(self.random.sample(values, self.count(least, min(len(values), 4))))

    def forwarded(self, x):
        """A descriptor that reads one frame of a node."""
        form = self.random.random()
        if form < 0.35:
            return x
        if form < 0.88:
            return f"Offset({x}, {self.count(-4, 4)})"
        if form < 0.95:
            return self.pick("Offset(Round({}, {}), 1)", "Round({}, {})").format(
                self.forwarded(x), self.count(1, 4)
            )
        return f"Switch({x}, Offset({x}, {self.count(-1, 1)}))"

    def term(self, x):
        other = self.pick(*(y for y in self.layers if self.widths[y] == self.widths[x]))
        a, b = self.forwarded(x), self.forwarded(other)
        return self.pick(
            *[a] * 10,
            f"IfDefined({a})",
            f"IfDefined(Sum({a}, {b}))",
            f"Failover({a}, {b})",
            f"Sum({a}, {b})",
            f"Sum({a}, IfDefined({b}))",
            f"Sum(Scale(-0.5, Offset({x}, 1)), Const(0.25, {self.widths[x]}))",
        )

    def descriptor(self):
        """Also its width. The first part keeps the network tied to its input."""
        sources = [self.layers[-1], *self.random.choices(self.layers, k=self.count(0, 2))]
        parts = [self.forwarded(sources[0]), *map(self.term, sources[1:])]
        if "ivector" in self.widths and self.pick(0, 1):
            sources.append("ivector")
            parts.append("ReplaceIndex(ivector, t, 0)")
        return f"Append({', '.join(parts)})", sum(self.widths[x] for x in sources)

    def fresh(self, width=None):
        """A node of any width that reads the layers so far. Its tanh keeps values tame."""
        x, taken = self.descriptor()
        type = self.pick("Affine", "NaturalGradientAffine", "Linear")
        return self.same("Tanh", self.affine(x, width or self.count(2, 6), taken, type))

    def some_tdnn(self):
        offsets, has_bias = listed(self.some(range(-4, 5))), flag(self.pick(0, 1))
        x = self.fresh(self.pick(3, 12))
        return self.affine(
            x, self.count(2, 5), type="Tdnn", time_offsets=offsets, use_bias=has_bias
        )

    def some_elementwise(self):
        block = self.count(2, 3)
        x = self.fresh(block * self.count())
        type, options = self.pick(
            ("RectifiedLinear", {"block_dim": block}),
            *[(type, {}) for type in ("Sigmoid", "Softmax", "LogSoftmax", "NoOp", "ClipGradient")],
            *[(type, {}) for type in ("FixedScale", "FixedBias", "NaturalGradientPerElementScale")],
            ("PerElementScale", {"param_stddev": 1}),
            ("PerElementOffset", {"block_dim": block}),
            ("ScaleAndOffset", {"block_dim": block}),
            ("BatchNorm", {"block_dim": block, "target_rms": 0.5}),
            ("BackpropTruncation", {"scale": 0.7}),
            ("Dropout", {"dropout_proportion": 0.2}),
            ("GeneralDropout", {"dropout_proportion": 0.2, "block_dim": block}),
            ("SpecAugmentTimeMask", {}),
        )
        return self.same(type, x, **options)

    def some_grouping(self):
        size, groups = self.count(2, 3), self.count(2, 3)
        width = size * groups
        x, sizes = self.fresh(width), {"input_dim": width, "output_dim": groups}
        has_log, order = self.pick(0, 1), self.random.sample(range(width), width)
        inner = (
            f"type=BlockAffineComponent input-dim={width} output-dim={groups} num-blocks={groups}",
            f"type=RectifiedLinearComponent dim={groups}",
        )
        type, result, options = self.pick(
            *[(type, groups, sizes) for type in ("Pnorm", "ElementwiseProduct", "FixedAffine")],
            ("SumBlock", groups, sizes | {"scale": 0.5}),
            ("SumGroup", 3, {"sizes": listed([1, width - 2, 1])}),
            ("BlockAffine", groups, sizes | {"num_blocks": groups}),
            ("RepeatedAffine", groups, sizes | {"num_repeats": groups, "bias_stddev": 1}),
            ("NaturalGradientRepeatedAffine", groups, sizes | {"num_repeats": groups}),
            ("ConstantFunction", groups, sizes | {"output_stddev": 1}),
            ("Permute", width, {"column_map": listed(order)}),
            ("Normalize", width + has_log * groups,
             {"dim": width, "block_dim": size, "target_rms": 0.7, "add_log_stddev": flag(has_log)}),
            ("Composite", groups,
             {"num_components": 2, "component1": repr(inner[0]), "component2": repr(inner[1])}),
        )  # fmt: skip
        return self.add(type, x, result, **options)

    def some_time_height_convolutions(self):
        height, filters = self.count(4, 7), self.count()
        x = self.fresh(height * filters)
        for _ in range(self.count(1, 2)):
            times, subsample = self.some(range(-3, 4)), self.count(1, 2)
            offsets = {(time, rise) for time in times for rise in self.some(range(-2, 3))}
            # Kaldi wants every offset, and every height on either side, to be used.
            offsets = {(t, h) for t, h in offsets if abs(h) <= height - 2 * subsample + 1}
            offsets = sorted(offsets | {(time, 0) for time in times})
            options = {
                "num_filters_in": filters, "height_in": height, "height_subsample_out": subsample,
                "offsets": ";".join(map(listed, offsets)), "bias_stddev": 1,
                "required_time_offsets": listed(self.pick(times, times, self.some(times))),
            }  # fmt: skip
            height, filters = -(-height // subsample), self.count()
            x = self.add(
                "TimeHeightConvolution", x, height * filters, height_out=height,
                num_filters_out=filters, **options,
            )  # fmt: skip
            x = self.relu_batchnorm(x, block_dim=self.pick(filters, height * filters))
        return x

    def windows(self, axes):
        """For each axis: a size, and a window and a step that fit it, with their places."""
        for axis in axes:
            window, places = self.count(), self.count()
            step = self.count(1, window)
            yield axis, window + step * (places - 1), window, step, places

    def some_xy_convolution(self):
        depth, filters, axes = self.count(), self.count(), list(self.windows("xy"))
        options = {"input_z_dim": depth, "input_vectorization_order": self.pick("zyx", "yzx")}
        for axis, size, window, step, _ in axes:
            options |= {f"input_{axis}_dim": size, f"filt_{axis}_dim": window}
            options[f"filt_{axis}_step"] = step
        x, width = self.fresh(depth * prod(a[1] for a in axes)), filters * prod(a[4] for a in axes)
        return self.add("Convolution", x, width, num_filters=filters, **options)

    def some_maxpooling(self):
        axes, options = list(self.windows("xyz")), {}
        for axis, size, window, step, _ in axes:
            options |= {f"input_{axis}_dim": size, f"pool_{axis}_size": window}
            options[f"pool_{axis}_step"] = step
        x = self.fresh(prod(axis[1] for axis in axes))
        return self.add("Maxpooling", x, prod(axis[4] for axis in axes), **options)

    def some_attention(self):
        heads, key, value, left, right = *(self.count() for _ in range(4)), self.count(0, 2)
        taps, has_context = left + 1 + right, self.pick(0, 1)
        return self.add(
            "RestrictedAttention", self.fresh(heads * (2 * key + value + taps)),
            heads * (value + has_context * taps), num_heads=heads, key_dim=key, value_dim=value,
            num_left_inputs=left, num_right_inputs=right, time_stride=self.count(),
            num_left_inputs_required=self.count(0, left), output_context=flag(has_context),
            num_right_inputs_required=self.pick(right, self.count(0, right)),
        )  # fmt: skip

    def some_statistics(self):
        x, step, has_variance, logs = self.fresh(), self.count(), self.pick(0, 1), self.count(0, 2)
        period, width = step * self.count(), self.widths[x] * (1 + has_variance)
        moments = self.add(
            "StatisticsExtraction", x, 1 + width, input_dim=self.widths[x], input_period=step,
            output_period=period, include_variance=flag(has_variance),
        )  # fmt: skip
        pooled = self.add(
            "StatisticsPooling", moments, width + logs, input_dim=1 + width, input_period=period,
            left_context=period * self.count(), right_context=period * self.count(0, 2),
            num_log_count_features=logs, output_stddevs=flag(has_variance), variance_floor=0.01,
        )  # fmt: skip
        return self.affine(
            f"Append({x}, Round({pooled}, {period}))", 4, self.widths[x] + width + logs
        )

    def delay(self):
        return self.count(1, 4) * self.pick(-1, -1, 1)

    def some_lstm(self):
        return self.lstmp(self.fresh(), self.count(2, 4), self.count(1, 2), self.delay())

    def some_gru(self):
        x, cells, delay, c = self.fresh(), self.count(2, 4), self.delay(), self.next_name() + ".c"
        past, recurrent = f"IfDefined(Offset({c}, {delay}))", self.pick(cells, 1, None)

        def gate(width):
            taken = self.widths[x] + cells
            return self.same("Sigmoid", self.affine(f"Append({x}, {past})", width, taken))

        parts = [
            gate(cells),
            *([gate(recurrent)] if recurrent else []),
            self.affine(x, cells),
            past,
        ]
        if recurrent == 1:
            parts.append(f"IfDefined(Offset({self.columns(c + '.all', cells, 1)}, {delay}))")
        type, options = ("Gru", {"recurrent_dim": recurrent}) if recurrent else ("OutputGru", {})
        both = self.add(
            f"{type}Nonlinearity", f"Append({', '.join(parts)})", 2 * cells, c + ".all",
            cell_dim=cells, **options,
        )  # fmt: skip
        return self.columns(both, cells, cells, c)

    def some_hand_written_recurrence(self):
        """Several delays, other start states, and offsets against the flow within the loop."""
        x, width, delay, h = self.fresh(), self.count(2, 4), self.delay(), self.next_name() + ".h"
        start = self.add("Constant", self.next_name(), width, output_dim=width, output_stddev=1)
        mask = self.add("DropoutMask", start, width, output_dim=width, dropout_proportion=0.25)
        near, far = (f"Offset({h}, {delay * times})" for times in (2, self.count(2, 3)))
        always = self.affine(f"IfDefined(Offset({h}, {delay}))", width, width)
        reads = [
            f"IfDefined({near})", f"Failover({far}, {start})", f"Failover({far}, {mask})",
            f"IfDefined(Sum({near}, {far}))", f"Offset({always}, {delay})",
            f"IfDefined(Offset({h}, {delay * 2 + (1 if delay > 0 else -1)}))",
        ]  # fmt: skip
        reads = self.some(reads)
        y = self.affine(
            f"Append({x}, {', '.join(reads)})", width, self.widths[x] + width * len(reads)
        )
        return self.add("Tanh", f"Offset({y}, {self.pick(0, 0, -delay)})", width, h, dim=width)

    def some_distribution(self):
        blocks, size = self.count(2, 3), self.count()
        x = self.add(
            "Distribute", self.fresh(blocks * size), size, input_dim=blocks * size, output_dim=size
        )
        y = self.affine(x, 2)
        parts = f"ReplaceIndex({y}, x, {blocks - 1}), Offset({y}, {self.count(-1, 1)}, 1), {y}"
        return self.affine(f"Append({parts}, IfDefined(Offset({y}, 0, -1)))", 3, 8)
