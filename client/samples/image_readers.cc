// Reads PNG, JPEG and EXR images. Values are kept as stored, with no gamma correction.
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputFile.h>
#include <stb_image.h>

#include <absl/strings/ascii.h>

#include "client/mesh/polygon_mesh.h"
#include "client/samples/sample_file.h"
#include "status_macros.h"

namespace spindrift::client {
namespace {

absl::StatusOr<SampleFile> BlankImage(double rows, double columns, Channels channels) {
  return BlankSamples(channels == Channels::kColour ? std::vector{rows, columns, 3.0}
                                                    : std::vector{rows, columns});
}

absl::Status Damaged(const std::string& reason) {
  return MeshError(0, "the image is damaged or cut short: " + reason);
}

// Returns the first channel whose name has one of `endings`, tried in order, or else the first
// channel that is not alpha.
std::string ChooseChannel(const Imf::ChannelList& channels, std::vector<std::string> endings) {
  endings.emplace_back();
  for (const std::string& ending : endings) {
    for (auto channel = channels.begin(); channel != channels.end(); ++channel) {
      const std::string name = "." + absl::AsciiStrToLower(channel.name());
      if (name.ends_with(ending) && !name.ends_with(".a")) return channel.name();
    }
  }
  return channels.begin() == channels.end() ? "" : channels.begin().name();
}

}  // namespace

absl::StatusOr<SampleFile> ReadPngOrJpeg(const std::string& bytes, Channels channels) {
  const bool is_jpeg = bytes.starts_with("\xFF\xD8");
  if (!is_jpeg && !bytes.starts_with("\x89PNG")) return MeshError(0, "this is not a PNG or a JPEG");
  // The decoder would silently fill in a truncated JPEG. A complete one has an end marker after its
  // last scan.
  if (is_jpeg && bytes.find("\xFF\xD9", bytes.rfind("\xFF\xDA")) == std::string::npos)
    return Damaged("it has no end");
  const auto* data = reinterpret_cast<const stbi_uc*>(bytes.data());
  const auto length = static_cast<int>(bytes.size());
  int columns = 0;
  int rows = 0;
  int stored = 0;
  if (stbi_info_from_memory(data, length, &columns, &rows, &stored) == 0)
    return Damaged("it has no header");
  ASSIGN_OR_RETURN(SampleFile file, BlankImage(rows, columns, channels));
  const std::unique_ptr<stbi_us, void (*)(void*)> pixels(
      stbi_load_16_from_memory(data, length, &columns, &rows, &stored, 3), stbi_image_free);
  if (!pixels) return Damaged("its pixels cannot be decoded");
  const size_t stride = channels == Channels::kColour ? 1 : 3;
  for (int i = 0; i < file.array.values_size(); ++i)
    file.array.set_values(i, static_cast<float>(pixels.get()[i * stride]) / 65535);
  return file;
}

absl::StatusOr<SampleFile> ReadExr(const std::filesystem::path& path, Channels channels) {
  using Endings = std::vector<std::string>;
  const std::vector<Endings> wanted =
      channels == Channels::kColour  ? std::vector<Endings>{{".r"}, {".g"}, {".b"}}
      : channels == Channels::kDepth ? std::vector<Endings>{{"depth.z", "depth", ".z", ".r"}}
                                     : std::vector<Endings>{{".r", ".y"}};
  try {
    Imf::InputFile image(path.c_str(), 0);
    const Imath::Box2i window = image.header().dataWindow();
    ASSIGN_OR_RETURN(SampleFile file,
                     BlankImage(window.size().y + 1.0, window.size().x + 1.0, channels));
    for (size_t i = 0; i < wanted.size(); ++i) {
      const size_t stride = wanted.size() * sizeof(float);
      Imf::FrameBuffer buffer;
      buffer.insert(ChooseChannel(image.header().channels(), wanted[i]),
                    Imf::Slice::Make(Imf::FLOAT, file.array.mutable_values()->mutable_data() + i,
                                     window, stride, stride * file.array.size(1)));
      image.setFrameBuffer(buffer);
      image.readPixels(window.min.y, window.max.y);
    }
    return file;
  } catch (const std::exception& error) {
    return Damaged(error.what());
  }
}

}  // namespace spindrift::client
