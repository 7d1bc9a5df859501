// Reads NumPy's .npy, and the text format of Batty's SDFGen.
#include <Imath/half.h>

#include <cstring>
#include <regex>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "client/mesh/polygon_mesh.h"
#include "client/samples/sample_file.h"
#include "client/text/decoding.h"
#include "status_macros.h"

namespace spindrift::client {
namespace {

template <class T>
float ReadAs(const char* bytes) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes, sizeof value);
  return static_cast<float>(value);
}

// Converts an index in Fortran order, where the first axis runs fastest, to one in C order.
int Transposed(const v1::FloatArray& array, int n) {
  int index = 0;
  for (const int32_t length : array.size()) {
    index = index * length + n % length;
    n /= length;
  }
  return index;
}

}  // namespace

absl::StatusOr<SampleFile> ReadNpy(const std::string& bytes) {
  static const std::map<std::string, float (*)(const char*)> readers = {
      {"f2", ReadAs<Imath::half>}, {"f4", ReadAs<float>},    {"f8", ReadAs<double>},
      {"i1", ReadAs<int8_t>},      {"i2", ReadAs<int16_t>},  {"i4", ReadAs<int32_t>},
      {"i8", ReadAs<int64_t>},     {"u1", ReadAs<uint8_t>},  {"u2", ReadAs<uint16_t>},
      {"u4", ReadAs<uint32_t>},    {"u8", ReadAs<uint64_t>}, {"b1", ReadAs<uint8_t>}};
  if (!bytes.starts_with("\x93NUMPY") || bytes.size() < 12)
    return MeshError(0, "this is not a NumPy file");
  const size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], length_bytes);
  const std::string header = bytes.substr(8 + length_bytes, std::min(length, 1024U));
  std::smatch type;
  std::smatch shape;
  if (!std::regex_search(header, type, std::regex(R"('descr':\s*'([<>|=])(\w\d)')")) ||
      !readers.contains(type[2]) ||
      !std::regex_search(header, shape, std::regex(R"('shape':\s*\(([\d,L ]*)\))"))) {
    return MeshError(0, "the file is cut short, or is not an array of plain numbers");
  }
  std::vector<double> size;
  for (const auto word : absl::StrSplit(shape.str(1), absl::ByAnyChar(",L "), absl::SkipEmpty())) {
    size.push_back(ParseNumber({word.data(), word.size()}).value_or(0));
  }
  const size_t each = type.str(2)[1] - '0';
  const size_t start = 8 + length_bytes + length;
  auto needed = static_cast<double>(each);
  for (const double count : size) needed *= count;
  if (static_cast<double>(start) + needed > static_cast<double>(bytes.size()))
    return MeshError(0, "the file is cut short");
  ASSIGN_OR_RETURN(SampleFile file, BlankSamples(size));
  const bool is_fortran = std::regex_search(header, std::regex(R"('fortran_order':\s*True)"));
  const bool is_big_endian = type[1] == ">";
  const auto read = readers.at(type[2]);
  for (int n = 0; n < file.array.values_size(); ++n) {
    char value[8];
    std::memcpy(value, &bytes[start + n * each], each);
    if (is_big_endian) std::reverse(value, value + each);
    file.array.set_values(is_fortran ? Transposed(file.array, n) : n, read(value));
  }
  return file;
}

absl::StatusOr<SampleFile> ReadSdf(std::string bytes) {
  ASSIGN_OR_RETURN(const std::string text, DecodeText(std::move(bytes)));
  WordReader words(text);
  const auto next = [&]() -> absl::StatusOr<double> {
    const std::string_view word = words.Next();
    if (const std::optional<double> number = ParseNumber(word)) return *number;
    return MeshError(words.line(),
                     word.empty() ? "the file is cut short" : Quoted(word) + " is not a number");
  };
  // The header holds the three counts, the origin and the cell size.
  std::vector<double> head(7);
  for (double& value : head) {
    ASSIGN_OR_RETURN(value, next());
  }
  if (head[0] * head[1] * head[2] > static_cast<double>(text.size()))
    return MeshError(0, "the file is cut short");
  ASSIGN_OR_RETURN(SampleFile file, BlankSamples({head[0], head[1], head[2]}));
  file.origin = {head[3], head[4], head[5]};
  file.cell = head[6];
  for (int n = 0; n < file.array.values_size(); ++n) {
    ASSIGN_OR_RETURN(const double value, next());
    file.array.set_values(Transposed(file.array, n), static_cast<float>(value));
  }
  return file;
}

}  // namespace spindrift::client
