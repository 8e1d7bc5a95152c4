#pragma once

#include <string>

#include "base/error.h"
#include "service/page/html.h"

// What all pages share, and those that are little more than that.
namespace lakesweep::service {

struct Viewer {
  // Empty for someone who looks without a token.
  std::string principal;
  // Proves that a form is one of ours.
  std::string form_key;
  bool can_sign_out = false;
};

// The script that keeps the parts marked `data-live` up to date.
extern const char* const kLiveScript;

// A whole page, with its styles inside. It renews itself every `refresh_seconds`, unless that is 0.
Html Document(std::string_view title, const Viewer& viewer, const Html& body,
              double refresh_seconds = 0);
// A form that posts to `action`.
Html Form(std::string_view action, const Viewer& viewer, const Html& fields);
Html Hidden(std::string_view name, std::string_view value);
// `kind` chooses its colour.
Html Badge(std::string_view kind, std::string_view text);
Html TableLink(std::string_view name);

// After signing in, it leads to the page of `table`, if that is not empty.
Html RenderSignIn(std::string_view table, std::string_view problem);
Html RenderError(const Error& error, const Viewer& viewer);

}  // namespace lakesweep::service
