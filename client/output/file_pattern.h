// A path with placeholders for a frame number (#, ####, %04d or $F4) and for {object}.
#pragma once

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

namespace spindrift::client {

class FilePattern {
 public:
  // Placeholders in folder names count as frame numbers only if the file's own name has none.
  explicit FilePattern(const std::string& text);

  bool has_frame() const { return pieces_.size() > 1; }
  bool has_object() const { return has_object_; }

  // The object's name is sanitised so that it is a single path component.
  std::string Path(int32_t frame, const std::string& object) const;
  // Works as Path does, but `number` supplies the text for each frame number, given its min width.
  std::string Fill(absl::FunctionRef<std::string(int digits)> number,
                   const std::string& object) const;

  // Fails if the file's name has braces that are not a known placeholder.
  absl::Status CheckFields() const;
  // Returns the error for a pattern that needs a frame number and has none.
  static absl::Status NeedsFrame(const std::string& text);

 private:
  // Literal text that follows a frame number of at least `digits` characters. The first piece
  // follows no number.
  struct Piece {
    int digits;
    std::string text;
  };

  void Split(const std::string& text, size_t from);

  std::vector<Piece> pieces_;
  bool has_object_;
};

}  // namespace spindrift::client
