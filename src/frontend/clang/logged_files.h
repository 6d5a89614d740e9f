#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include "support/file_log.h"

namespace heddle {

/// The disk, with every question that it is asked added to `log`.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> logged_disk(FileLog& log);

}  // namespace heddle
