"""Configurations for `nnet3-init`, in the shape of Kaldi's usual recipes and at any size."""


class Config:
    def __init__(self, features, ivector=0):
        self.widths = {"input": features} | ({"ivector": ivector} if ivector else {})
        self.lines = [f"input-node name={name} dim={dim}" for name, dim in self.widths.items()]

    def next_name(self, ahead=0):
        return f"n{len(self.widths) + ahead}"

    def add(self, type, x, width, name=None, **options):
        name = name or self.next_name()
        settings = " ".join(f"{key.replace('_', '-')}={value}" for key, value in options.items())
        self.lines.append(f"component name={name} type={type}Component {settings}")
        self.lines.append(f"component-node name={name} component={name} input={x}")
        self.widths[name] = width
        return name

    def columns(self, x, first, count, name=None):
        name = name or self.next_name()
        self.lines.append(
            f"dim-range-node name={name} input-node={x} dim-offset={first} dim={count}"
        )
        self.widths[name] = count
        return name

    def output(self, x, name="output"):
        self.lines.append(f"output-node name={name} input={x}")
        return "\n".join(self.lines) + "\n"

    def same(self, type, x, **options):
        return self.add(type, x, self.widths[x], dim=self.widths[x], **options)

    def affine(self, x, width, taken=None, type="NaturalGradientAffine", **options):
        options |= {"max_change": 0.75, "l2_regularize": 0.01}
        return self.add(
            type, x, width, input_dim=taken or self.widths[x], output_dim=width, **options
        )

    def relu_batchnorm(self, x, **options):
        return self.same("BatchNorm", self.same("RectifiedLinear", x), **options)

    def tdnn(self, x, width, offsets=(0,), ivector=False):
        parts = [f"Offset({x}, {offset})" for offset in offsets]
        taken = len(parts) * self.widths[x] + ivector * self.widths.get("ivector", 0)
        parts += ["ReplaceIndex(ivector, t, 0)"] * ivector
        return self.relu_batchnorm(self.affine(f"Append({', '.join(parts)})", width, taken))

    def tdnnf(self, x, bottleneck, stride):
        width, (before, after) = self.widths[x], (f"{-stride},0", f"0,{stride}") if stride else "00"
        y = self.affine(x, bottleneck, type="Tdnn", time_offsets=before, use_bias="false")
        y = self.relu_batchnorm(self.affine(y, width, type="Tdnn", time_offsets=after))
        y = self.same("GeneralDropout", y, dropout_proportion=0, continuous="true")
        return self.add("NoOp", f"Sum(Scale(0.75, {x}), {y})", width, dim=width)

    def conv(self, x, height, filters, subsample=1, **options):
        y = self.add(
            "TimeHeightConvolution", x, height // subsample * filters,
            num_filters_in=self.widths[x] // height, num_filters_out=filters, height_in=height,
            height_out=height // subsample, height_subsample_out=subsample,
            time_offsets="-1,0,1", height_offsets="-1,0,1", **options,
        )  # fmt: skip
        return self.relu_batchnorm(y, block_dim=filters)

    def lstmp(self, x, cells, projection, delay):
        """The fast form, with a recurrent and a plain projection."""
        c, r = (self.next_name() + end for end in (".c", ".r"))
        past_c, past_r = (f"IfDefined(Offset({name}, {delay}))" for name in (c, r))
        gates = self.affine(f"Append({x}, {past_r})", 4 * cells, self.widths[x] + projection)
        both = self.add("LstmNonlinearity", f"Append({gates}, {past_c})", 2 * cells, cell_dim=cells)
        y = self.affine(self.columns(both, cells, cells), 2 * projection)
        state = f"Append({self.columns(both, 0, cells)}, {self.columns(y, 0, projection)})"
        width = cells + projection
        state = self.add("BackpropTruncation", state, width, dim=width, scale=0.85)
        self.columns(state, 0, cells, c)
        self.columns(state, cells, projection, r)
        return y

    def chain_outputs(self, x, wide, narrow, pdfs):
        x = self.affine(x, narrow, type="Linear", name="prefinal-l")
        for name in ("output", "output-xent"):
            y = self.affine(self.relu_batchnorm(self.affine(x, wide)), narrow, type="Linear")
            y = self.affine(self.same("BatchNorm", y), pdfs)
            text = self.output(y if name == "output" else self.same("LogSoftmax", y), name)
        return text


def tdnnf(features=8, ivector=4, wide=24, bottleneck=8, narrow=12, layers=7, pdfs=10):
    config = Config(features, ivector)
    x = config.tdnn("input", wide, (-1, 0, 1), ivector=True)
    for stride in [1, 1, 1, 0] + [3] * (layers - 5):
        x = config.tdnnf(x, bottleneck, stride)
    return config.chain_outputs(x, wide, narrow, pdfs)


def cnn_tdnn(features=8, ivector=4, filters=4, wide=24, bottleneck=8, narrow=12, layers=3, pdfs=10):
    config = Config(features, ivector)
    maps = config.affine("ReplaceIndex(ivector, t, 0)", features, ivector, type="Linear")
    order = ",".join(str(at // 2 + at % 2 * features) for at in range(2 * features))
    x = config.add("Permute", f"Append(input, {maps})", 2 * features, column_map=order)
    for size in (1, 2, 4):
        x = config.conv(
            x, max(features * 2 // size, 1) if size > 1 else features, filters * size, min(size, 2)
        )
        x = config.conv(x, features // size, filters * size)
    x = config.tdnn(x, wide)
    for _ in range(layers):
        x = config.tdnnf(x, bottleneck, 3)
    return config.chain_outputs(x, wide, narrow, pdfs)


def tdnn_lstm(features=8, ivector=4, wide=16, projection=4, pdfs=10, delay=-3):
    config = Config(features, ivector)
    x = config.tdnn("input", wide, range(-2, 3), ivector=True)
    for stride in (1, 3, 3):
        x = config.tdnn(config.tdnn(x, wide, (-stride, 0, stride)), wide, (-stride, 0, stride))
        x = config.lstmp(x, wide, projection, delay)
    return config.output(f"Offset({config.affine(x, pdfs)}, 5)")


def x_vector(features=8, wide=16, pooled=20, input_period=1, output_period=1, **pooling):
    pooling = {"left_context": 0, "right_context": 10000, "num_log_count_features": 0} | pooling
    config = Config(features)
    x = "input"
    for offsets in (range(-2, 3), (-2, 0, 2), (-3, 0, 3), (0,)):
        x = config.tdnn(x, wide, offsets)
    x = config.add(
        "StatisticsExtraction", config.tdnn(x, pooled), 1 + 2 * pooled, input_dim=pooled,
        input_period=input_period, output_period=output_period, include_variance="true",
    )  # fmt: skip
    x = config.add(
        "StatisticsPooling", x, 2 * pooled, input_dim=1 + 2 * pooled, input_period=output_period,
        output_stddevs="true", **pooling,
    )  # fmt: skip
    return config.output(config.affine(f"Round({x}, {output_period})", wide, 2 * pooled))
