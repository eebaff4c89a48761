# make              build/textlite
# make demo         export a real model and ask it something
# make install      the command and the C and C++ libraries, under PREFIX
# make deb          the same as a Debian package, in build/
# make wheel        the Python package, in dist/
# make npm          the JavaScript package, in dist/
# make web          serve its demo page
# make jar          the Java library, in dist/
# make test         every feature, on generated fixtures, against LiteRT, MediaPipe and tokenizers
# make test-models  real models and data: it needs ../shared and the hub (slow; several gigabytes)
# make bench        speed beside the peers; BENCH="int8 start" picks parts
# make bench-web    the same in Chromium
# make bench-java   what a call from Java costs beyond one from C
# make generated    the headers in generated/, after a change to a FlatBuffers schema
# make lint, test-sanitized, test-threads, test-i386, test-arm, lint-web, test-web, lint-java, test-java:
#                   the rest of what CI runs
# make test-jar     the tests of test-java, on the jar in dist/
# make test-armhf   32-bit Arm, under qemu

JOBS ?= $(shell nproc)
TARGET ?= textlite
PREFIX ?= /usr/local
# Compiling a folder's files together halves a full build. UNITY=OFF suits many small rebuilds.
UNITY ?= ON
CONFIGURE = cmake -S . -G Ninja -DCMAKE_UNITY_BUILD=$(UNITY) -DCMAKE_UNITY_BUILD_BATCH_SIZE=16 $(CMAKE_FLAGS)
WITH_PYTHON = -DTEXTLITE_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/.venv/bin/python
PYTEST = .venv/bin/pytest -q -n $(JOBS) --dist loadfile

.PHONY: all demo libraries install deb wheel generated test test-build test-models test-sanitized test-threads
.PHONY: wasm javascript npm web-demo web test-wasm test-web lint-web bench-web
.PHONY: jar host-jar test-jar test-java lint-java bench-java
.PHONY: test-i386 test-armhf test-arm bench bench-small lint format clean

all: build/build.ninja
	cmake --build build -j $(JOBS) --target $(TARGET)

build/build.ninja:
	tools/install-packages tools/packages.txt
	$(CONFIGURE) -B build

demo: all
	build/textlite export -m distilbert/distilbert-base-uncased-finetuned-sst-2-english \
	  --quantize int8-dynamic sst2.tflite
	build/textlite run sst2.tflite "A charming and often affecting journey"

libraries: all
	cmake --build build -j $(JOBS) --target libraries

install: libraries
	for part in runtime development command; do \
	  cmake --install build --prefix $(PREFIX) --strip --component $$part || exit; \
	done

deb: libraries
	tools/install-packages tools/packages-deb.txt
	cd build && cpack

.venv/installed: tools/requirements-test.txt
.venv-torch/installed: tools/requirements-torch.txt
.venv-bench/installed: tools/requirements-bench.txt
OLD_LITERT = .venv-litert-1.4/installed .venv-litert-2.0/installed
$(OLD_LITERT): .venv-litert-%/installed: tools/requirements-litert-%.txt
.venv/installed .venv-torch/installed .venv-bench/installed $(OLD_LITERT):
	tools/install-packages tools/packages-test.txt
	test -x $(@D)/bin/python || python3 -m venv $(@D)
	test -x $(@D)/bin/pip || $(@D)/bin/python -m ensurepip
	$(@D)/bin/python -m pip install -q --no-deps --no-compile -r $^
	touch $@

wheel: build/build.ninja .venv/installed
	tools/install-packages tools/packages-test.txt
	cmake -B build $(WITH_PYTHON)
	cmake --build build -j $(JOBS) --target textlite_python
	.venv/bin/python tools/make_wheel.py build dist

test-build: build/build.ninja .venv/installed
	tools/install-packages tools/packages-test.txt tools/packages-deb.txt
	cmake -B build -DTEXTLITE_TESTS=ON $(WITH_PYTHON)
	cmake --build build -j $(JOBS)

test: test-build
	ctest --test-dir build -j $(JOBS) --output-on-failure
	$(PYTEST) --no-real-data -m "not models and not sanitized"

# A file of tests runs in .venv-torch if it imports PyTorch, and otherwise in .venv.
test-models: test-build npm .venv-torch/installed $(OLD_LITERT)
	ctest --test-dir build -C models -R real_models --output-on-failure
	.venv/bin/pytest -q -s -m models --pytorch=no
	.venv-torch/bin/python -m pytest -q -s -m models --pytorch=yes

test-sanitized: .venv/installed
	tools/install-packages tools/packages-ci.txt
	CC=clang CXX=clang++ $(CONFIGURE) -B build-sanitized -DTEXTLITE_TESTS=ON -DTEXTLITE_SANITIZE=ON
	cmake --build build-sanitized -j $(JOBS)
	ctest --test-dir build-sanitized -j $(JOBS) --output-on-failure
	TEXTLITE_BINARY=build-sanitized/textlite $(PYTEST) --no-real-data -m "not models and not unsanitized" \
	  --ignore tests/bindings/python

# Eight threads on one model, under ThreadSanitizer. The encoder's calls also have workers of their own.
# A kernel that randomizes addresses widely would put the program where the sanitizer does not expect it.
THREAD_FLAGS = -fsanitize=thread -Og
THREADS = $(shell setarch -R true 2>/dev/null && echo setarch -R) build-threads/api_threads
ENCODER_CALLS ?= 8000
test-threads:
	tools/install-packages tools/packages.txt tools/packages-test.txt
	$(CONFIGURE) -B build-threads -DTEXTLITE_TOOLS=OFF -DTEXTLITE_TESTS=ON -DCMAKE_BUILD_TYPE=None \
	  -DCMAKE_C_FLAGS="$(THREAD_FLAGS)" -DCMAKE_CXX_FLAGS="$(THREAD_FLAGS)"
	cmake --build build-threads -j $(JOBS) --target api_threads
	$(THREADS) tests/compatibility/files/ngrams_8_bits.tflite 100000
	$(THREADS) tests/compatibility/files/int8_dynamic.tflite $(ENCODER_CALLS) 2

# Cross builds of the device library. They compile its dependencies from Debian's source packages.
build-sources/sources.cmake:
	tools/install-packages cmake dpkg-dev ninja-build python3 unicode-data
	tools/debian-sources build-sources

# usage: $(call cross,FOLDER,TRIPLE,MORE CMAKE FLAGS). The assertions catch an index that a narrow size_t has cut.
define cross
tools/install-packages g++-$(2) qemu-user
$(CONFIGURE) -B $(1) --toolchain cmake/debian-cross.cmake -DTRIPLE=$(2) -C build-sources/sources.cmake \
  -DTEXTLITE_TOOLS=OFF -DTEXTLITE_TESTS=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-O1 -D_GLIBCXX_ASSERTIONS" $(3)
endef

# The unit tests, the C API's tests, damaged files and fuzz corpora. This machine's command makes the files.
define test_cross
cmake --build $(1) -j $(JOBS) -- -k 0
ctest --test-dir $(1) -j $(JOBS) --output-on-failure
TEXTLITE_DEVICE_BUILD=$(1) .venv/bin/pytest -q -n $(JOBS) -m cross tests/c_api tests/fuzz
endef

test-i386: all .venv/installed build-sources/sources.cmake
	$(call cross,build-i386,i686-linux-gnu,-DTEXTLITE_THREADS=OFF -DTEXTLITE_MMAP=OFF)
	$(call test_cross,build-i386)

test-armhf: all .venv/installed build-sources/sources.cmake
	$(call cross,build-armhf,arm-linux-gnueabihf)
	$(call test_cross,build-armhf)

# The newest processor runs all three sets of kernels; the older two show that the choice falls back.
QEMU = qemu-aarch64 -L /usr/aarch64-linux-gnu
test-arm: build-sources/sources.cmake
	$(call cross,build-arm,aarch64-linux-gnu)
	cmake --build build-arm -j $(JOBS) --target kernels_test api_compatibility_c
	$(QEMU) -cpu max build-arm/api_compatibility_c
	EXPECTED_ISA=neon-i8mm $(QEMU) -cpu max build-arm/kernels_test --gtest_brief=1
	EXPECTED_ISA=neon-dot $(QEMU) -cpu neoverse-n1 build-arm/kernels_test --gtest_brief=1 --gtest_filter='Isa.*'
	EXPECTED_ISA=neon $(QEMU) -cpu cortex-a72 build-arm/kernels_test --gtest_brief=1 --gtest_filter='Isa.*'

# Emscripten brings a Binaryen that is too old for it, so a newer one stands beside it. Its Node serves the package.
WEB_TOOLS = $(CURDIR)/build-web-tools
WITH_WEB_TOOLS = PATH=$(WEB_TOOLS)/emscripten/bin:$$PATH EM_BINARYEN_ROOT=$(WEB_TOOLS)/binaryen
CONDA ?= $(firstword $(foreach program,micromamba mamba conda,$(shell command -v $(program))))
build-web-tools/installed:
	@test -n "$(CONDA)" || { echo "Emscripten comes from conda-forge: install micromamba, mamba or conda" >&2; false; }
	$(CONDA) create -y -q -p $(WEB_TOOLS)/emscripten --override-channels -c conda-forge emscripten=4.0.9 nodejs=26
	$(CONDA) create -y -q -p $(WEB_TOOLS)/binaryen --override-channels -c conda-forge binaryen=121
	touch $@

build-wasm/build.ninja: | build-web-tools/installed build-sources/sources.cmake
	$(WITH_WEB_TOOLS) emcmake $(CONFIGURE) -B build-wasm -C build-sources/sources.cmake \
	  -DTEXTLITE_TOOLS=OFF -DTEXTLITE_THREADS=OFF -DTEXTLITE_MMAP=OFF -DTEXTLITE_TESTS=ON

wasm: build-wasm/build.ninja
	$(WITH_WEB_TOOLS) cmake --build build-wasm -j $(JOBS) --target textlite-simd textlite-relaxed -- -k 0

JS = bindings/javascript
WITH_JS_TOOLS = PATH=$(CURDIR)/$(JS)/node_modules/.bin:$(WEB_TOOLS)/emscripten/bin:$$PATH
$(JS)/node_modules/.package-lock.json: $(JS)/package-lock.json | build-web-tools/installed
	cd $(JS) && $(WITH_JS_TOOLS) npm ci --ignore-scripts --no-audit --no-fund

# The package as a page loads it, in bindings/javascript/dist. tsc checks it and writes its types.
javascript: wasm $(JS)/node_modules/.package-lock.json
	rm -rf $(JS)/dist
	cd $(JS) && export $(WITH_JS_TOOLS) && tsc && rolldown --config
	install -m 644 build-wasm/textlite-*.wasm src/device/langid/languages.tflite $(JS)/dist

npm: javascript
	$(WITH_JS_TOOLS) tools/make-npm-package dist

# The demo is a folder of static files, which any server can host.
PORT ?= 8000
web-demo: javascript
	rm -rf build-demo && cp -r examples/web build-demo && cp -r $(JS)/dist build-demo/textlite

web: web-demo
	python3 -m http.server $(PORT) --bind 127.0.0.1 --directory build-demo

# Every set of kernels against the scalar one, and the products against double precision.
test-wasm: build-wasm/build.ninja
	$(WITH_WEB_TOOLS) cmake --build build-wasm -j $(JOBS) --target kernels_test
	$(WITH_WEB_TOOLS) EXPECTED_ISA=wasm-relaxed node build-wasm/kernels_test.js --gtest_brief=1

# The oldest Node that the package supports. It has no relaxed SIMD.
build-node-20/bin/node:
	$(CONDA) create -y -q -p $(CURDIR)/build-node-20 --override-channels -c conda-forge nodejs=20

test-web: test-wasm npm web-demo build-node-20/bin/node
	tools/install-packages chromium firefox-esr
	$(WITH_JS_TOOLS) node --test --test-concurrency=$(JOBS) --test-reporter=dot tests/$(JS)/*.test.js
	$(WITH_JS_TOOLS) build-node-20/bin/node --test --test-reporter=dot tests/$(JS)/node.test.js

lint-web: $(JS)/node_modules/.package-lock.json
	$(WITH_JS_TOOLS) tsc --project $(JS) --noEmit --emitDeclarationOnly false
	git ls-files '*.js' '*.mjs' '*.ts' | $(WITH_JS_TOOLS) xargs eslint --config $(JS)/eslint.config.js --max-warnings 0
	$(WITH_JS_TOOLS) prettier --config $(JS)/package.json --check --log-level warn $(JS)/src $(JS)/*.js tests/$(JS) \
	  examples/web bench/web/page.js

# The jar's libraries hold their dependencies and the C++ runtime. Each platform is a build folder.
JAR_BUILDS = build-jar-x86_64 build-jar-aarch64
VERSION = $(shell awk '/^project.textlite VERSION/ { print $$3 }' CMakeLists.txt)
jar: build-sources/sources.cmake
	tools/install-packages tools/packages-java.txt g++ g++-aarch64-linux-gnu
	for build in $(JAR_BUILDS); do \
	  $(CONFIGURE) -B $$build --toolchain cmake/debian-cross.cmake -DTRIPLE=$${build#build-jar-}-linux-gnu \
	    -C build-sources/sources.cmake -DTEXTLITE_TOOLS=OFF -DTEXTLITE_JAVA=ON && \
	  cmake --build $$build -j $(JOBS) --target textlite_jni || exit; \
	done
	tools/make-jar dist $(JAR_BUILDS)

test-jar: jar
	tests/bindings/java/check-libraries dist/textlite-$(VERSION).jar
	tests/bindings/java/run dist/textlite-$(VERSION).jar

# A jar for this machine alone, from the objects of `make test`. It needs the system's fmt, RE2 and utf8proc.
MAVEN_OPTS ?= -XX:TieredStopAtLevel=1
export MAVEN_OPTS
HOST_JAR = build-java/textlite-$(VERSION).jar
host-jar: build/build.ninja build-sources/sources.cmake
	tools/install-packages tools/packages-java.txt
	cmake -B build -DTEXTLITE_JAVA=ON
	cmake --build build -j $(JOBS) --target textlite_jni
	tools/make-jar build-java build

test-java: host-jar
	tests/bindings/java/run $(HOST_JAR)

# The library and its tests are compiled with -Xlint:all -Werror wherever they are built.
lint-java: host-jar
	tools/install-packages tools/packages-ci.txt
	mvn -B -q -f bindings/java checkstyle:check ktlint:check
	javac -Xlint:all -Werror -cp $(HOST_JAR) -d build-java/bench bench/java/*.java
	clang-tidy --quiet -p build --header-filter=bindings/java --extra-arg=-Wno-unknown-warning-option \
	  bindings/java/jni/*.cpp

bench-java: host-jar
	cmake --build build -j $(JOBS) --target call_cost
	java -cp $(HOST_JAR) bench/java/CallCost.java build/call_cost

generated: build/build.ninja
	cmake -B build
	mkdir -p generated
	cp build/generated/*_generated.h generated/

lint: test-build
	tools/install-packages tools/packages-ci.txt
	tools/lint $(JOBS)

format: .venv/installed
	git ls-files '*.c' '*.cpp' '*.h' '*.hpp' ':!generated' | xargs clang-format -i
	.venv/bin/ruff format

# Several peers report usage, so they run with no network.
OFFLINE = HF_HUB_OFFLINE=1 unshare --net --map-root-user
bench: all .venv/installed .venv-torch/installed .venv-bench/installed
	cmake --build build -j $(JOBS) --target benchmarks
	.venv-torch/bin/python bench/convert_for_peers.py
	$(OFFLINE) .venv-bench/bin/python bench/encoders.py $(BENCH)
ifndef BENCH
	$(MAKE) bench-small
endif

bench-web: all javascript .venv/installed .venv-torch/installed
	tools/install-packages chromium
	cd bench/web && $(WITH_JS_TOOLS) npm ci --ignore-scripts --no-audit --no-fund
	.venv-torch/bin/python bench/convert_for_peers.py web
	.venv/bin/python bench/browser.py $(BENCH)

# Tokenizers, training and language identification. They read ../shared.
DATA = ../shared/data
bench-small: all .venv/installed .venv-bench/installed
	tools/install-packages tools/packages-bench.txt
	cmake --build build -j $(JOBS) --target benchmarks
	for venv in .venv .venv-bench; do \
	  $$venv/bin/python bench/tokenizers_bench.py $(DATA)/sst2/dev.tsv $(DATA)/langid/test.tsv || exit; \
	done
	$(OFFLINE) .venv/bin/python bench/train.py
	build/android_langid_bench ../shared/models/android/android15/lang_id.model $(DATA)/langid/udhr.tsv

clean:
	rm -rf build build-* dist $(JS)/dist $(JS)/node_modules
