# What .ci/run cannot do: real Windows, macOS and Android. docs/platforms.md says whether this has ever run.
name: Platforms

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  packages:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [deb, wheel, npm, jar, windows]
    steps:
      - run: apt-get update -qq && apt-get install -y -qq bzip2 ca-certificates curl g++ git make
      - uses: actions/checkout@v4
      - if: matrix.target == 'npm'
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: make ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: ${{ matrix.target == 'deb' && 'build/*.deb' || 'dist/*' }}
          if-no-files-found: error
      - if: matrix.target == 'windows'
        name: Pack the dependencies' sources, for Visual Studio
        run: |
          sed -i "s|$PWD|\${CMAKE_CURRENT_LIST_DIR}/..|" build-sources*/sources.cmake
          find build-sources* -type l -delete
          tar czf sources.tar.gz build-sources*
      - if: matrix.target == 'windows'
        uses: actions/upload-artifact@v4
        with:
          name: sources
          path: sources.tar.gz
          retention-days: 1

  windows:
    name: Windows, ${{ matrix.build }}
    needs: packages
    runs-on: windows-2022
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        build: [zip, v143, ClangCL] # the release, and Visual Studio's two compilers
    env:
      PYTHONUTF8: 1
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.build == 'zip' && 'windows' || 'sources' }}
      - if: matrix.build == 'zip'
        run: python -m zipfile --extract textlite-*.zip installed
      - if: matrix.build != 'zip'
        run: |
          tar xzf sources.tar.gz
          cmake -B build -T ${{ matrix.build }} -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=16 \
            -C build-sources/sources.cmake -C build-sources-command/sources.cmake
          cmake --build build --config Release -j --target textlite libraries
          cmake --install build --config Release --prefix installed
      - name: The conformance set
        env:
          TEXTLITE_BINARY: installed/bin/textlite.exe
        run: |
          pip install -c tools/requirements-test.txt numpy pillow pytest
          pytest -q tests/compatibility/test_files.py

  macos:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make demo
      - name: The conformance set
        run: |
          pip install -c tools/requirements-test.txt numpy pillow pytest
          pytest -q tests/compatibility/test_files.py
      - name: The wheel
        run: |
          CMAKE_PREFIX_PATH="$(brew --prefix icu4c):$(brew --prefix libmd)" pip wheel --no-deps -w build-wheel .
          pip install delocate
          delocate-wheel -w dist build-wheel/*.whl
          pip install dist/*.whl
          textlite run sst2.tflite "A charming journey" | grep POSITIVE
      - name: The XCFramework, from Swift
        run: |
          make xcframework
          slice=$(echo dist/textlite.xcframework/macos-*)
          printf 'import textlite\nvar model: OpaquePointer?\nprecondition(textlite_langid_load(&model) == nil)\n' >main.swift
          swiftc -I "$slice/Headers" main.swift "$slice/libtextlite.a" -o build/swift-user
          build/swift-user
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/*
          if-no-files-found: error

  android:
    name: Android, API ${{ matrix.api }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        api: [24, 35]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - uses: gradle/actions/setup-gradle@v4
        with:
          gradle-version: 8.11.1
      - run: make aar && gradle -p bindings/android :example:assembleRelease
      - name: Each ABI has its library, aligned for 16 KB pages
        run: |
          unzip -q dist/*.aar -d build-aar
          for abi in arm64-v8a armeabi-v7a x86_64; do
            readelf -lW "build-aar/jni/$abi/libtextlite_jni.so" | awk '$1 == "LOAD" { print $NF }' | sort -u |
              diff - <(echo 0x4000)
          done
      - name: Let the emulator use KVM
        run: sudo chmod a+rw /dev/kvm
      - uses: reactivecircus/android-emulator-runner@v2
        with:
          api-level: ${{ matrix.api }}
          arch: x86_64
          script: gradle -p bindings/android :connectedAndroidTest
      - if: matrix.api == 35
        uses: actions/upload-artifact@v4
        with:
          name: aar
          path: dist/*.aar
          if-no-files-found: error
