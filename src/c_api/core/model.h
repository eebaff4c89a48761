#pragma once

#include <string>
#include <vector>

#include "c_api/support/result.h"
#include "device/base/worker_pool.h"
#include "device/langid/language_identifier.h"
#include "device/tasks/session.h"

/// A Model, with a Session for each thread that is in a call, and its description as C reads it.
struct textlite_model {
  textlite_model(textlite::Model loaded, const textlite_load_options& options);

  void with_session(textlite::FunctionRef<void(textlite::Session&)> use) const;
  int threads() const { return threads_; }

  textlite::Model model;
  textlite::WorkerPool<textlite::langid::LanguageIdentifier> language_identifiers;

  std::string task;
  std::vector<std::string> labels;
  std::vector<std::string> prompts;
  std::vector<std::string> signatures;
  std::vector<textlite_tensor> inputs;
  std::vector<textlite_tensor> outputs;

 private:
  int threads_;
  textlite::c_api::Keeper kept_;
  textlite::WorkerPool<textlite::Session> sessions_;
};
