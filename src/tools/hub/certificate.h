#pragma once

#include <string>

namespace textlite::hub {

#ifdef _WIN32
/// Whether the system's certificates vouch for the server that this libcurl handle has just reached by TLS.
/// libcurl leaves that check to Schannel, and Wine's Schannel accepts any certificate.
bool is_trusted_connection(void* curl, const std::string& host);
#else
inline bool is_trusted_connection(void* /*curl*/, const std::string& /*host*/) { return true; }
#endif

}  // namespace textlite::hub
