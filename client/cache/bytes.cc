#include "client/cache/bytes.h"

namespace spindrift::client {

void ByteWriter::Text(std::string_view text) {
  while (!text.empty()) {
    const size_t bytes = std::min(text.size(), kBufferBytes);
    std::memcpy(Reserve(bytes), text.data(), bytes);
    used_ += bytes;
    text.remove_prefix(bytes);
  }
}

void ByteWriter::Rows(const PointCloud& cloud, std::endian order) {
  constexpr size_t kWord = sizeof(uint32_t);
  std::vector<std::pair<const char*, size_t>> words;
  for (const Column& column : cloud.columns) {
    const char* first = std::visit(
        [](const auto& all) { return reinterpret_cast<const char*>(all.data()); }, column.values);
    for (int i = 0; i < column.components && cloud.count > 0; ++i)
      words.emplace_back(first + i * kWord, column.components * kWord);
  }
  for (size_t row = 0; row < cloud.count; ++row) {
    for (const auto& [first, stride] : words) {
      uint32_t word = 0;
      std::memcpy(&word, first + row * stride, kWord);
      Little(order == std::endian::big ? Swapped(word) : word);
    }
  }
}

void ByteWriter::Flush() {
  if (status_.ok() && used_ > 0) status_ = sink_({buffer_.data(), used_});
  flushed_ += static_cast<int64_t>(std::exchange(used_, 0));
}

}  // namespace spindrift::client
