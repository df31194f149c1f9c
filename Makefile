PYTHON ?= python3
OF ?= run
SEED ?= 0
COUNT ?= 1000
BIN := .venv/bin
PROJECTS := pyproject.toml $(wildcard plugins/*/pyproject.toml)

.PHONY: example test random-graphs docs kaldi mxnet genai caffe mo lint install-check benchmark benchmark-kaldi benchmark-mxnet benchmark-nncf benchmark-optimum

example: .venv/installed
	$(BIN)/moconv convert examples/tiny_cnn.onnx -o build

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto

# Without a FRAMEWORK it tries onnx, tf and torch in turn.
random-graphs: .venv/installed-dev
	$(BIN)/python -m tests.support.random_graphs $(FRAMEWORK) --seed $(SEED) --count $(COUNT)

docs: .venv/installed
	$(BIN)/python docs/update_tables.py
	$(BIN)/python docs/update_reference.py

# The real Kaldi, without which the tests that compare with it are skipped.
kaldi: build/kaldi/bin/nnet3-compute

build/kaldi/bin/nnet3-compute:
	micromamba create -q -y -p $(CURDIR)/build/kaldi -c conda-forge 'kaldi=5.5.1172=cpu*'

# The same for MXNet, which needs an old numpy and so an environment of its own.
mxnet: build/mxnet/installed

build/mxnet/installed:
	$(PYTHON) -m venv build/mxnet
	build/mxnet/bin/pip install -q mxnet==1.9.1 'numpy<1.24'
	touch $@

# And for openvino-genai, which pins an OpenVINO of its own.
genai: build/genai/installed

build/genai/installed: $(PROJECTS)
	$(PYTHON) -m venv build/genai
	build/genai/bin/pip install -q -e . -e "plugins/hf[tokenizers]" "openvino-genai==2026.4.*"
	touch $@

# The real Caffe, which wrote the tests' fixtures. `moconv verify` is tested with it too.
caffe: build/caffe/bin/caffe
	cd tests/plugins/caffe && $(CURDIR)/build/caffe/bin/python write_fixtures.py

# Its package does not pin the OpenCV that it links to, so its dependencies are named here.
build/caffe/bin/caffe:
	micromamba create -q -y -p $(CURDIR)/build/caffe -c conda-forge python=3.8 pip six \
		opencv=4.2 boost=1.72 glog=0.4 gflags=2.2 leveldb lmdb "mkl<2021" protobuf=3.12
	build/caffe/bin/pip install -q scikit-image
	micromamba install -q -y -p $(CURDIR)/build/caffe $$(micromamba search --json \
		-c conda-forge caffe=1.0=py38h28b2f45_209 | awk -F'"' '$$2 == "url" { print $$4 }')

# OpenVINO's last Model Optimizer, which the flags and two benchmarks are compared with.
mo: build/mo-venv/bin/mo

build/mo-venv/bin/mo:
	$(PYTHON) -m venv build/mo-venv
	build/mo-venv/bin/pip install -q openvino-dev==2023.3.0 mxnet==1.9.1 'numpy<1.24'

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install-check: .venv/installed-dev
	PYTHON=$(PYTHON) bash .ci/install-check

# An environment of its own, with moconv installed as users get it.
benchmark:
	$(PYTHON) -m venv build/benchmark-venv
	build/benchmark-venv/bin/pip install -q -r benchmarks/requirements.txt ".[all]"
	build/benchmark-venv/bin/python -m benchmarks.$(OF) $(MODELS)

benchmark-kaldi benchmark-mxnet: benchmark-%: % mo
	$(PYTHON) -m venv build/benchmark-venv
	build/benchmark-venv/bin/pip install -q -r requirements-dev.txt ".[all]"
	build/benchmark-venv/bin/python -m benchmarks.$* build/mo-venv/bin/mo

benchmark-nncf benchmark-optimum: benchmark-%:
	$(PYTHON) -m venv build/optimum-venv
	build/optimum-venv/bin/pip install -q -r benchmarks/optimum-requirements.txt ".[onnx,tokenizers]"
	build/optimum-venv/bin/pip uninstall -q -y torchvision
	build/optimum-venv/bin/python -m benchmarks.beside_$* $(MODELS)

.venv/installed: $(PROJECTS)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q $(addprefix -e ,$(dir $(PROJECTS)))
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@
