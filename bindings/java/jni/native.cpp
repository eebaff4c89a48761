// The methods of org.textlite.Native. Java has checked for nulls, lengths and closed models. Text crosses as
// UTF-8 in byte arrays, since JNI's own string functions garble emoji.
#include <jni.h>
#include <textlite/langid.h>
#include <textlite/textlite.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "arguments.h"
#include "reply.h"

namespace textlite::jni {
namespace {

// In the order of org.textlite.Native.Task.
enum class Task { Classify, Embed, Similarity, Tag, Answer, FillMask, Choose, IdentifyLanguage, Tokenize };

template <typename Load>
jbyteArray load_model(JNIEnv* env, jbyteArray signature, jint threads, jint flags, const Load& load) {
  textlite_request_amx();  // the JVM uses no signal stacks
  textlite_model* model = nullptr;
  jbyteArray array = respond(env, [&](Reply& reply) {
    const std::string name = bytes_of(env, signature);
    const textlite_load_options options = {.size = sizeof options,
                                           .signature = signature == nullptr ? nullptr : name.c_str(),
                                           .threads = threads,
                                           .flags = static_cast<uint32_t>(flags)};
    check(load(&options, &model));
    reply.add_long(reinterpret_cast<intptr_t>(model));
  });
  if (array == nullptr) textlite_model_free(model);
  return array;
}

template <typename Item, typename Add>
void add_list(Reply& reply, const textlite_model* model, Item (*item)(const textlite_model*, size_t),
              const Add& add) {
  size_t count = 0;
  while (item(model, count) != nullptr) ++count;
  reply.add_int(count);
  for (size_t index = 0; index < count; ++index) add(item(model, index));
}

void add_tensor_info(Reply& reply, const textlite_tensor& tensor) {
  reply.add_text(tensor.name);
  reply.add_int(tensor.type);
  reply.add_block(tensor.shape, tensor.rank * sizeof(int32_t));
  reply.add_float(tensor.scale);
  reply.add_int(tensor.zero_point);
}

void add_labels(Reply& reply, const textlite_result* result, size_t input, size_t count) {
  reply.add_int(count);
  for (size_t index = 0; index < count; ++index) {
    const textlite_label& label = *textlite_result_label(result, input, index);
    reply.add_int(label.group);
    reply.add_text(label.label);
    reply.add_float(label.score);
    reply.add_int(label.index);
  }
}

void to_utf16(textlite_text text, std::vector<size_t>& offsets) {
  if (offsets.empty()) return;
  check(textlite_convert_offsets(text, TEXTLITE_BYTES, TEXTLITE_UTF16, offsets.data(), offsets.size()));
}

/// `span_at` is textlite_result_span or textlite_result_evidence.
void add_spans(Reply& reply, decltype(&textlite_result_span) span_at, const textlite_result* result,
               size_t input, textlite_text text) {
  std::vector<size_t> offsets;
  while (const textlite_span* span = span_at(result, input, offsets.size() / 2))
    offsets.insert(offsets.end(), {span->start, span->end});
  to_utf16(text, offsets);
  reply.add_int(offsets.size() / 2);
  for (size_t index = 0; index < offsets.size() / 2; ++index) {
    const textlite_span& span = *span_at(result, input, index);
    reply.add_text(span.label);
    reply.add_block(span.text, span.text_length);
    reply.add_int(offsets[2 * index]);
    reply.add_int(offsets[2 * index + 1]);
    reply.add_float(span.score);
  }
}

void add_tokens(Reply& reply, const textlite_result* result, size_t input, size_t count,
                const std::array<textlite_text, 2>& texts) {
  std::array<std::vector<size_t>, 2> offsets;
  for (size_t index = 0; index < count; ++index) {
    const textlite_token& token = *textlite_result_token(result, input, index);
    if (token.sequence < 0) continue;
    offsets.at(token.sequence).push_back(token.start);
    offsets.at(token.sequence).push_back(token.end);
  }
  to_utf16(texts[0], offsets[0]);
  to_utf16(texts[1], offsets[1]);
  std::array<size_t, 2> next = {};
  reply.add_int(count);
  for (size_t index = 0; index < count; ++index) {
    const textlite_token& token = *textlite_result_token(result, input, index);
    reply.add_text(token.token);
    reply.add_int(token.id);
    reply.add_int(token.type_id);
    reply.add_int(token.sequence);
    for (int side = 0; side < 2; ++side) {
      reply.add_int(token.sequence < 0 ? 0 : offsets[token.sequence][next[token.sequence]++]);
    }
  }
}

void add_outcome(Reply& reply, Task task, const textlite_result* result, size_t input,
                 const std::array<textlite_text, 2>& texts) {
  const size_t count = textlite_result_count(result, input);
  reply.add_int(textlite_result_truncated(result, input) ? 1 : 0);
  switch (task) {
    case Task::Embed:
    case Task::Similarity:
      return reply.add_block(textlite_result_embedding(result, input), count * sizeof(float));
    case Task::Tag:
      return add_spans(reply, textlite_result_span, result, input, texts[0]);
    case Task::Answer:
      return add_spans(reply, textlite_result_span, result, input, texts[1]);
    case Task::Tokenize:
      return add_tokens(reply, result, input, count, texts);
    default:
      add_spans(reply, textlite_result_evidence, result, input, texts[0]);
      add_spans(reply, textlite_result_span, result, input, texts[0]);
      return add_labels(reply, result, input, count);
  }
}

Result perform(Task task, const textlite_model* model, const Blocks& texts, const Blocks& others,
               const std::vector<size_t>& choice_counts, const textlite_options* options) {
  textlite_result* result = nullptr;
  const size_t count = texts.size();
  check([&]() -> textlite_error* {
    switch (task) {
      case Task::Classify:
        return textlite_classify(model, texts.data(), others.data(), count, options, &result);
      case Task::Embed:
        return textlite_embed(model, texts.data(), count, options, &result);
      case Task::Similarity:
        return textlite_similarity(model, texts.data(), others.data(), count, options, &result);
      case Task::Tag:
        return textlite_tag(model, texts.data(), count, options, &result);
      case Task::Answer:
        return textlite_answer(model, texts.data(), others.data(), count, options, &result);
      case Task::FillMask:
        return textlite_fill_mask(model, texts.data(), count, options, &result);
      case Task::Choose:
        return textlite_choose(model, texts.data(), others.data(), choice_counts.data(), count, options,
                               &result);
      case Task::IdentifyLanguage:
        return textlite_identify_language(model, texts.data(), count, options, &result);
      case Task::Tokenize:
        return textlite_tokenize(model, texts.data(), others.data(), count, options, &result);
    }
    throw Failure{TEXTLITE_INTERNAL, "the native library does not know this task"};
  }());
  return {result, textlite_result_free};
}

/// The elements of a string tensor, each of which Java wrote as its length and its bytes.
std::vector<textlite_text> strings_in(textlite_text block) {
  std::vector<textlite_text> strings;
  for (size_t at = 0; at < block.length;) {
    uint32_t length = 0;
    std::memcpy(&length, block.data + at, sizeof length);
    strings.push_back({block.data + at + sizeof length, length});
    at += sizeof length + length;
  }
  return strings;
}

void add_tensor(Reply& reply, const textlite_tensor& tensor) {
  add_tensor_info(reply, tensor);
  if (tensor.type != TEXTLITE_STRING) return reply.add_block(tensor.data, tensor.bytes);
  const auto* strings = static_cast<const textlite_text*>(tensor.data);
  const size_t count = tensor.bytes / sizeof *strings;
  size_t size = 0;
  for (size_t index = 0; index < count; ++index) size += sizeof(uint32_t) + strings[index].length;
  reply.add_int(size);
  for (size_t index = 0; index < count; ++index) reply.add_block(strings[index].data, strings[index].length);
}

}  // namespace

extern "C" {

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_version(JNIEnv* env, jclass) {
  return respond(env, [](Reply& reply) { reply.add_text(textlite_version()); });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_loadPath(JNIEnv* env, jclass, jbyteArray path,
                                                               jbyteArray signature, jint threads,
                                                               jint flags) {
  return load_model(env, signature, threads, flags, [&](auto options, auto model) {
    return textlite_load(bytes_of(env, path).c_str(), options, model);
  });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_loadArray(JNIEnv* env, jclass, jbyteArray array,
                                                                jbyteArray signature, jint threads,
                                                                jint flags) {
  return load_model(env, signature, threads, flags, [&](auto options, auto model) {
    const std::string bytes = bytes_of(env, array);
    return textlite_load_memory(bytes.data(), bytes.size(), options, model);
  });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_loadDirect(JNIEnv* env, jclass, jobject buffer,
                                                                 jbyteArray signature, jint threads,
                                                                 jint flags) {
  return load_model(env, signature, threads, flags, [&](auto options, auto model) {
    return textlite_load_memory(env->GetDirectBufferAddress(buffer), env->GetDirectBufferCapacity(buffer),
                                options, model);
  });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_loadDescriptor(JNIEnv* env, jclass, jint descriptor,
                                                                     jlong offset, jlong length,
                                                                     jbyteArray signature, jint threads,
                                                                     jint flags) {
  return load_model(env, signature, threads, flags, [&](auto options, auto model) {
    return textlite_load_descriptor(descriptor, offset, length, options, model);
  });
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_loadLangid(JNIEnv* env, jclass) {
  return load_model(env, nullptr, 0, 0, [](auto, auto model) { return textlite_langid_load(model); });
}

JNIEXPORT void JNICALL Java_org_textlite_Native_free(JNIEnv*, jclass, jlong handle) {
  textlite_model_free(model_of(handle));
}

JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_describe(JNIEnv* env, jclass, jlong handle) {
  return respond(env, [&](Reply& reply) {
    const textlite_model* model = model_of(handle);
    reply.add_text(textlite_model_task(model));
    for (auto names : {textlite_model_label, textlite_model_prompt, textlite_model_signature}) {
      add_list(reply, model, names, [&](const char* name) { reply.add_text(name); });
    }
    for (auto ports : {textlite_model_input, textlite_model_output}) {
      add_list(reply, model, ports, [&](const textlite_tensor* port) { add_tensor_info(reply, *port); });
    }
  });
}

/// `other_arrays` holds a pair for each text, or all the choices, or is null.
JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_ask(JNIEnv* env, jclass, jlong handle, jint task_number,
                                                          jobjectArray text_arrays, jobjectArray other_arrays,
                                                          jintArray choice_counts, jint top_k,
                                                          jfloat threshold, jbyteArray prompt_array,
                                                          jbyteArray languages_array, jint flags,
                                                          jbyteArray template_array) {
  return respond(env, [&](Reply& reply) {
    const auto task = static_cast<Task>(task_number);
    const Blocks texts(env, text_arrays);
    const Blocks others(env, other_arrays);
    const std::vector<jint> counts = ints_of(env, choice_counts);
    const std::string prompt = bytes_of(env, prompt_array);
    const std::string languages = bytes_of(env, languages_array);
    const std::string choice_template = bytes_of(env, template_array);
    const textlite_options options = {
        .size = sizeof options,
        .top_k = top_k,
        .threshold = threshold,
        .prompt = prompt_array == nullptr ? nullptr : prompt.c_str(),
        .languages = languages_array == nullptr ? nullptr : languages.c_str(),
        .flags = static_cast<size_t>(flags),
        .choice_template = template_array == nullptr ? nullptr : choice_template.c_str()};
    const Result result =
        perform(task, model_of(handle), texts, others, {counts.begin(), counts.end()}, &options);
    for (size_t input = 0; input < texts.size(); ++input) {
      const textlite_text pair = input < others.size() ? others[input] : textlite_text{};
      add_outcome(reply, task, result.get(), input, {texts[input], pair});
    }
  });
}

/// `layout_array` holds each image's width, height and format.
JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_askImages(JNIEnv* env, jclass, jlong handle,
                                                                jint task_number, jobjectArray pixel_arrays,
                                                                jintArray layout_array, jint top_k,
                                                                jfloat threshold) {
  return respond(env, [&](Reply& reply) {
    const auto task = static_cast<Task>(task_number);
    const Blocks pixels(env, pixel_arrays);
    const std::vector<jint> layouts = ints_of(env, layout_array);
    std::vector<textlite_image> images(pixels.size());
    for (size_t index = 0; index < images.size(); ++index) {
      images[index] = {.size = sizeof(textlite_image),
                       .pixels = reinterpret_cast<const uint8_t*>(pixels[index].data),
                       .width = layouts[3 * index],
                       .height = layouts[3 * index + 1],
                       .format = layouts[3 * index + 2]};
    }
    const textlite_options options = {.size = sizeof options, .top_k = top_k, .threshold = threshold};
    const auto call = task == Task::Embed ? textlite_embed_images : textlite_classify_images;
    textlite_result* result = nullptr;
    check(call(model_of(handle), images.data(), images.size(), &options, &result));
    const Result owner(result, textlite_result_free);
    for (size_t input = 0; input < images.size(); ++input) add_outcome(reply, task, result, input, {});
  });
}

/// `layout_array` holds each tensor's type, rank and dimensions.
JNIEXPORT jbyteArray JNICALL Java_org_textlite_Native_run(JNIEnv* env, jclass, jlong handle,
                                                          jobjectArray name_arrays, jintArray layout_array,
                                                          jobjectArray data_arrays) {
  return respond(env, [&](Reply& reply) {
    const Blocks names(env, name_arrays);
    const Blocks data(env, data_arrays);
    const std::vector<jint> layouts = ints_of(env, layout_array);
    std::vector<textlite_tensor> inputs(names.size());
    std::vector<std::vector<textlite_text>> strings(names.size());
    const jint* layout = layouts.data();
    for (size_t index = 0; index < inputs.size(); ++index) {
      textlite_tensor& input = inputs[index];
      input = {.size = sizeof input,
               .name = names[index].data,
               .type = layout[0],
               .rank = layout[1],
               .shape = layout + 2,
               .data = data[index].data,
               .bytes = data[index].length};
      layout += 2 + input.rank;
      if (input.type != TEXTLITE_STRING) continue;
      strings[index] = strings_in(data[index]);
      input.data = strings[index].data();
      input.bytes = strings[index].size() * sizeof(textlite_text);
    }
    textlite_result* result = nullptr;
    check(textlite_run(model_of(handle), inputs.data(), inputs.size(), &result));
    const Result owner(result, textlite_result_free);
    const size_t count = textlite_result_count(result, 0);
    reply.add_int(count);
    for (size_t index = 0; index < count; ++index) add_tensor(reply, *textlite_result_tensor(result, index));
  });
}

}  // extern "C"
}  // namespace textlite::jni
