// What jni.h needs to know of 64-bit Windows, so that any system's JDK serves to build for it.
#pragma once

#include <cstdint>

#define JNIEXPORT __declspec(dllexport)
#define JNIIMPORT __declspec(dllimport)
#define JNICALL

using jbyte = int8_t;
using jint = int32_t;
using jlong = int64_t;
