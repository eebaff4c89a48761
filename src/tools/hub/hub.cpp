#include "tools/hub/hub.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "device/base/error.h"
#include "device/base/output_file.h"
#include "tools/hub/download.h"
#include "tools/hub/settings.h"

namespace textlite {
namespace hub {
namespace {

namespace fs = std::filesystem;

constexpr size_t kCommitDigits = 40;
constexpr size_t kMaxNameLength = 200;

bool is_commit(std::string_view text) {
  return text.size() == kCommitDigits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// Safe as one part of a path or of a URL.
bool is_plain_name(std::string_view name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_' || c == '.'; };
  return !name.empty() && name.size() <= kMaxNameLength && name[0] != '.' &&
         std::all_of(name.begin(), name.end(), allowed);
}

/// "models--owner--name"
std::string cache_folder_of(const std::string& model) {
  const size_t slash = model.find('/');
  const std::string last = model.substr(slash + 1);
  if (!is_plain_name(model.substr(0, slash)) || !is_plain_name(last)) {
    fail(ErrorCode::BadInput, "\"{}\" is neither a folder nor a hub name such as owner/model; check the path",
         model);
  }
  return "models--" + (slash == std::string::npos ? last : model.substr(0, slash) + "--" + last);
}

bool is_cached(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

[[noreturn]] void fail_to_cache(const fs::path& path, const std::error_code& error) {
  fail(ErrorCode::Io, "cannot write {}: {}; free some disk space, or set HF_HOME to another folder",
       path.string(), error.message());
}

/// Makes the folders above `path`, and returns it.
std::string with_folders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) fail_to_cache(path, error);
  return path;
}

/// A model in Hugging Face's cache: blobs/ETAG holds the bytes, snapshots/COMMIT/FILE links to them,
/// refs/REVISION names the commit, and .no_exist/COMMIT/FILE records that there is no such file.
class HubFiles final : public CheckpointFiles {
 public:
  HubFiles(const CheckpointSource& source, Reporter& reporter)
      : settings_(Settings::from_environment()),
        client_(settings_.endpoint, settings_.token, reporter),
        reporter_(reporter),
        model_(source.name),
        revision_(source.revision.empty() ? "main" : source.revision),
        folder_(fs::path(source.cache_dir.empty() ? settings_.cache_dir : source.cache_dir) /
                cache_folder_of(model_)) {
    if (!stays_inside(revision_)) {
      fail(ErrorCode::BadInput, "\"{}\" is not a revision; give a branch, a tag or a commit", revision_);
    }
    pin_commit();
  }

  bool has(const std::string& file) override {
    if (is_cached(snapshot() / file) || found_.contains(file)) return true;
    const fs::path absence = folder_ / ".no_exist" / commit_ / file;
    if (settings_.offline || is_cached(absence)) return false;

    const Response response = look_up(commit_, file, kAttempts);
    if (response.status != 404) {
      found_[file] = describe(file, response);
      return true;
    }
    std::error_code ignored;  // a read-only cache only means asking again next time
    fs::create_directories(absence.parent_path(), ignored);
    const std::ofstream marker(absence);
    return false;
  }

  std::string path(const std::string& file) override {
    const fs::path link = snapshot() / file;
    if (is_cached(link)) return link;
    const RemoteFile& remote = found_.at(file);
    const fs::path blob = folder_ / "blobs" / remote.etag;
    const fs::path lock = folder_.parent_path() / ".locks" / folder_.filename() / (remote.etag + ".lock");
    const CachePaths paths{
        .blob = with_folders(blob), .link = with_folders(link), .lock = with_folders(lock)};
    download(client_, remote, paths, settings_.download_timeout_seconds, reporter_);
    record_commit();
    return link;
  }

  std::string_view advice() const override {
    return settings_.offline ? "only the cache was searched, so connect once, without HF_HUB_OFFLINE"
                             : CheckpointFiles::advice();
  }

 private:
  fs::path snapshot() const { return folder_ / "snapshots" / commit_; }
  fs::path reference() const { return folder_ / "refs" / revision_; }

  void pin_commit() {
    commit_ = is_commit(revision_) ? revision_ : first_line_of(reference());
    std::error_code ignored;
    const bool cached = is_commit(commit_) && fs::is_directory(snapshot(), ignored);
    if (settings_.offline) {
      if (cached) return;
      fail(ErrorCode::Io, "{} is not a folder, nor in the cache ({}); unset HF_HUB_OFFLINE to download it",
           model_, folder_.parent_path().string());
    }
    const Response response = look_up(revision_, "config.json", cached ? 1 : kAttempts);
    if (cached && response.is_transient()) {
      reporter_.warn(fmt::format("cannot reach {} ({}); using the cached files of {}", settings_.endpoint,
                                 response.cause(), model_));
      settings_.offline = true;
      return;
    }
    if (response.header("x-error-code") != "EntryNotFound") require_success(response);
    commit_ = response.header("x-repo-commit");
    if (!is_commit(commit_)) fail_as_no_hub("a commit");
    if (fs::is_directory(snapshot(), ignored)) record_commit();
  }

  void record_commit() const {
    if (revision_ != commit_ && first_line_of(reference()) != commit_) {
      write_file(with_folders(reference()), commit_);
    }
  }

  std::string url_of(const std::string& revision, const std::string& file) const {
    std::string url = fmt::format("{}/{}/resolve/{}", settings_.endpoint, model_, escape_for_url(revision));
    for (const fs::path& part : fs::path(file)) url += '/' + escape_for_url(part);
    return url;
  }

  Response look_up(const std::string& revision, const std::string& file, int attempts) {
    for (int attempt = 1;; ++attempt) {
      Response response = client_.head(url_of(revision, file), settings_.lookup_timeout_seconds);
      if (!response.is_transient() || attempt == attempts) return response;
      wait_to_retry(attempt, response, reporter_);
    }
  }

  RemoteFile describe(const std::string& file, const Response& response) const {
    require_success(response);
    std::string etag = response.header(response.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag");
    if (etag.starts_with("W/")) etag.erase(0, 2);
    std::erase(etag, '"');
    if (!is_plain_name(etag)) fail_as_no_hub("a usable ETag");

    RemoteFile remote{.name = file, .url = url_of(commit_, file), .etag = etag};
    const std::string size =
        response.header(response.headers.contains("x-linked-size") ? "x-linked-size" : "content-length");
    if (!size.empty()) remote.size = std::strtoull(size.c_str(), nullptr, 10);
    return remote;
  }

  void require_success(const Response& response) const {
    const std::string code = response.header("x-error-code");
    if (response.is_transient()) {
      fail(ErrorCode::Io, "cannot reach {} for {} ({}); check the network and try again, or give a folder",
           settings_.endpoint, model_, response.cause());
    }
    if (response.status < 400) return;
    if (code == "GatedRepo") {
      fail(ErrorCode::BadInput, "{0} is gated; accept its terms at {1}/{0}, and set HF_TOKEN to your token",
           model_, settings_.endpoint);
    }
    if (code == "RevisionNotFound") {
      fail(ErrorCode::BadInput, "{} has no revision \"{}\"; check --revision", model_, revision_);
    }
    if (response.status == 403) {
      fail(ErrorCode::BadInput,
           "the hub refuses access to {} (HTTP 403); check the name, and if the model is gated or private, "
           "set HF_TOKEN to a token that may read it",
           model_);
    }
    fail(
        ErrorCode::BadInput,
        "{} is not a folder, and was not found on the hub ({}); check the name, or set HF_TOKEN if the model "
        "is private",
        model_, response.cause());
  }

  [[noreturn]] void fail_as_no_hub(std::string_view missing) const {
    fail(ErrorCode::Io, "{} answered for {} without {}; check HF_ENDPOINT and any proxy", settings_.endpoint,
         model_, missing);
  }

  Settings settings_;
  HttpClient client_;
  Reporter& reporter_;
  std::string model_;
  std::string revision_;
  fs::path folder_;
  std::string commit_;
  std::map<std::string, RemoteFile> found_;
};

}  // namespace
}  // namespace hub

std::shared_ptr<CheckpointFiles> open_hub_model(const CheckpointSource& source, Reporter& reporter) {
  return std::make_shared<hub::HubFiles>(source, reporter);
}

}  // namespace textlite
