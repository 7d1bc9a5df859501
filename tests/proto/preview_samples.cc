// Prints seeded previews and what the C++ decoder makes of each, a line of JSON apiece, for
// tests/viewer/codec_test.ts.
#include <iostream>

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include "client/hash/sha256.h"
#include "proto/codec/preview_decoder.h"
#include "proto/codec/preview_encoder.h"
#include "tests/proto/random_frame.h"

int main() {
  using namespace spindrift;
  const auto digest = [](const std::vector<double>& values) {
    const std::string_view bytes(reinterpret_cast<const char*>(values.data()), 8 * values.size());
    return '"' + client::Sha256Hex(bytes) + '"';
  };
  const auto quote = [](std::string* out, const v1::PreviewPart& part) {
    *out += '"' + absl::Base64Escape(part.SerializeAsString()) + '"';
  };
  for (uint64_t seed = 0; seed < 150; ++seed) {
    const test::RandomFrame sample(seed);
    const auto parts = wire::EncodePreview(sample.frame, sample.spacing, sample.options);
    const auto preview = parts.ok() ? wire::DecodePreview(*parts) : parts.status();
    if (!preview.ok()) return 1;
    std::cout << R"({"parts": [)" << absl::StrJoin(*parts, ",", quote)
              << R"(], "digests": {"position": )" << digest(preview->positions);
    for (const auto& [name, values] : preview->attributes) {
      std::cout << ", \"" << name << "\": " << digest(values);
    }
    std::cout << "}}\n";
  }
}
