// Runs part of a test under other settings of the executor's host.
#pragma once

#include <gtest/gtest.h>

#include <utility>

#include "execute/host.h"

namespace heddle::test {

template <typename Body>
void on_host(const execute::HostSettings& settings, const Body& body) {
  SCOPED_TRACE(testing::Message() << settings.instructions.name << " on " << settings.threads << " threads");
  const execute::HostSettings usual = std::exchange(execute::host_settings(), settings);
  body();
  execute::host_settings() = usual;
}

template <typename Body>
void on_each_instruction_set(const Body& body) {
  for (const execute::InstructionSet& instructions : execute::instruction_sets()) on_host({1, instructions}, body);
}

}  // namespace heddle::test
