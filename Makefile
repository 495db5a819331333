# Each target does its own set-up: system packages, .venv, and an editable build in build/.
PYTHON := .venv/bin/python
PIP := $(PYTHON) -m pip install --quiet
# Development builds compile for one GPU architecture; its PTX also runs on all later ones.
CUDA_ARCHITECTURE ?= 80
CXX_FILES = $(shell find include src tests bench examples -name '*.h' -o -name '*.cc' -o -name '*.cu' -o -name '*.cuh')
# The Python that the wheel is for. From 3.12 on, one wheel serves every later version too.
WHEEL_PYTHON ?= $(PYTHON)
# The other builds differ from build/ in few files, and take the rest from ccache.
export CMAKE_CXX_COMPILER_LAUNCHER = $(shell command -v ccache)
export CMAKE_CUDA_COMPILER_LAUNCHER = $(CMAKE_CXX_COMPILER_LAUNCHER)
# Each build writes its own units, which only match by a relative path.
export CCACHE_BASEDIR = $(CURDIR)
DEVELOPMENT := -Ccmake.define.FRAMELOOM_DEVELOPMENT=ON
ONE_GPU := -Ccmake.define.CMAKE_CUDA_ARCHITECTURES=$(CUDA_ARCHITECTURE)
# The tests whose outcome depends on FFmpeg, libcurl or the way that they are linked.
NATIVE_TESTS := $(wildcard $(patsubst %,tests/python/test_%*.py,bad_input cloud command exact_frames \
  http images install layout live matroska pixels planes process search sources video))

.PHONY: build demo wheel test test-cpp-install test-wheel test-newest-ffmpeg test-sanitized lint format bench clean

build: .venv/build-tools
	$(PIP) --no-build-isolation --editable . -Cbuild-dir=build $(DEVELOPMENT) $(ONE_GPU)

demo: build
	.venv/bin/frameloom demo $(FOOTAGE)

wheel: .venv/build-tools build-wheel-libraries/done
	tools/wheel/build $(WHEEL_PYTHON)

test: .venv/test-tools build
	cmake --build build
	ctest --test-dir build --output-on-failure --no-tests=error
	$(PYTHON) -m pytest --numprocesses auto --dist loadfile

test-cpp-install: .venv/test-tools build
	cmake --build build
	tools/check-cpp-install build

test-wheel: .venv/test-tools .venv/build-tools build-wheel-libraries/done
	tools/conda-install .venv/python3.12 python=3.12
	tools/wheel/build $(PYTHON)
	tools/wheel/build .venv/python3.12/bin/python
	tools/test-installed build-wheel-$$($(PYTHON) -c 'import sys; print(sys.implementation.cache_tag)')/*.whl $(NATIVE_TESTS)
	tools/wheel/check-clean build-wheel-cpython-312/*.whl

# conda-forge's libraries need its own C++ runtime, which Python would otherwise not load first.
# They cannot share a process with the system's FFmpeg, which TorchCodec loads.
test-newest-ffmpeg: NEWEST := $(CURDIR)/.venv/newest-ffmpeg
test-newest-ffmpeg: .venv/test-tools
	tools/conda-install $(NEWEST) 'ffmpeg=*=gpl*'
	PKG_CONFIG_PATH=$(NEWEST)/lib/pkgconfig LD_PRELOAD=$(NEWEST)/lib/libstdc++.so.6 \
	  $(PYTHON) -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir build-newest . \
	  -Cbuild-dir=build-newest $(DEVELOPMENT) $(ONE_GPU) -Ccmake.define.OPENSSL_ROOT_DIR=$(NEWEST)
	LD_PRELOAD=$(NEWEST)/lib/libstdc++.so.6 tools/test-installed build-newest/*.whl \
	  -k 'not beside_other_ffmpegs' $(NATIVE_TESTS)

test-sanitized: .venv/test-tools
	tools/test-sanitized address,undefined
	tools/test-sanitized thread

lint: .venv/test-tools
	tools/system-packages lint
	clang-format --dry-run --Werror $(CXX_FILES)
	run-clang-tidy-22 -quiet -p build -extra-arg=-idirafter$$(g++ -print-file-name=include) \
	  '/Unity/|^$(CURDIR)/(src|tests|bench|examples)/.*\.cc$$'
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

format: .venv/test-tools
	tools/system-packages lint
	clang-format -i $(CXX_FILES)
	.venv/bin/ruff check --fix-only
	.venv/bin/ruff format

bench: .venv/test-tools build
	cmake --build build
	$(PYTHON) bench/throughput.py $(ARGS)

clean:
	rm -rf build build-* dist .venv frameloom-demo

build-wheel-libraries/done: tools/wheel/libraries tools/wheel/ffmpeg-parts | .venv/build-tools
	tools/system-packages wheel
	tools/wheel/libraries $(@D)
	touch $@

.venv/build-tools: tools/system-packages pyproject.toml
	tools/system-packages build
	python3 -m venv .venv
	$(PYTHON) -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['build-system']['requires'], sep='\n')" >.venv/build-requirements.txt
	$(PIP) --requirement .venv/build-requirements.txt
	touch $@

.venv/test-tools: .venv/build-tools
	tools/system-packages test
	$(PIP) av duckdb jax mypy opencv-python-headless pandas pillow polars protobuf pycocotools pytest \
	  pytest-xdist qwen-vl-utils 'ray[data]' ruff sentencepiece timm torch torchcodec torchvision transformers
	tools/conda-install .venv/s3-server minio-server
	tools/conda-install .venv/rtsp-server mediamtx
	touch $@
