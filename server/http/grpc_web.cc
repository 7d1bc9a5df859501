#include "server/http/grpc_web.h"

#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>

#include "proto/rpc/protocol.h"
#include "server/http/json_messages.h"
#include "status_macros.h"

namespace spindrift::server {
namespace {

using Clock = std::chrono::system_clock;

constexpr const char* kType = "application/grpc-web+proto";
constexpr const char* kJsonType = "application/grpc-web+json";
// A frame is a flag byte, a big-endian length of four bytes, and the content.
constexpr size_t kFrameHead = 5;
constexpr char kMessageFlag = 0;
constexpr char kTrailersFlag = '\x80';

std::string FrameHead(char flag, size_t length) {
  return {flag, static_cast<char>(length >> 24), static_cast<char>(length >> 16),
          static_cast<char>(length >> 8), static_cast<char>(length)};
}

void SendEnd(Exchange& exchange, const grpc::Status& status, const std::string& metadata = "") {
  std::string text = absl::StrCat(metadata, "grpc-status: ", status.error_code(), "\r\n");
  text += "grpc-message: ";
  for (const char c : status.error_message()) {
    c >= ' ' && c <= '~' && c != '%' ? void(text += c)
                                     : void(absl::StrAppendFormat(&text, "%%%02X", c));
  }
  text += "\r\n";
  if (exchange.Send(FrameHead(kTrailersFlag, text.size()) + text)) exchange.Send("");
}

// The header is up to eight digits and a unit.
void SetDeadline(const Exchange& exchange, grpc::ClientContext& context) {
  static const std::map<char, double> seconds = {{'H', 3600}, {'M', 60},   {'S', 1},
                                                 {'m', 1e-3}, {'u', 1e-6}, {'n', 1e-9}};
  const std::string text(exchange.Header("grpc-timeout").value_or(""));
  uint32_t count = 0;
  if (text.empty() || !seconds.contains(text.back()) ||
      !absl::SimpleAtoi(text.substr(0, text.size() - 1), &count)) {
    return;
  }
  const std::chrono::duration<double> wait(std::min(count * seconds.at(text.back()), 1e8));
  context.set_deadline(Clock::now() + std::chrono::duration_cast<Clock::duration>(wait));
}

// One call, with one operation in flight.
class Relay {
 public:
  // `json` is null for binary messages.
  Relay(Exchange& exchange, const std::atomic<bool>& stopping, const JsonMessages* json = nullptr)
      : exchange_(exchange), stopping_(stopping), json_(json) {}
  ~Relay() {
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  void Run(const std::shared_ptr<grpc::Channel>& channel, std::string_view request) {
    SetDeadline(exchange_, context_);
    // gRPC stops the program at metadata that is not printable.
    const std::string credential(exchange_.Header("Authorization").value_or(""));
    if (credential.size() < 5000 && std::ranges::all_of(credential, absl::ascii_isprint))
      context_.AddMetadata(wire::kTokenMetadata, credential);
    const auto call =
        grpc::GenericStub(channel).PrepareCall(&context_, std::string(exchange_.path()), &queue_);
    call->StartCall(this);
    if (Await()) {
      const grpc::Slice slice(request.data(), request.size());
      call->WriteLast(grpc::ByteBuffer(&slice, 1), {}, this);
      Await();
      for (grpc::ByteBuffer message; call->Read(&message, this), Await();) {
        if (stopping_ || !Forward(message)) Abandon();
      }
    }
    grpc::Status status;
    call->Finish(&status, this);
    Await();
    if (stopping_) status = {grpc::UNAVAILABLE, "the server is shutting down"};
    std::string metadata;
    for (const auto& [key, value] : context_.GetServerTrailingMetadata()) {
      metadata.append(key.data(), key.size()).append(": ");
      metadata.append(value.data(), value.size()).append("\r\n");
    }
    if (!broken_) SendEnd(exchange_, status, metadata);
  }

 private:
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    while (queue_.AsyncNext(&tag, &ok, Clock::now() + std::chrono::milliseconds(250)) ==
           grpc::CompletionQueue::TIMEOUT) {
      if (stopping_ || exchange_.ClientHasLeft()) Abandon();
    }
    return ok;
  }

  bool Forward(const grpc::ByteBuffer& message) {
    std::vector<grpc::Slice> slices;
    if (broken_ || !message.Dump(&slices).ok()) return false;
    absl::StatusOr<std::string> content = std::string();
    for (const grpc::Slice& slice : slices) content->append(slice.begin(), slice.end());
    if (json_ != nullptr) content = json_->ResponseAsJson(*content);
    if (!content.ok()) return false;
    broken_ = !exchange_.Send(FrameHead(kMessageFlag, content->size()) + *content);
    return !broken_;
  }

  void Abandon() { context_.TryCancel(); }

  Exchange& exchange_;
  const std::atomic<bool>& stopping_;
  const JsonMessages* json_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  bool broken_ = false;
};

absl::Status RelayJson(Exchange& exchange, const std::atomic<bool>& stopping,
                       const std::shared_ptr<grpc::Channel>& channel, std::string_view json) {
  ASSIGN_OR_RETURN(const JsonMessages messages, JsonMessages::For(exchange.path()));
  ASSIGN_OR_RETURN(const std::string request, messages.RequestFrom(json));
  Relay(exchange, stopping, &messages).Run(channel, request);
  return absl::OkStatus();
}

}  // namespace

void GrpcWeb::Serve(Exchange& exchange) {
  if (exchange.method() != "POST") return exchange.Refuse(405, "A call is a POST.");
  const std::string_view type = exchange.Header("Content-Type").value_or("");
  const bool is_json = type == kJsonType;
  if (type != kType && !is_json && type != "application/grpc-web") {
    return exchange.Refuse(415, absl::StrCat("A call's type is ", kType, " or ", kJsonType, "."));
  }
  // The call itself refuses a stranger, who may not take much memory before that.
  const auto credential = exchange.Header("Authorization");
  const bool passes = port_token_.empty() || Bears(credential, port_token_);
  const bool is_known = passes && tokens_.Identify(credential).ok();
  const std::optional<std::string> body =
      exchange.ReadBody(is_known ? wire::kMaxMessageBytes + kFrameHead : 1 << 16);
  if (!body && !is_known) return exchange.Refuse(401, "The server needs a token.");
  if (!body) return exchange.Refuse(413, "The request is too large, or broke off.");
  if (body->size() < kFrameHead ||
      !body->starts_with(FrameHead(kMessageFlag, body->size() - kFrameHead))) {
    return exchange.Refuse(400, "A request is one uncompressed gRPC-Web frame.");
  }
  const std::string_view request = std::string_view(*body).substr(kFrameHead);
  exchange.StartStream(is_json ? kJsonType : kType);
  if (!passes)
    return SendEnd(exchange, {grpc::UNAUTHENTICATED,
                              "the server needs the token in the URL that it was started with"});
  if (++calls_ > max_calls_) {
    SendEnd(exchange, {grpc::RESOURCE_EXHAUSTED, "the server has too many viewers; try again"});
  } else if (!is_json) {
    Relay(exchange, stopping_).Run(channel_, request);
  } else if (const absl::Status flaw = RelayJson(exchange, stopping_, channel_, request);
             !flaw.ok()) {
    SendEnd(exchange, {static_cast<grpc::StatusCode>(flaw.code()), std::string(flaw.message())});
  }
  --calls_;
}

}  // namespace spindrift::server
