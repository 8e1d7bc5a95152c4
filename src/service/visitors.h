#pragma once

#include <httplib.h>

#include <map>
#include <mutex>

#include "home/principals.h"
#include "service/page/frame.h"

namespace lakesweep::service {

// The token of an `Authorization: Bearer` header, or the empty text.
std::string BearerToken(const httplib::Request& request);
Error Unauthenticated();

struct Visitor {
  const Rights* rights_or_all() const { return rights ? &*rights : nullptr; }

  // Nothing for someone on this machine, who may look at all while the home has no principal.
  std::optional<Rights> rights;
  Viewer viewer;
};

// Tells who sends a request, by a token or by the cookie of a sign-in. Sign-ins last until the
// server stops, 12 hours at most. Thread-safe.
class Visitors {
 public:
  Visitors(const Clock& clock, bool listens_on_loopback);

  // Throws for a stranger.
  Visitor Identify(const httplib::Request& request, Home& home);
  // Throws unless the request is from a form that this server gave to this principal.
  static void RequireOwnForm(const httplib::Request& request, const Visitor& visitor);

  // Returns false if the form's token is nobody's.
  bool SignIn(const httplib::Request& request, Home& home, httplib::Response& response);
  void SignOut(const httplib::Request& request, httplib::Response& response);

 private:
  struct SignedIn {
    // Checked at each request, so that dropping or renewing a principal signs it out.
    std::string token;
    Instant until;
  };

  const Clock& clock_;
  bool listens_on_loopback_;
  std::string secret_;
  std::mutex mutex_;
  // By the hash of the cookie.
  std::map<std::string, SignedIn> signed_in_;
};

bool IsLoopback(std::string_view host);

}  // namespace lakesweep::service
