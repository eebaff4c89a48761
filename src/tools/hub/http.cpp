#include "tools/hub/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <thread>

#include "device/base/error.h"
#include "device/base/utf8.h"
#include "tools/hub/certificate.h"
#include "tools/io/file_system.h"

namespace textlite::hub {
namespace {

constexpr int kMaxRedirects = 10;
constexpr long kReceiveBufferBytes = 512L * 1024;
/// A server that says that it is busy gets as long as huggingface_hub gives it: 24 seconds in all.
constexpr int kAttemptsWhenBusy = 8;
constexpr int kAttemptsWhenSilent = 6;
constexpr std::chrono::milliseconds kFirstBackoff{250};
constexpr std::chrono::milliseconds kLongestBackoff{8000};
/// The hub's rate limits last five minutes.
constexpr long kLongestAskedSeconds = 900;

/// From `RateLimit: "resolvers";r=0;t=5`, where no requests remain, or else from `Retry-After: 5`.
long seconds_asked_for(const Response& response) {
  std::string limit = response.header("ratelimit");
  std::erase(limit, ' ');
  constexpr std::string_view kNoneLeft = ";r=0;t=";
  const size_t at = limit.find(kNoneLeft);
  const std::string seconds = response.status == 429 && at != std::string::npos
                                  ? limit.substr(at + kNoneLeft.size())
                                  : response.header("retry-after");
  return std::strtol(seconds.c_str(), nullptr, 10);
}

std::string take_curl_text(char* text) {
  std::string copy = text != nullptr ? text : "";
  curl_free(text);
  return copy;
}

/// "" for what is not a URL.
std::string part_of_url(const std::string& url, CURLUPart which) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  char* text = nullptr;
  curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
  return take_curl_text(text);
}

/// "scheme://host:port"
std::string origin_of(const std::string& url) {
  return fmt::format("{}://{}:{}", part_of_url(url, CURLUPART_SCHEME), part_of_url(url, CURLUPART_HOST),
                     part_of_url(url, CURLUPART_PORT));
}

/// Null for libcurl's own choice. That was made when it was built, and a wheel carries it to other
/// distributions.
const char* certificate_bundle(CURL* curl) {
  if (const char* chosen = std::getenv("SSL_CERT_FILE")) return chosen;
  char* built_in = nullptr;
  curl_easy_getinfo(curl, CURLINFO_CAINFO, &built_in);
  if (built_in == nullptr || io::is_file(built_in)) return nullptr;
  for (const char* path :
       {"/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/ssl/ca-bundle.pem", "/etc/ssl/certs/ca-certificates.crt"}) {
    if (io::is_file(path)) return path;
  }
  return nullptr;
}

struct Transfer {
  CURL* curl;
  HttpClient::Receiver receive;
  Reporter& reporter;
  Response response;
  std::exception_ptr error;  // must not unwind through libcurl
  /// The name that the system's certificates must vouch for, if any.
  std::string secure_host;

  /// False if the action threw.
  bool attempt(FunctionRef<void()> action) {
    try {
      action();
    } catch (...) {
      error = std::current_exception();
    }
    return !error;
  }

  static size_t on_body(char* data, size_t /*one*/, size_t size, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    curl_easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &transfer.response.status);
    if (transfer.response.status / 100 != 2) return size;
    return transfer.attempt([&] { transfer.receive(transfer.response, {data, size}); }) ? size : 0;
  }

  /// Once connected, and before the token is sent.
  static int on_connection(void* self, char* /*address*/, char* /*own_address*/, int /*port*/,
                           int /*own_port*/) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    const auto check = [&] {
      if (transfer.secure_host.empty() || is_trusted_connection(transfer.curl, transfer.secure_host)) return;
      fail(ErrorCode::Io, "the system does not trust the certificate of {}; check HF_ENDPOINT and any proxy",
           transfer.secure_host);
    };
    return transfer.attempt(check) ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
  }

  /// libcurl calls it about once a second even while nothing arrives.
  static int on_progress(void* self, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                         curl_off_t /*sent*/) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    return transfer.attempt([&] { transfer.reporter.poll(); }) ? 0 : 1;
  }
};

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string Response::cause() const { return failure.empty() ? fmt::format("HTTP {}", status) : failure; }

void interruptible_sleep(std::chrono::milliseconds duration, Reporter& reporter) {
  constexpr std::chrono::milliseconds kNap{50};
  for (; duration.count() > 0; duration -= kNap) {
    std::this_thread::sleep_for(kNap);
    reporter.poll();
  }
}

bool wait_to_retry(int failures, const Response& response, Reporter& reporter) {
  const long asked = seconds_asked_for(response);
  const int attempts = response.failure.empty() ? kAttemptsWhenBusy : kAttemptsWhenSilent;
  if (!response.is_transient() || failures >= attempts || asked > kLongestAskedSeconds) return false;
  std::chrono::milliseconds wait = std::min(kFirstBackoff * (1 << (failures - 1)), kLongestBackoff);
  if (asked > 0) {
    wait = std::chrono::seconds(asked + 1);
    reporter.note(fmt::format("the hub asks for a pause; waiting {} seconds", asked + 1));
  }
  interruptible_sleep(wait, reporter);
  return true;
}

std::string escape_for_url(const std::string& text) {
  return take_curl_text(curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())));
}

HttpClient::HttpClient(const std::string& endpoint, std::string token, Reporter& reporter)
    : origin_(origin_of(endpoint)),
      token_(std::move(token)),
      reporter_(reporter),
      curl_(curl_easy_init(), curl_easy_cleanup) {
  if (!origin_.starts_with("http")) {
    fail(ErrorCode::BadInput, "HF_ENDPOINT is \"{}\"; set it to a URL that starts with https://", endpoint);
  }
  if (!curl_) fail(ErrorCode::Io, "libcurl cannot start");
}

Response HttpClient::get(std::string url, uint64_t offset, long timeout_seconds, Receiver receive) {
  std::map<std::string, std::string> earlier;
  for (int hop = 0; hop < kMaxRedirects; ++hop) {
    Response response = request(url, offset, timeout_seconds, receive);
    // Only the hub itself knows these, and the storage that it redirects to does not repeat them.
    for (const char* name : {"x-repo-commit", "x-linked-etag"}) {
      if (earlier.contains(name)) response.headers[name] = earlier[name];
    }
    char* next = nullptr;
    curl_easy_getinfo(curl_.get(), CURLINFO_REDIRECT_URL, &next);
    if (next == nullptr || (!receive && response.headers.contains("x-linked-size"))) return response;
    url = next;
    earlier = std::move(response.headers);
  }
  return {.failure = "too many redirects"};
}

Response HttpClient::request(const std::string& url, uint64_t offset, long timeout_seconds,
                             Receiver receive) {
  CURL* curl = curl_.get();
  Transfer transfer{curl, receive, reporter_};
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "textlite");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_NOBODY, receive ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, timeout_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeout_seconds);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Transfer::on_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, Transfer::on_progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  if (offset > 0) curl_easy_setopt(curl, CURLOPT_RANGE, fmt::format("{}-", offset).c_str());
  if (const char* bundle = certificate_bundle(curl)) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, bundle);
  } else if (part_of_url(url, CURLUPART_SCHEME) == "https") {
    transfer.secure_host = part_of_url(url, CURLUPART_HOST);
  }
  curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, Transfer::on_connection);
  curl_easy_setopt(curl, CURLOPT_PREREQDATA, &transfer);
  // On Windows, a company's proxy often has a certificate whose list of revocations cannot be reached.
  curl_easy_setopt(curl, CURLOPT_SSL_OPTIONS, long{CURLSSLOPT_REVOKE_BEST_EFFORT});
  if (const char* folder = std::getenv("SSL_CERT_DIR")) curl_easy_setopt(curl, CURLOPT_CAPATH, folder);
  if (!token_.empty() && origin_of(url) == origin_) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token_.c_str());
  }

  const CURLcode code = curl_easy_perform(curl);
  if (transfer.error) std::rethrow_exception(transfer.error);
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer.response.status);
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header)) != nullptr;) {
    // Older releases of libcurl give an empty value as its line end.
    if (header->value[0] > ' ') transfer.response.headers[utf8::fold_case(header->name)] = header->value;
  }
  if (code != CURLE_OK) transfer.response.failure = curl_easy_strerror(code);
  return std::move(transfer.response);
}

}  // namespace textlite::hub
