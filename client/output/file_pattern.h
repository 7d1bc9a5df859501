// A path with places for a frame number (#, ####, %04d or $F4) and for {object}.
#pragma once

#include <string>
#include <vector>

namespace spindrift::client {

class FilePattern {
 public:
  // Marks in the folders count as frame numbers only if the file's own name has none.
  explicit FilePattern(const std::string& text);

  bool has_frame() const { return pieces_.size() > 1; }
  bool has_object() const { return has_object_; }

  // The object's name is made safe to be one part of a path.
  std::string Path(int32_t frame, const std::string& object) const;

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
