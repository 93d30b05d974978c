# Short names for the usual jobs. CMake does the building.
BUILD ?= build
PYTHON ?= python3
TOOLS = .tools/venv/bin
CONFIGURE = cmake -S . -B $(BUILD) -G Ninja -DCMAKE_CUDA_COMPILER="$$(cat .tools/nvcc)" --log-level=WARNING
PYTEST = UPWARP_BUILD=$(abspath $(BUILD)) CUDACXX="$$(cat .tools/nvcc)" $(TOOLS)/pytest -n auto -q
HAS_GPU = $(shell nvidia-smi -L 2>/dev/null | grep -m1 GPU)
BUILD_PROGRAM = cmake --build $(BUILD) --target upwarp_cli upwarp_sim $(if $(HAS_GPU),peers)

.PHONY: all run labs book peers test-build test test-slow test-ports lint scoreboard scoreboard-ports sweep sanitize clean
.NOTPARALLEL:

all:
	@scripts/setup build
	@$(CONFIGURE) -DUPWARP_OPS=
	@$(BUILD_PROGRAM)

# A new build folder gets gemm alone, which is much quicker. `make` adds the other ops, and reuses what is built.
run:
	@scripts/setup build
	@$(CONFIGURE) $(if $(wildcard $(BUILD)/CMakeCache.txt),,-DUPWARP_OPS=gemm)
	@$(BUILD_PROGRAM)
	$(BUILD)/upwarp climb gemm --dtype bf16
	@! grep -q '^UPWARP_OPS:STRING=.' $(BUILD)/CMakeCache.txt || echo 'Next, `make` builds the other ops.'

labs: all
	cmake --build $(BUILD) --target labs

book:
	@scripts/setup book
	@NO_MKDOCS_2_WARNING=1 PYTHONPATH=bench:docs .tools/book/bin/mkdocs build -f book/mkdocs.yml -d $(abspath $(BUILD))/book
	@echo "Open $(BUILD)/book/index.html"

peers: all
	cmake --build $(BUILD) --target peers

test-build:
	@scripts/setup test
	@$(CONFIGURE) -DUPWARP_OPS= -DUPWARP_TESTS=ON -DUPWARP_WERROR=ON -DUPWARP_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(TOOLS))/python
	@cmake --build $(BUILD) --target all labs

test: test-build
	ctest --test-dir $(BUILD) -j "$$(nproc)" --output-on-failure
	$(PYTEST) -m 'not slow' --ignore tests/ports

# What is slow by nature: sanitizers, other architectures and toolkits, installing, large models, large compiles,
# and the book's site and drills.
test-slow: test-build
	cmake --build $(BUILD) --target peers
	scripts/check-host $(BUILD)
	scripts/check-architectures $(BUILD)
	@scripts/setup cuda12
	$(PYTEST) -m slow --ignore tests/ports

# The kernels in other languages, whose toolchains are large.
test-ports: test-build
	@scripts/setup ports
	$(PYTEST) tests/ports

lint: test-build
	scripts/lint $(BUILD)

scoreboard: peers
	cmake --build $(BUILD) --target host_cost
	$(PYTHON) bench/scoreboard.py --upwarp $(BUILD)/upwarp $(OPS)
	$(PYTHON) bench/report.py
	$(PYTHON) bench/charts.py

scoreboard-ports: peers
	UPWARP_BUILD=$(BUILD) $(PYTHON) -m ports time $(PORTS)

sweep: peers
	@$(CONFIGURE) -DUPWARP_PYTHON=ON -DPython_EXECUTABLE="$$(command -v $(PYTHON))"
	cmake --build $(BUILD) --target upwarp_python
	PYTHONPATH=$(BUILD)/python $(PYTHON) bench/sweep.py --upwarp $(BUILD)/upwarp $(OPS)

sanitize: all
	$(PYTHON) bench/sanitize.py --upwarp $(BUILD)/upwarp $(OPS)

clean:
	rm -rf $(BUILD) $(BUILD)-architectures $(BUILD)-hip $(BUILD)-sanitized
