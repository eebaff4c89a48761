#include "tools/hub/certificate.h"

#include "device/base/os/windows/win32.h"

// After windows.h.
#define SECURITY_WIN32
#include <curl/curl.h>
#include <schannel.h>
#include <security.h>
#include <wincrypt.h>

namespace textlite::hub {

bool is_trusted_connection(void* curl, const std::string& host) {
  curl_tlssessioninfo* session = nullptr;
  curl_easy_getinfo(curl, CURLINFO_TLS_SSL_PTR, &session);
  if (session == nullptr || session->internals == nullptr) return false;
  if (session->backend != CURLSSLBACKEND_SCHANNEL) return true;  // any other checks for itself

  PCCERT_CONTEXT certificate = nullptr;
  auto* context = static_cast<CtxtHandle*>(session->internals);
  if (QueryContextAttributesW(context, SECPKG_ATTR_REMOTE_CERT_CONTEXT, &certificate) != SEC_E_OK)
    return false;
  const std::shared_ptr<const CERT_CONTEXT> owned_certificate(certificate, CertFreeCertificateContext);

  std::string purpose = szOID_PKIX_KP_SERVER_AUTH;
  char* purposes[] = {purpose.data()};
  CERT_CHAIN_PARA wanted{.cbSize = sizeof wanted, .RequestedUsage = {USAGE_MATCH_TYPE_AND, {1, purposes}}};
  PCCERT_CHAIN_CONTEXT chain = nullptr;
  if (!CertGetCertificateChain(nullptr, certificate, nullptr, certificate->hCertStore, &wanted, 0, nullptr,
                               &chain))
    return false;
  const std::shared_ptr<const CERT_CHAIN_CONTEXT> owned_chain(chain, CertFreeCertificateChain);

  std::wstring name = win32::to_utf16(host);
  SSL_EXTRA_CERT_CHAIN_POLICY_PARA server{};
  server.cbSize = sizeof server;
  server.dwAuthType = AUTHTYPE_SERVER;
  server.pwszServerName = name.data();
  CERT_CHAIN_POLICY_PARA policy{.cbSize = sizeof policy, .pvExtraPolicyPara = &server};
  CERT_CHAIN_POLICY_STATUS verdict{.cbSize = sizeof verdict};
  return CertVerifyCertificateChainPolicy(CERT_CHAIN_POLICY_SSL, chain, &policy, &verdict) &&
         verdict.dwError == 0;
}

}  // namespace textlite::hub
