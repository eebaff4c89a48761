#include "tools/hub/hub.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "device/base/error.h"
#include "device/base/output_file.h"
#include "tools/hub/download.h"
#include "tools/hub/settings.h"
#include "tools/io/file_system.h"
#include "tools/io/paths.h"
#include "tools/io/text.h"

namespace textlite {
namespace hub {
namespace {

constexpr size_t kCommitDigits = 40;
constexpr size_t kMaxNameLength = 200;
/// Tells backup programs to pass over the cache.
constexpr std::string_view kCacheTag = "Signature: 8a477f597d28d172789f06886806bc55\n";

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

/// For what only saves asking again, so that a cache which cannot be written still serves.
void try_to_record(const std::string& path, std::string_view contents) {
  io::make_folders(io::folder_of(path));
  try {
    write_file(path, contents);
  } catch (const Error&) {
    return;
  }
}

/// The hub's own word that a commit has no such file. A mirror's or a proxy's 404 may mean anything.
bool confirms_absence(const Response& response) {
  return response.header("x-error-code") == "EntryNotFound" && is_commit(response.header("x-repo-commit"));
}

bool says_absent(const Response& response) {
  const std::string code = response.header("x-error-code");
  return response.status == 404 && (code.empty() || code == "EntryNotFound");
}

/// A model in Hugging Face's cache: blobs/ETAG holds the bytes, snapshots/COMMIT/FILE links to them, and
/// refs/REVISION names the commit. A file is known to be absent only by .no_exist/COMMIT/FILE, or by the
/// list of all files in trees/COMMIT.json. A mirror's bare 404 goes into .textlite/COMMIT/FILE, which other
/// programs do not read, and which counts only while that same mirror cannot be asked.
class HubFiles final : public CheckpointFiles {
 public:
  HubFiles(const CheckpointSource& source, Reporter& reporter)
      : settings_(HubSettings::from_environment(source.cache_dir)),
        client_(settings_.endpoint, settings_.token, reporter),
        reporter_(reporter),
        model_(source.name),
        revision_(source.revision.empty() ? "main" : source.revision),
        folder_(io::joined_path(settings_.cache_dir, cache_folder_of(model_))) {
    if (!stays_inside(revision_)) {
      fail(ErrorCode::BadInput, "\"{}\" is not a revision; give a branch, a tag or a commit", revision_);
    }
    pin_commit();
    read_listing();
  }

  bool has(const std::string& file) override {
    if (io::is_file(snapshot() + '/' + file)) return true;
    if (listing_) return listing_->contains(file);
    return !io::is_file(absence_of(file)) && ask_about(file).has_value();
  }

  std::string path(const std::string& file) override {
    std::string link = snapshot() + '/' + file;
    if (io::is_file(link)) return link;
    const std::optional<RemoteFile>& remote = ask_about(file);
    if (!remote) fail_as_no_hub(file);
    const std::string cache = io::folder_of(folder_);
    const CachePaths paths{
        .blob = folder_ + "/blobs/" + remote->etag,
        .link = link,
        .lock = fmt::format("{}.locks/{}/{}.lock", cache, io::file_name_of(folder_), remote->etag)};
    download(client_, *remote, paths, settings_, reporter_);
    record_commit();
    if (!io::is_file(cache + "CACHEDIR.TAG")) try_to_record(cache + "CACHEDIR.TAG", kCacheTag);
    return link;
  }

 private:
  std::string snapshot() const { return folder_ + "/snapshots/" + commit_; }
  std::string reference() const { return folder_ + "/refs/" + revision_; }
  std::string absence_of(const std::string& file) const {
    return fmt::format("{}/.no_exist/{}/{}", folder_, commit_, file);
  }
  std::string mirror_note_of(const std::string& file) const {
    return fmt::format("{}/.textlite/{}/{}", folder_, commit_, file);
  }

  bool has_snapshot() const { return is_commit(commit_) && io::is_folder(snapshot()); }

  void pin_commit() {
    commit_ = is_commit(revision_) ? revision_ : first_word_in(reference());
    const bool cached = has_snapshot();
    if (cached && (settings_.offline || commit_ == revision_)) return;
    if (settings_.offline) {
      fail(ErrorCode::Io, "{} is not a folder, nor in the cache ({}); unset HF_HUB_OFFLINE to download it",
           model_, settings_.cache_dir);
    }
    // Every model has one of these, and a mirror names the commit only beside a file that it has.
    Response response;
    for (const char* file : {"config.json", "modules.json", "adapter_config.json"}) {
      response = cached ? head(revision_, file) : head_with_retries(revision_, file);
      if (!says_absent(response) || confirms_absence(response)) break;
    }
    const bool names_commit =
        is_commit(response.header("x-repo-commit")) && (response.status < 400 || confirms_absence(response));
    if (names_commit) {
      commit_ = response.header("x-repo-commit");
      if (has_snapshot()) record_commit();
    } else if (cached && response.header("x-error-code") != "RevisionNotFound") {
      is_unavailable_ = true;
      reporter_.warn(fmt::format("{} does not tell the latest commit of {} ({}); using the cached files",
                                 settings_.endpoint, model_, response.cause()));
    } else {
      require_success(response);
      fail_as_no_hub("a commit");
    }
  }

  void record_commit() const {
    if (revision_ != commit_ && first_word_in(reference()) != commit_) try_to_record(reference(), commit_);
  }

  /// `hf download` leaves the list. One that cannot be read is as good as none.
  void read_listing() {
    const std::string file = contents_if_readable(folder_ + "/trees/" + commit_ + ".json");
    const auto tree = nlohmann::json::parse(file, nullptr, false);
    if (!tree.contains("format_version") || tree["format_version"] != 1) return;
    if (!tree.contains("files") || !tree["files"].is_object()) return;
    listing_.emplace();
    for (const auto& entry : tree["files"].items()) listing_->insert(entry.key());
  }

  /// Absent where the hub has no such file. Throws where it cannot be asked, since an export that went on
  /// without the file might be another model.
  const std::optional<RemoteFile>& ask_about(const std::string& file) {
    if (const auto known = answers_.find(file); known != answers_.end()) return known->second;
    const bool mirror_lacked_it = first_word_in(mirror_note_of(file)) == settings_.endpoint;
    if (mirror_lacked_it && (settings_.offline || is_unavailable_)) return answers_[file];
    if (settings_.offline) fail_as_uncached(file, "HF_HUB_OFFLINE is set");
    const Response response = head_with_retries(commit_, file);
    if (says_absent(response)) {
      if (confirms_absence(response) && response.header("x-repo-commit") == commit_) {
        try_to_record(absence_of(file), "");
      } else if (!mirror_lacked_it) {
        try_to_record(mirror_note_of(file), settings_.endpoint);
      }
      return answers_[file];
    }
    if (has_snapshot() && (response.is_transient() || response.status >= 400)) {
      fail_as_uncached(file,
                       fmt::format("{} does not serve it ({}); {}", settings_.endpoint, response.cause(),
                                   response.is_transient() ? "check the network" : token_advice()));
    }
    if (mirror_lacked_it) try_to_record(mirror_note_of(file), "");
    return answers_[file] = describe(file, response);
  }

  [[noreturn]] void fail_as_uncached(const std::string& file, std::string_view obstacle) const {
    if (listing_) fail(ErrorCode::Io, "the cache lacks {} of {}, and {}", file, model_, obstacle);
    fail(ErrorCode::Io,
         "the cache does not tell whether {} has a {}, which would change the export, and {}. Run this once "
         "with access to the hub or, if you know that the cached files are all there is, give their folder: "
         "{}",
         model_, file, obstacle, snapshot());
  }

  std::string token_advice() const {
    return fmt::format("{}set HF_TOKEN to a token that may read it",
                       settings_.withholds_token ? "unset HF_HUB_DISABLE_IMPLICIT_TOKEN and " : "");
  }

  std::string url_of(const std::string& revision, const std::string& file) const {
    std::string url = fmt::format("{}/{}/resolve/{}", settings_.endpoint, model_, escape_for_url(revision));
    for (std::string_view rest = file; !rest.empty();)
      url += '/' + escape_for_url(std::string(io::take_part(rest, '/')));
    return url;
  }

  Response head(const std::string& revision, const std::string& file) {
    return client_.head(url_of(revision, file), settings_.lookup_timeout_seconds);
  }

  Response head_with_retries(const std::string& revision, const std::string& file) {
    for (int attempt = 1;; ++attempt) {
      Response response = head(revision, file);
      if (!wait_to_retry(attempt, response, reporter_)) return response;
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
    if (response.status == 429) {
      fail(ErrorCode::Io, "{} limits the rate of requests (HTTP 429); try again later, or {}",
           settings_.endpoint, token_advice());
    }
    if (response.is_transient()) {
      fail(ErrorCode::Io, "cannot reach {} for {} ({}); check the network and try again, or give a folder",
           settings_.endpoint, model_, response.cause());
    }
    if (response.status < 400) return;
    if (code == "GatedRepo") {
      fail(ErrorCode::BadInput, "{0} is gated; accept its terms at {1}/{0}, and {2}", model_,
           settings_.endpoint, token_advice());
    }
    if (code == "RevisionNotFound") {
      fail(ErrorCode::BadInput, "{} has no revision \"{}\"; check --revision", model_, revision_);
    }
    fail(ErrorCode::BadInput,
         "{} is not a folder, and {} ({}); check the name, and if the model is private, {}", model_,
         response.status == 403 ? "the hub refuses access to it" : "was not found on the hub",
         response.cause(), token_advice());
  }

  [[noreturn]] void fail_as_no_hub(std::string_view missing) const {
    fail(ErrorCode::Io, "{} answered for {} without {}; check HF_ENDPOINT and any proxy", settings_.endpoint,
         model_, missing);
  }

  HubSettings settings_;
  HttpClient client_;
  Reporter& reporter_;
  std::string model_;
  std::string revision_;
  std::string folder_;
  std::string commit_;
  /// The hub did not answer the first request, so the cached commit stands in.
  bool is_unavailable_ = false;
  std::optional<std::set<std::string>> listing_;
  std::map<std::string, std::optional<RemoteFile>> answers_;
};

}  // namespace
}  // namespace hub

bool stays_inside(std::string_view name) {
  std::string enclosed = fmt::format("/{}/", name);
  std::ranges::replace(enclosed, '\\', '/');  // Windows takes either
  return enclosed.find("/../") == std::string::npos && enclosed.find("//") == std::string::npos &&
         name.find_first_of(std::string_view(":\0", 2)) == std::string::npos;
}

std::shared_ptr<CheckpointFiles> open_hub_model(const CheckpointSource& source, Reporter& reporter) {
  return std::make_shared<hub::HubFiles>(source, reporter);
}

}  // namespace textlite
