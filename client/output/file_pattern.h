// A path with places for a frame number (#, ####, %04d or $F4) and for {object}.
#pragma once

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

namespace spindrift::client {

class FilePattern {
 public:
  // Marks in the folders count as frame numbers only if the file's own name has none.
  explicit FilePattern(const std::string& text);

  bool has_frame() const { return pieces_.size() > 1; }
  bool has_object() const { return has_object_; }

  // The object's name is made safe to be one part of a path.
  std::string Path(int32_t frame, const std::string& object) const;
  // The same, with other text in place of a frame number of at least so many digits.
  std::string Fill(absl::FunctionRef<std::string(int digits)> number,
                   const std::string& object) const;

  // Refuses braces that stand for nothing.
  absl::Status CheckFields() const;
  // The error for a pattern without a frame number, where it needs one.
  static absl::Status NeedsFrame(const std::string& text);

 private:
  // Text, after a frame number of at least `digits` characters; the first piece has none.
  struct Piece {
    int digits;
    std::string text;
  };

  void Split(const std::string& text, size_t from);

  std::vector<Piece> pieces_;
  bool has_object_;
};

}  // namespace spindrift::client
