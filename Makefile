# Every target does its own set-up: .env holds the compiler and libraries, and .venv the
# engines that judge the tests and the object stores that they start.

ENV := $(CURDIR)/.env
VENV := $(CURDIR)/.venv
export PATH := $(ENV)/bin:$(PATH)
# Lets clones in other folders share compiled objects.
export CCACHE_BASEDIR := $(CURDIR)

CONFIGURE = cmake -S . -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
	-DCMAKE_PREFIX_PATH=$(ENV) -DCMAKE_BUILD_RPATH=$(ENV)/lib -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 180
# The slowest tests take every nth of their cases.
STRIDE ?= 3
export LAKESWEEP_TEST_STRIDE = $(STRIDE)
CXX_FILES = $(shell find src tests -name '*.cc' -o -name '*.h')

VERSION = $(shell sed -n 's/^project.lakesweep VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
ARCHIVE = lakesweep-$(VERSION)-linux-x86_64

.PHONY: build bundle wheel package check-installs test test-programs unit e2e servers lint format demo bench sanitize fuzz clean

build: build/build.ninja
	ninja -C build -j $(JOBS) lakesweep

bundle: build
	python packaging/bundle.py build $(ENV) build/bundle

wheel: $(ENV)/.ready
	python -m pip wheel --quiet --no-deps --wheel-dir dist .

package: wheel $(ENV)/packaging/.ready
	tar -czf dist/$(ARCHIVE).tar.gz --transform 's,^build/bundle,,;s,^/*,$(ARCHIVE)/,' build/bundle README.md docs
	LAKESWEEP_VERSION=$(VERSION) $(ENV)/packaging/bin/rattler-build build --quiet \
		--recipe packaging/recipe.yaml --channel conda-forge --output-dir dist

check-installs:
	packaging/check_installs.sh

# The downloads go on while the compiler works.
test: $(ENV)/.ready
	$(MAKE) -j 3 test-programs $(VENV)/.catalogs $(VENV)/.servers
	$(MAKE) unit e2e

test-programs: build/build.ninja
	ninja -C build -j $(JOBS) lakesweep unit_tests fuzzers

unit: build/build.ninja
	ninja -C build -j $(JOBS) unit_tests fuzzers
	ctest --test-dir build -j $(JOBS) --output-on-failure --no-tests=error

e2e: wheel $(VENV)/.catalogs $(VENV)/.servers
	ninja -C build -j $(JOBS) unit_tests
	PATH=$$PATH:$(VENV)/jdk/bin $(VENV)/bin/pytest tests/e2e -n $(JOBS) --dist loadgroup

servers: $(VENV)/.catalogs $(VENV)/.servers

lint: build/build.ninja $(VENV)/.ready
	clang-format --dry-run --Werror $(CXX_FILES)
	$(VENV)/bin/python scripts/check_layers.py
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	run-clang-tidy -p build -j $(JOBS) -quiet -config-file .clang-tidy

format: $(VENV)/.ready
	clang-format -i $(CXX_FILES)
	$(VENV)/bin/ruff format

demo: build
	@scripts/demo.sh build/lakesweep

bench: build $(VENV)/bench/.ready $(VENV)/.servers
	PATH=$$PATH:$(VENV)/jdk/bin LAKESWEEP_SERVERS=$(VENV)/servers $(VENV)/bench/bin/python -m bench $(BENCH)

sanitize: STRIDE = 7
sanitize: build-sanitize/build.ninja
	ninja -C build-sanitize -j $(JOBS) unit_tests
	ctest --test-dir build-sanitize -j $(JOBS) --output-on-failure --no-tests=error

fuzz: build build-sanitize/build.ninja
	ninja -C build-sanitize -j $(JOBS) fuzzers
	tests/fuzz/run.sh build/lakesweep build-sanitize/tests $(FUZZ_SECONDS)

clean:
	rm -rf build build-* dist

$(ENV)/.ready: environment.yml
	scripts/make_env.sh $(ENV)
	touch $@

$(ENV)/packaging/.ready: packaging/tools.yml $(ENV)/.ready
	scripts/make_env.sh $(ENV)/packaging packaging/tools.yml
	touch $@

$(VENV)/.ready: tests/requirements.txt $(ENV)/.ready
	$(ENV)/bin/python -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r tests/requirements.txt
	touch $@

$(VENV)/.jars: scripts/fetch_jars.py $(VENV)/.ready
	command -v javac >/dev/null || scripts/make_env.sh $(VENV)/jdk tests/jdk.yml
	PATH=$$PATH:$(VENV)/jdk/bin $(VENV)/bin/python scripts/fetch_jars.py $(VENV)/jars
	touch $@

$(VENV)/.catalogs: $(wildcard tests/java/*) $(VENV)/.jars
	export PATH=$$PATH:$(VENV)/jdk/bin; for set in hive logstore rest unity; do \
		$(VENV)/bin/python scripts/fetch_jars.py $(VENV)/catalogs/$$set $$set || exit; done; \
	javac -proc:none -d $(VENV)/catalogs/classes tests/java/*.java \
		-cp "$(VENV)/jars/*:$$(echo $(VENV)/lib/python*/site-packages/pyspark/jars)/*"
	touch $@

$(VENV)/bench/.ready: bench/requirements.txt $(VENV)/.jars
	$(ENV)/bin/python -m venv $(VENV)/bench
	$(VENV)/bench/bin/pip install --quiet -r bench/requirements.txt
	PATH=$$PATH:$(VENV)/jdk/bin $(VENV)/bench/bin/python scripts/fetch_jars.py $(VENV)/bench/jars
	touch $@

$(VENV)/.servers: tests/servers.yml $(VENV)/.ready
	scripts/make_env.sh $(VENV)/servers tests/servers.yml
	PATH=$(VENV)/servers/bin:$$PATH npm install --no-package-lock --prefix $(VENV)/servers/azurite azurite@3
	scripts/build_fake_gcs.sh $(VENV)/servers
	touch $@

build/build.ninja: $(ENV)/.ready
	$(CONFIGURE) -B build -DCMAKE_CXX_COMPILER=$(ENV)/bin/g++ -DCMAKE_LINKER_TYPE=MOLD

build-sanitize/build.ninja: $(ENV)/.ready
	$(CONFIGURE) -B build-sanitize -DCMAKE_CXX_COMPILER=$(ENV)/bin/clang++ -DLAKESWEEP_SANITIZE=ON
