"""The checker of the rule that a folder includes only from those before it."""

import tempfile
import unittest
from pathlib import Path

import layers


def violations(path: str, text: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "CMakeLists.txt").write_text("foreach(folder support ir frontend/ptx\n  frontend/llvm driver)\n")
        (root / "src" / path).parent.mkdir(parents=True)
        (root / "src" / path).write_text(text)
        return list(layers.violations(root))


class LayersTest(unittest.TestCase):
    def test_allows_own_earlier_and_system_headers(self) -> None:
        self.assertEqual(violations("ir/a.h", '#include <vector>\n#include "ir/b.h"\n#include "support/c.h"\n'), [])

    def test_names_the_line_that_includes_a_later_folder(self) -> None:
        self.assertEqual(
            violations("ir/a.cpp", '\n#include "driver/b.h"\n'),
            ["src/ir/a.cpp:2: error: ir comes before driver, and may not include driver/b.h"],
        )

    def test_orders_nested_folders(self) -> None:
        self.assertEqual(violations("frontend/llvm/a.h", '#include "frontend/ptx/b.h"'), [])
        self.assertEqual(len(violations("frontend/ptx/a.h", '#include "frontend/llvm/b.h"')), 1)

    def test_sees_through_other_spellings(self) -> None:
        for line in ("# include <driver/b.h>", '#include "../driver/b.h"', '#include "ir/../driver/b.h"'):
            self.assertEqual(len(violations("ir/a.h", line)), 1, line)

    def test_confines_llvm_to_its_readers(self) -> None:
        self.assertEqual(violations("frontend/llvm/a.cpp", "#include <llvm/IR/Module.h>"), [])
        self.assertEqual(len(violations("driver/a.cpp", "#include <llvm/IR/Module.h>")), 1)
        self.assertEqual(len(violations("frontend/ptx/a.cpp", '#include "clang/AST/Decl.h"')), 1)

    def test_refuses_a_folder_that_is_not_listed(self) -> None:
        self.assertEqual(len(violations("extra/a.h", "")), 1)
