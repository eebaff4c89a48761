#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "device/base/function_ref.h"
#include "device/base/reporter.h"

namespace textlite::hub {

struct Response {
  /// 0 where the server did not answer.
  long status = 0;
  /// Why the transfer broke, or "" if it ran to its end.
  std::string failure;
  /// Of the last answer, by lower-case name.
  std::map<std::string, std::string> headers;

  std::string header(const std::string& name) const;
  /// Whether asking again might help.
  bool is_transient() const { return !failure.empty() || status == 408 || status == 429 || status >= 500; }
  std::string cause() const;
};

/// HTTP requests to the hub. The token goes to the endpoint's own scheme, host and port, and nowhere else.
class HttpClient {
 public:
  /// Gets the body of a successful answer, piece by piece, and its status. It may throw.
  using Receiver = FunctionRef<void(const Response&, std::string_view piece)>;

  /// The reporter is polled while a request waits, and must outlive this.
  HttpClient(const std::string& endpoint, std::string token, Reporter& reporter);

  /// Follows redirects, except one to a large file's storage, since that one describes the file.
  Response head(const std::string& url, long timeout_seconds) { return get(url, 0, timeout_seconds, {}); }
  /// Asks for the bytes from `offset` on. Status 200, not 206, means that they start from 0 after all.
  Response get(std::string url, uint64_t offset, long timeout_seconds, Receiver receive);

 private:
  Response request(const std::string& url, uint64_t offset, long timeout_seconds, Receiver receive);

  std::string origin_;
  std::string token_;
  Reporter& reporter_;
  std::unique_ptr<void, void (*)(void*)> curl_;
};

/// Polls the reporter all the while, so that the wait can be stopped.
void interruptible_sleep(std::chrono::milliseconds duration, Reporter& reporter);

/// After so many failures in a row, sleeps as long as the server asks, or else longer each time.
/// Returns false at once where it is time to give up.
bool wait_to_retry(int failures, const Response& response, Reporter& reporter);

/// Percent-encodes everything but letters, digits and "-._~".
std::string escape_for_url(const std::string& text);

}  // namespace textlite::hub
