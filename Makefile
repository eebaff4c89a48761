JOBS ?= $(shell nproc)
TARGET ?= all

.PHONY: all
all: build/build.ninja
	cmake --build build -j $(JOBS) --target $(TARGET)

build/build.ninja:
	cmake -S . -B build -G Ninja
