// One HTTP request and its response, over CivetWeb. For the thread that CivetWeb called.
#pragma once

#include <optional>
#include <string>
#include <string_view>

struct mg_connection;

namespace spindrift::server {

class Exchange {
 public:
  explicit Exchange(mg_connection* connection) : connection_(connection) {}

  std::string_view method() const;
  std::string_view path() const;
  std::optional<std::string_view> Header(const char* name) const;
  // Nothing where it is longer than `max_bytes` or breaks off.
  std::optional<std::string> ReadBody(size_t max_bytes);

  // `headers` are whole lines.
  void Reply(int code, std::string_view type, std::string_view body, std::string_view headers = "");
  // In plain text. It closes the connection, whose request may not have been read to its end.
  void Refuse(int code, const std::string& reason);

  // A 200 whose body follows in pieces. An empty piece ends it.
  void StartStream(std::string_view type);
  bool Send(std::string_view piece);
  bool ClientHasLeft();

  int code() const { return code_; }

 private:
  void SendHead(int code, std::string_view type, std::string_view headers);

  mg_connection* connection_;
  int code_ = 500;
  std::optional<int> socket_;
};

}  // namespace spindrift::server
