// The methods of org.textlite.Native that org.textlite.Index calls.
#include <jni.h>
#include <textlite/search.h>

#include "arguments.h"
#include "reply.h"

namespace textlite::jni {
namespace {

textlite_index* index_of(jlong handle) {
  return reinterpret_cast<textlite_index*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

template <typename Open>
jbyteArray open_index(JNIEnv* env, const Open& open) {
  textlite_index* index = nullptr;
  jbyteArray array = respond(env, [&](Reply& reply) {
    check(open(&index));
    reply.add_long(reinterpret_cast<intptr_t>(index));
  });
  if (array == nullptr) textlite_index_free(index);
  return array;
}

template <typename Function, typename... Arguments>
Result result_of(Function function, Arguments... arguments) {
  textlite_result* result = nullptr;
  check(function(arguments..., &result));
  return {result, textlite_result_free};
}

}  // namespace

extern "C" {

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_createIndex(JNIEnv* env, jclass, jlong model,
                                                                  jbyteArray language_array,
                                                                  jbyteArray query_array,
                                                                  jbyteArray document_array,
                                                                  jint passage_tokens) {
  return open_index(env, [&](textlite_index** index) {
    const std::string language = bytes_of(env, language_array);
    const std::string query_prompt = bytes_of(env, query_array);
    const std::string document_prompt = bytes_of(env, document_array);
    const textlite_index_options options = {
        .size = sizeof options,
        .language = language.c_str(),
        .query_prompt = query_array == nullptr ? nullptr : query_prompt.c_str(),
        .document_prompt = document_array == nullptr ? nullptr : document_prompt.c_str(),
        .passage_tokens = static_cast<size_t>(passage_tokens)};
    return textlite_index_create(model_of(model), &options, index);
  });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_loadIndexPath(JNIEnv* env, jclass, jlong model,
                                                                    jbyteArray path) {
  return open_index(env, [&](textlite_index** index) {
    return textlite_index_load(model_of(model), bytes_of(env, path).c_str(), index);
  });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_loadIndexArray(JNIEnv* env, jclass, jlong model,
                                                                     jbyteArray array) {
  return open_index(env, [&](textlite_index** index) {
    const std::string bytes = bytes_of(env, array);
    return textlite_index_load_memory(model_of(model), bytes.data(), bytes.size(), 0, index);
  });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_loadIndexDescriptor(JNIEnv* env, jclass, jlong model,
                                                                          jint descriptor, jlong offset,
                                                                          jlong length) {
  return open_index(env, [&](textlite_index** index) {
    return textlite_index_load_descriptor(model_of(model), descriptor, offset, length, index);
  });
}

JNIEXPORT void JNICALL Java_org_textlite_Native_freeIndex(JNIEnv*, jclass, jlong handle) {
  textlite_index_free(index_of(handle));
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_countDocuments(JNIEnv* env, jclass, jlong handle) {
  return respond(env, [&](Reply& reply) { reply.add_int(textlite_index_count(index_of(handle))); });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_listIds(JNIEnv* env, jclass, jlong handle) {
  return respond(env, [&](Reply& reply) {
    const Result result = result_of(textlite_index_ids, index_of(handle));
    reply.add_int(textlite_result_count(result.get(), 0));
    for (size_t index = 0; const textlite_hit* hit = textlite_result_hit(result.get(), 0, index); ++index)
      reply.add_block(hit->id.data, hit->id.length);
  });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_addDocuments(JNIEnv* env, jclass, jlong handle,
                                                                   jobjectArray id_arrays,
                                                                   jobjectArray text_arrays,
                                                                   jobjectArray title_arrays) {
  return respond(env, [&](Reply& /*reply*/) {
    const Blocks ids(env, id_arrays);
    const Blocks texts(env, text_arrays);
    const Blocks titles(env, title_arrays);
    std::vector<textlite_document> documents(ids.size());
    for (size_t index = 0; index < documents.size(); ++index)
      documents[index] = {sizeof(textlite_document), ids[index], texts[index], titles[index]};
    check(textlite_index_add(index_of(handle), documents.data(), documents.size()));
  });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_removeDocuments(JNIEnv* env, jclass, jlong handle,
                                                                      jobjectArray id_arrays) {
  return respond(env, [&](Reply& reply) {
    const Blocks ids(env, id_arrays);
    size_t removed = 0;
    check(textlite_index_remove(index_of(handle), ids.data(), ids.size(), &removed));
    reply.add_int(removed);
  });
}

/// `reranker` is 0 for none.
JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_search(JNIEnv* env, jclass, jlong handle,
                                                             jobjectArray query_arrays, jint top_k, jint mode,
                                                             jint candidates, jlong reranker) {
  return respond(env, [&](Reply& reply) {
    const Blocks queries(env, query_arrays);
    const textlite_search_options options = {.size = sizeof options,
                                             .top_k = top_k,
                                             .mode = mode,
                                             .offset_unit = TEXTLITE_UTF16,
                                             .candidates = candidates,
                                             .reranker = model_of(reranker)};
    const Result result =
        result_of(textlite_index_search, index_of(handle), queries.data(), queries.size(), &options);
    for (size_t input = 0; input < queries.size(); ++input) {
      reply.add_int(textlite_result_truncated(result.get(), input) ? 1 : 0);
      reply.add_int(textlite_result_count(result.get(), input));
      for (size_t index = 0; const textlite_hit* hit = textlite_result_hit(result.get(), input, index);
           ++index) {
        for (const textlite_text text : {hit->id, hit->title, hit->text})
          reply.add_block(text.data, text.length);
        reply.add_int(hit->start);
        reply.add_int(hit->end);
        reply.add_float(hit->score);
      }
    }
  });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_saveIndex(JNIEnv* env, jclass, jlong handle,
                                                                jbyteArray path) {
  return respond(env, [&](Reply& /*reply*/) {
    check(textlite_index_save(index_of(handle), bytes_of(env, path).c_str()));
  });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_indexBytes(JNIEnv* env, jclass, jlong handle) {
  return respond(env, [&](Reply& reply) {
    const Result result = result_of(textlite_index_save_memory, index_of(handle));
    size_t size = 0;
    const void* data = textlite_result_bytes(result.get(), &size);
    reply.add_block(data, size);
  });
}

}  // extern "C"
}  // namespace textlite::jni
