/* The native half of TextModel.java. Where a JNI function gives NULL, it has thrown already. */
#include <jni.h>
#include <stdlib.h>
#include <textlite/textlite.h>

static textlite_model* model_of(jlong handle) { return (textlite_model*)(intptr_t)handle; /* NOLINT */ }

static jbyteArray bytes_of(JNIEnv* env, const char* string) {
  const jsize length = (jsize)strlen(string);
  jbyteArray bytes = (*env)->NewByteArray(env, length);
  if (bytes) (*env)->SetByteArrayRegion(env, bytes, 0, length, (const jbyte*)string);
  return bytes;
}

/* Throws the error in Java, if there is one, and frees it. */
static bool failed(JNIEnv* env, textlite_error* error) {
  if (!error) return false;
  jclass type = (*env)->FindClass(env, "example/TextModel$Failure");
  jmethodID make = type ? (*env)->GetMethodID(env, type, "<init>", "(I[B)V") : NULL;
  jbyteArray message = make ? bytes_of(env, textlite_error_message(error)) : NULL;
  jobject failure = message ? (*env)->NewObject(env, type, make, textlite_error_code(error), message) : NULL;
  if (failure) (*env)->Throw(env, failure);
  textlite_error_free(error);
  return true;
}

/* `offsets` has a start and an end for each span, and is NULL for labels. */
static jobjectArray items_of(JNIEnv* env, const textlite_result* result, const size_t* offsets) {
  const size_t count = textlite_result_count(result, 0);
  jclass type = (*env)->FindClass(env, "example/TextModel$Item");
  jmethodID make = type ? (*env)->GetMethodID(env, type, "<init>", "([BFII)V") : NULL;
  jobjectArray items = make ? (*env)->NewObjectArray(env, (jsize)count, type, NULL) : NULL;
  for (size_t i = 0; items && i < count; ++i) {
    const textlite_span* span = textlite_result_span(result, 0, i);
    const textlite_label* label = textlite_result_label(result, 0, i);
    const jint start = offsets ? (jint)offsets[2 * i] : 0;
    const jint end = offsets ? (jint)offsets[2 * i + 1] : 0;
    jbyteArray name = bytes_of(env, span ? span->label : label->label);
    jobject item =
        name ? (*env)->NewObject(env, type, make, name, span ? span->score : label->score, start, end) : NULL;
    if (!item) return NULL;
    (*env)->SetObjectArrayElement(env, items, (jsize)i, item);
    (*env)->DeleteLocalRef(env, name);
    (*env)->DeleteLocalRef(env, item);
  }
  return items;
}

static jobjectArray entities_of(JNIEnv* env, const textlite_result* result, textlite_text text) {
  const size_t count = textlite_result_count(result, 0);
  size_t* offsets = calloc(2 * count + 1, sizeof *offsets);
  if (!offsets) {
    jclass type = (*env)->FindClass(env, "java/lang/OutOfMemoryError");
    if (type) (*env)->ThrowNew(env, type, "textlite");
    return NULL;
  }
  for (size_t i = 0; i < count; ++i) {
    offsets[2 * i] = textlite_result_span(result, 0, i)->start;
    offsets[2 * i + 1] = textlite_result_span(result, 0, i)->end;
  }
  textlite_error* error = textlite_convert_offsets(text, TEXTLITE_BYTES, TEXTLITE_UTF16, offsets, 2 * count);
  jobjectArray items = failed(env, error) ? NULL : items_of(env, result, offsets);
  free(offsets);
  return items;
}

JNIEXPORT jlong JNICALL Java_example_TextModel_load(JNIEnv* env, jclass type, jbyteArray path) {
  (void)type;
  jbyte* bytes = (*env)->GetByteArrayElements(env, path, NULL);
  if (!bytes) return 0;
  textlite_model* model = NULL;
  failed(env, textlite_load((const char*)bytes, NULL, &model));
  (*env)->ReleaseByteArrayElements(env, path, bytes, JNI_ABORT);
  return (intptr_t)model;
}

JNIEXPORT jlong JNICALL Java_example_TextModel_loadDescriptor(JNIEnv* env, jclass type, jint descriptor,
                                                              jlong offset, jlong length) {
  (void)type;
  textlite_model* model = NULL;
  failed(env, textlite_load_descriptor(descriptor, offset, length, NULL, &model));
  return (intptr_t)model;
}

JNIEXPORT jobjectArray JNICALL Java_example_TextModel_ask(JNIEnv* env, jclass type, jlong handle,
                                                          jbyteArray utf8, jboolean tags) {
  (void)type;
  jbyte* bytes = (*env)->GetByteArrayElements(env, utf8, NULL);
  if (!bytes) return NULL;
  const textlite_text text = {(const char*)bytes, (size_t)(*env)->GetArrayLength(env, utf8)};
  textlite_result* result = NULL;
  textlite_error* error = tags ? textlite_tag(model_of(handle), &text, 1, NULL, &result)
                               : textlite_classify(model_of(handle), &text, NULL, 1, NULL, &result);
  jobjectArray items = NULL;
  if (!failed(env, error)) items = tags ? entities_of(env, result, text) : items_of(env, result, NULL);
  textlite_result_free(result);
  (*env)->ReleaseByteArrayElements(env, utf8, bytes, JNI_ABORT);
  return items;
}

JNIEXPORT void JNICALL Java_example_TextModel_free(JNIEnv* env, jclass type, jlong handle) {
  (void)env;
  (void)type;
  textlite_model_free(model_of(handle));
}
