// Finds the GPU code in what a build leaves behind: cubins, AMD code objects, fatbins, offload bundles, and the
// objects, archives, libraries and programs that embed them.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "binary/packed.h"

namespace heddle::binary {

enum class ImageKind : uint8_t {
  cubin,
  code_object,
  ptx,
  intermediate,  ///< Bitcode that becomes machine code only when it is linked.
};

/// One module's code for one target.
struct Image {
  ImageKind kind = ImageKind::cubin;
  Packed packed;
  std::string target;            ///< Such as `sm_90a`. Empty where only the code itself says.
  std::string_view ptxas_flags;  ///< Those with which PTX is to be assembled.
  uint32_t module = 0;           ///< The images of one fatbin have the same number, and are side by side.
  bool is_relocatable = false;   ///< It is an input of the device linker.
};

/// Whether the bytes start as one of those files does.
bool is_finished_code(std::string_view bytes);

/// The images are views of `file`, and of strings that this adds to `storage`. Throws `Unreadable`.
std::vector<Image> find_images(std::string_view file, std::deque<std::string>& storage);

}  // namespace heddle::binary
