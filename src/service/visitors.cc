#include "service/visitors.h"

#include <algorithm>

#include <arrow/util/base64.h>

#include "base/digest.h"
#include "base/text.h"
#include "base/uuid.h"

namespace lakesweep::service {
namespace {

constexpr std::chrono::hours kSignInLasts(12);
constexpr int kMostSignInsPerToken = 50;

// Another site's page can reach a loopback port by pointing its own name there.
bool IsAddressedToLoopback(const httplib::Request& request) {
  const std::string host = request.get_header_value("Host");
  return IsLoopback(host) || IsLoopback(host.substr(0, host.rfind(':')));
}

std::string Credentials(const httplib::Request& request, std::string_view scheme) {
  const std::string header = request.get_header_value("Authorization");
  return Lower(header).starts_with(scheme) ? header.substr(scheme.size()) : "";
}

// A browser keeps cookies by host, and two servers may share one.
std::string CookieName(const httplib::Request& request) {
  return Format("lakesweep_{}=", request.local_port);
}

std::string CookieOf(const httplib::Request& request) {
  const std::string header = request.get_header_value("Cookie");
  const std::string name = CookieName(request);
  for (const std::string_view pair : Split(header, ';')) {
    if (Trim(pair).starts_with(name)) return std::string(Trim(pair).substr(name.size()));
  }
  return "";
}

// Without a Path, it goes with all under a proxy's prefix.
void SetCookie(const httplib::Request& request, std::string_view value,
               httplib::Response& response) {
  const bool is_secure = request.get_header_value("Origin").starts_with("https://");
  response.set_header("Set-Cookie",
                      Format("{}{}; HttpOnly; SameSite=Lax{}{}", CookieName(request), value,
                             is_secure ? "; Secure" : "", value.empty() ? "; Max-Age=0" : ""));
}

Error CrossSite() {
  return Refused(
      "PERMISSION_DENIED",
      "That request did not come from a current page of this server. Nothing was changed. "
      "Reload the page, and try again.");
}

void RequireSameOrigin(const httplib::Request& request) {
  // Browsers send it to loopback and over TLS, and a proxy's Host does not matter to it.
  if (request.has_header("Sec-Fetch-Site")) {
    if (request.get_header_value("Sec-Fetch-Site") != "same-origin") throw CrossSite();
    return;
  }
  const std::string origin = request.get_header_value("Origin");
  const auto is_at = [&](const char* header) {
    return request.has_header(header) && origin.ends_with("://" + request.get_header_value(header));
  };
  if (!origin.empty() && !is_at("Host") && !is_at("X-Forwarded-Host")) throw CrossSite();
}

}  // namespace

bool IsLoopback(std::string_view host) { return IsAmong(host, "localhost 127.0.0.1 ::1 [::1]"); }

std::string BearerToken(const httplib::Request& request) { return Credentials(request, "bearer "); }

Error Unauthenticated() {
  return Refused("UNAUTHENTICATED", "Send a principal's token. CREATE PRINCIPAL makes one.");
}

Visitors::Visitors(const Clock& clock, bool listens_on_loopback)
    : clock_(clock),
      listens_on_loopback_(listens_on_loopback),
      secret_(Uuid::Random().ToString()) {}

Visitor Visitors::Identify(const httplib::Request& request, Home& home) {
  Principals principals(home);
  if (listens_on_loopback_ && IsAddressedToLoopback(request) && principals.List().empty())
    return {};
  const std::string basic = arrow::util::base64_decode(Credentials(request, "basic ")).ValueOr("");
  std::string token = BearerToken(request);
  bool has_cookie = false;
  if (token.empty()) {
    const std::scoped_lock lock(mutex_);
    const auto found = signed_in_.find(Sha256(CookieOf(request)));
    has_cookie = found != signed_in_.end() && found->second.until > clock_.Now();
    token = has_cookie ? found->second.token : basic.substr(basic.find(':') + 1);
  }
  const auto rights = principals.Authenticate(token);
  if (!rights) throw Unauthenticated();
  return {rights, {rights->principal, Sha256(token + secret_), has_cookie}};
}

void Visitors::RequireOwnForm(const httplib::Request& request, const Visitor& visitor) {
  if (!visitor.rights)
    throw Refused("PERMISSION_DENIED", "Without a principal the console is read-only.");
  RequireSameOrigin(request);
  // A browser adds no bearer token by itself. By hash, so that the time taken tells nothing.
  if (BearerToken(request).empty() &&
      Sha256(request.get_param_value("key")) != Sha256(visitor.viewer.form_key))
    throw CrossSite();
}

bool Visitors::SignIn(const httplib::Request& request, Home& home, httplib::Response& response) {
  RequireSameOrigin(request);
  const std::string token(Trim(request.get_param_value("token")));
  if (!Principals(home).Authenticate(token)) return false;
  const std::string cookie = Uuid::Random().ToString();
  const Instant now = clock_.Now();
  const std::scoped_lock lock(mutex_);
  const auto is_own = [&](const auto& one) { return one.second.token == token; };
  const bool has_too_many = std::ranges::count_if(signed_in_, is_own) >= kMostSignInsPerToken;
  std::erase_if(signed_in_, [&](const auto& one) {
    return one.second.until <= now || (has_too_many && is_own(one));
  });
  signed_in_[Sha256(cookie)] = {token, now + kSignInLasts};
  SetCookie(request, cookie, response);
  return true;
}

void Visitors::SignOut(const httplib::Request& request, httplib::Response& response) {
  const std::scoped_lock lock(mutex_);
  signed_in_.erase(Sha256(CookieOf(request)));
  SetCookie(request, "", response);
}

}  // namespace lakesweep::service
