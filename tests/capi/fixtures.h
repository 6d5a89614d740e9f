#pragma once

#include <gtest/gtest.h>

#include <heddle/heddle.hpp>

namespace heddle::test {

inline constexpr const char* scale_source = R"(
kernel void scale(global float *out, global const float *in, float factor, int offset) {
  out[get_global_id(0)] = in[get_global_id(0)] * factor + offset;
})";

inline constexpr const char* store_llvm = R"(
define ptx_kernel void @store(ptr addrspace(1) %out, i32 %number) {
  %tripled = mul i32 %number, 3
  store i32 %tripled, ptr addrspace(1) %out
  ret void
})";

inline constexpr const char* store_ptx = R"(.version 7.0
.target sm_70
.address_size 64
.visible .entry store(.param .u64 out, .param .b32 bits) {
  .reg .b64 %rd<2>;
  .reg .b32 %r<2>;
  ld.param.u64 %rd1, [out];
  ld.param.b32 %r1, [bits];
  st.global.b32 [%rd1], %r1;
  ret;
})";

/// The error that `work` throws, which must have that status and mention `part`.
template <typename Work>
Log failure(heddle_status status, std::string_view part, const Work& work) {
  try {
    static_cast<void>(work());
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), status) << error.what();
    EXPECT_NE(error.log().text.find(part), std::string::npos) << error.what();
    EXPECT_FALSE(error.log().diagnostics.empty());
    return error.log();
  }
  ADD_FAILURE() << "no error mentions " << part;
  return {.diagnostics = {{}}};
}

}  // namespace heddle::test
