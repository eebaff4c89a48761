# make              build/textlite
# make demo         export a real model and ask it something
# make install      the command and the C and C++ libraries, under PREFIX
# make deb          the same as a Debian package, in build/
# make wheel        the Python package, in dist/
# make npm          the JavaScript package, in dist/
# make web          serve its demo page
# make jar          the Java library, in dist/
# make aar          the Android library, in dist/; it needs Gradle and the Android SDK
# make xcframework  the library for macOS and iOS, in dist/; it needs Xcode
# make windows      the command and the DLLs for Windows, as a zip in dist/
# make test         every feature, on generated fixtures, against LiteRT, MediaPipe and tokenizers
# make test-models  real models and data: it needs ../shared and the hub (slow; several gigabytes)
# make bench        speed beside the peers; BENCH="int8 start" picks parts
# make bench-web    the same in Chromium
# make bench-embedders  the part of make bench on long texts, decoder-style models and static ones
# make bench-languages  the part of make bench on identifying languages
# make bench-arm    the Arm tiles in llvm-mca's models of phones' cores, and whole runs' instructions under qemu
# make bench-java   what a call from Java costs beyond one from C
# make bench-windows  the command under Wine, beside Linux's
# make generated    the headers in generated/, after a change to a FlatBuffers schema
# make lint, test-sanitized, test-threads, test-i386, test-arm, test-macos, lint-web, test-web, lint-java,
#   test-java, test-android, test-windows, lint-windows: the rest of what CI runs
# make test-jar     the tests of test-java, on the jar in dist/
# make test-macos-command  the command's own sources, compiled for macOS
# make test-armhf   all the tests of test-i386 on 32-bit Arm, under qemu

JOBS ?= $(shell nproc 2>/dev/null || sysctl -n hw.ncpu)
TARGET ?= textlite
PREFIX ?= /usr/local
# Compiling a folder's files together halves a full build. UNITY=OFF suits many small rebuilds.
UNITY ?= ON
CONFIGURE = cmake -S . -G Ninja -DCMAKE_UNITY_BUILD=$(UNITY) -DCMAKE_UNITY_BUILD_BATCH_SIZE=16 $(CMAKE_FLAGS)
# Homebrew keeps a library out of its search path if macOS has one of that name.
HAS_HOMEBREW = $(and $(filter Darwin,$(shell uname -s)),$(shell command -v brew; true))
KEG_ONLY = $(if $(HAS_HOMEBREW),"-DCMAKE_PREFIX_PATH=$(shell brew --prefix icu4c);$(shell brew --prefix libmd)")
WITH_PYTHON = -DTEXTLITE_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/.venv/bin/python
PYTEST = .venv/bin/pytest -q -n $(JOBS) --dist loadfile

.PHONY: all demo libraries install deb wheel generated test test-build test-models test-sanitized test-threads
.PHONY: wasm javascript npm web-demo web test-wasm test-web lint-web bench-web
.PHONY: jar host-jar test-jar test-java lint-java bench-java
.PHONY: bench-embedders bench-languages
.PHONY: aar xcframework test-android test-macos test-macos-command
.PHONY: windows test-windows test-windows-models lint-windows bench-windows
.PHONY: test-i386 test-armhf test-arm bench bench-arm bench-small lint format clean

all: build/build.ninja
	cmake --build build -j $(JOBS) --target $(TARGET)

build/build.ninja:
	tools/install-packages tools/packages.txt
	$(CONFIGURE) -B build $(KEG_ONLY)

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
.venv-zig/installed: tools/requirements-zig.txt
OLD_LITERT = .venv-litert-1.4/installed .venv-litert-2.0/installed
$(OLD_LITERT): .venv-litert-%/installed: tools/requirements-litert-%.txt
.venv/installed .venv-torch/installed .venv-bench/installed .venv-zig/installed $(OLD_LITERT):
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
	$(MAKE) test-windows-models

test-sanitized: .venv/installed
	tools/install-packages tools/packages-ci.txt
	CC=clang CXX=clang++ $(CONFIGURE) -B build-sanitized -DTEXTLITE_TESTS=ON -DTEXTLITE_SANITIZE=ON
	cmake --build build-sanitized -j $(JOBS) -- -k 0
	ctest --test-dir build-sanitized -j $(JOBS) --output-on-failure
	TEXTLITE_BINARY=build-sanitized/textlite $(PYTEST) --no-real-data -m "not models and not unsanitized" \
	  --ignore tests/bindings/python --most-cases 3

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
	tools/install-packages cmake dpkg-dev gcc libc6-dev ninja-build python3 unicode-data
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

# usage: $(call test_arm,FOLDER,TRIPLE,QEMU,BEST KERNELS). qemu imitates its newest processor, which runs every set.
define test_arm
$(call cross,$(1),$(2))
cmake --build $(1) -j $(JOBS) --target kernels_test api_compatibility_c api_ask
$(3) -L /usr/$(2) $(1)/api_compatibility_c
EXPECTED_ISA=$(4) $(3) -L /usr/$(2) $(1)/kernels_test --gtest_brief=1 --gtest_filter='-*/scalar'
TEXTLITE_DEVICE_BUILD=$(1) .venv/bin/pytest -q -n $(JOBS) tests/c_api/test_any_target.py tests/platforms/arm_kernels.py
endef

test-arm: .venv/installed build-sources/sources.cmake
	$(call test_arm,build-arm,aarch64-linux-gnu,qemu-aarch64,neon-i8mm)
	$(call test_arm,build-armhf,arm-linux-gnueabihf,qemu-arm,neon)

# Zig links the device library for macOS, which proves no more at a higher level than -O0. Nothing is run.
ZIG = $$(echo $(CURDIR)/.venv-zig/lib/*/site-packages/ziglang/zig)
test-macos: .venv/installed .venv-zig/installed build-sources/sources.cmake
	tools/install-packages clang llvm
	for processor in aarch64 x86_64; do \
	  $(CONFIGURE) -B build-macos-$$processor --toolchain cmake/zig-macos.cmake -DZIG=$(ZIG) \
	    -DARCHITECTURE=$$processor -C build-sources/sources.cmake -DTEXTLITE_TOOLS=OFF -DCMAKE_BUILD_TYPE=None && \
	  cmake --build build-macos-$$processor -j $(JOBS) --target libraries || exit; \
	done
	.venv/bin/pytest -q tests/platforms/macos.py

test-macos-command: build/build.ninja .venv-zig/installed
	cmake -B build
	python3 tools/compile_for_macos.py build $(ZIG) $(JOBS)

xcframework:
	JOBS=$(JOBS) tools/make-xcframework dist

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
	$(WITH_WEB_TOOLS) cmake --build build-wasm -j $(JOBS) --target web_modules -- -k 0

JS = bindings/javascript
WITH_JS_TOOLS = PATH=$(CURDIR)/$(JS)/node_modules/.bin:$(WEB_TOOLS)/emscripten/bin:$$PATH
$(JS)/node_modules/.package-lock.json: $(JS)/package-lock.json | build-web-tools/installed
	cd $(JS) && $(WITH_JS_TOOLS) npm ci --ignore-scripts --no-audit --no-fund

# The package as a page loads it, in bindings/javascript/dist. tsc checks it and writes its types.
javascript: wasm $(JS)/node_modules/.package-lock.json
	rm -rf $(JS)/dist
	cd $(JS) && export $(WITH_JS_TOOLS) && tsc && rolldown --config
	install -m 644 build-wasm/textlite-*.wasm src/device/langid/languages*.tflite $(JS)/dist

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
	  examples/web bench/web/page.js bench/node/languages.js

# Windows is a cross build too. The command's dependencies come from Debian's source packages as well.
build-sources-command/sources.cmake: | build-sources/sources.cmake
	tools/debian-sources build-sources-command command

MINGW = x86_64-w64-mingw32
WINDOWS_ZIP = dist/textlite-$(VERSION)-windows-x64.zip
windows: build-sources-command/sources.cmake
	tools/install-packages g++-mingw-w64-x86-64-posix
	$(CONFIGURE) -B build-windows --toolchain cmake/debian-cross.cmake -DTRIPLE=$(MINGW) \
	  -C build-sources/sources.cmake -C build-sources-command/sources.cmake
	cmake --build build-windows -j $(JOBS) --target textlite libraries
	tools/make-windows-zip build-windows $(WINDOWS_ZIP)

# Wine lacks the ICU that Windows has.
build-windows-icu/installed:
	@test -n "$(CONDA)" || { echo "ICU for Wine comes from conda-forge: install micromamba, mamba or conda" >&2; false; }
	CONDA_SUBDIR=win-64 $(CONDA) create -y -q --no-deps -p $(CURDIR)/$(@D) --override-channels -c conda-forge icu=78
	touch $@

# The tests that the system matters to, on the unzipped program.
WINDOWS_TESTS = tests/windows tests/cli tests/compatibility/test_command_line.py tests/compatibility/test_files.py \
  tests/compatibility/test_index.py \
  tests/tools/checkpoint tests/tools/hub tests/tools/io tests/device/tasks/test_images.py
SLOW_AND_PORTABLE = scalar or unfused or pandas or rate_limit or busy or never_ends or without_a_network
UNDER_WINE = tests/windows/under-wine $(WINDOWS_ZIP)
IN_WINE_FOLDER = --basetemp "build-wine/Données 模型/tests"
test-windows: windows .venv/installed build-windows-icu/installed
	tools/install-packages wine wine64
	$(UNDER_WINE) $(PYTEST) $(IN_WINE_FOLDER) --no-real-data -m "not models and not posix" $(WINDOWS_TESTS) \
	  -k "not ($(SLOW_AND_PORTABLE))"

test-windows-models: all windows .venv/installed build-windows-icu/installed
	$(UNDER_WINE) .venv/bin/pytest -q -s $(IN_WINE_FOLDER) -m models tests/windows

lint-windows: windows
	tools/install-packages tools/packages-ci.txt
	tools/lint-windows $(JOBS)

bench-windows: all windows .venv/installed build-windows-icu/installed
	$(UNDER_WINE) .venv/bin/python bench/windows.py

# The jar's libraries hold their dependencies and the C++ runtime. Each platform is a build folder.
JAR_BUILDS = $(addprefix build-jar-,x86_64-linux-gnu aarch64-linux-gnu $(MINGW))
VERSION = $(shell awk '/^project.textlite VERSION/ { print $$3 }' CMakeLists.txt)
jar: build-sources/sources.cmake
	tools/install-packages tools/packages-java.txt g++ g++-aarch64-linux-gnu g++-mingw-w64-x86-64-posix
	for build in $(JAR_BUILDS); do \
	  $(CONFIGURE) -B $$build --toolchain cmake/debian-cross.cmake -DTRIPLE=$${build#build-jar-} \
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

# Gradle installs the NDK and CMake in the SDK that ANDROID_HOME names.
aar:
	gradle -p bindings/android :assembleRelease
	mkdir -p dist && cp bindings/android/build/outputs/aar/textlite-release.aar dist/textlite-$(VERSION).aar

# What needs no SDK: R8 with our rules, and the Kotlin against Android's classes.
test-android: host-jar
	tests/bindings/android/run $(HOST_JAR)

bench-java: host-jar
	cmake --build build -j $(JOBS) --target call_cost
	java -cp $(HOST_JAR) bench/java/CallCost.java build/call_cost

generated: build/build.ninja
	cmake -B build
	mkdir -p generated
	cp build/generated/*_generated.h generated/

build-lint-tools/bin/actionlint:
	@test -n "$(CONDA)" || { echo "actionlint comes from conda-forge: install micromamba, mamba or conda" >&2; false; }
	$(CONDA) create -y -q -p $(CURDIR)/build-lint-tools --override-channels -c conda-forge \
	  actionlint=1.7.12 shellcheck=0.11.0

lint: test-build build-lint-tools/bin/actionlint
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
	$(MAKE) bench-small bench-embedders bench-languages
	.venv/bin/python bench/tuning.py speed
	.venv-bench/bin/python bench/search.py scan scan-million cost quality rerank
endif

bench-embedders: test-build .venv-torch/installed .venv-bench/installed
	.venv-torch/bin/python bench/convert_embedders.py
	$(OFFLINE) .venv-bench/bin/python bench/embedders.py long gemma qwen
	$(OFFLINE) .venv/bin/python bench/embedders.py static

bench-languages: all .venv-bench/installed
	tools/install-packages nodejs npm
	cd bench/node && npm ci --ignore-scripts --no-audit --no-fund
	.venv-bench/bin/python bench/languages.py

# Debian's llvm-mca knows no recent core.
build-llvm/bin/llvm-mca:
	$(CONDA) create -y -q -p $(CURDIR)/build-llvm --override-channels -c conda-forge llvm-tools=22

bench-arm: build-llvm/bin/llvm-mca all build-sources/sources.cmake
	$(call cross,build-arm,aarch64-linux-gnu)
	python3 bench/arm_model.py $<
	cmake --build build-arm -j $(JOBS) --target api_ask
	build/textlite export -m sentence-transformers/all-MiniLM-L6-v2 --quantize int8-dynamic build-arm/minilm.tflite
	python3 bench/arm_instructions.py build-arm/api_ask build-arm/minilm.tflite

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
	.venv-bench/bin/python bench/classifiers.py few long labels none encoder growth
	build/android_langid_bench ../shared/models/android/android15/lang_id.model $(DATA)/langid/udhr.tsv

clean:
	rm -rf build build-* dist $(JS)/dist $(JS)/node_modules
