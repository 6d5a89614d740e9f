// The stand-ins hold no compiler. Each job goes to a child process, `heddle serve`, so that no error, crash or hang in
// Heddle can reach a build or the program that called NVRTC. The two exchange files in a temporary folder.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::dropin {

using Strings = std::vector<std::string>;

struct Request {
  std::string tool;  ///< `ptxas` or `nvrtc`.
  std::string name;
  std::string source;
  Strings options;
  std::string ptxas;  ///< The real one. Empty to search for it.
  // The rest is for NVRTC.
  std::string major_version;
  std::string minor_version;
  Strings header_names;
  Strings headers;
  Strings name_expressions;
};

struct Reply {
  std::string ptx;
  std::string cubin;
  Strings outcomes;  ///< For each kernel, `NAME: what became of it`.
  Strings lowered_names;
};

struct Answer {
  std::optional<Reply> reply;
  std::string messages;       ///< All that the child printed. If there is no reply, they say why.
  bool blames_usage = false;  ///< The child ended with the status for that.

  /// One line of the messages, for a warning or the log.
  [[nodiscard]] std::string reason() const;
};

/// Runs the program `heddle` on the request, for at most `HEDDLE_TIMEOUT` seconds. Safe in any thread.
Answer ask_worker(const std::string& heddle, Request request);

// For the child.
Request receive_request(const std::string& folder);
void send_reply(const std::string& folder, Reply reply);

}  // namespace heddle::dropin
