// The functions of ROCm's math library that Clang's headers call and OpenCL C lacks.
#pragma once
#pragma clang system_header

namespace __heddle {

template <class Real>
constexpr Real half_root_pi = 0.88622692545275801365;

/// exp(scale * x * x), for a power of two as the scale, without the error of rounding the square.
template <class Real>
__HEDDLE_DEVICE Real exp_of_square(Real scale, Real x) {
  const Real square = x * x;
  return exp(scale * square) * fma(scale, fma(x, x, -square), Real(1));
}

template <class Real>
__device__ inline Real scaled_erfc(Real x) {
  if (x < -27) return __builtin_inff();
  // Beyond this, erfc underflows, and its continued fraction needs few terms.
  if (x < (sizeof(Real) == 4 ? 9 : 26)) return exp_of_square(Real(1), x) * erfc(x);
  Real tail = x;
  for (int term = 8; term > 0; --term) tail = x + Real(term) / 2 / tail;
  return Real(0.5) / half_root_pi<Real> / tail;
}

template <class Real>
constexpr int newton_steps = sizeof(Real) == 4 ? 2 : 3;

/// For |x| up to a half.
template <class Real>
__device__ inline Real inverse_erf_near_zero(Real x) {
  Real y = half_root_pi<Real> * x * (1 + Real(0.3) * x * x);
  for (int step = 0; step < newton_steps<Real>; ++step) y -= (erf(y) - x) * half_root_pi<Real> * exp(y * y);
  return copysign(y, x);
}

/// For q up to a half. Newton's method on the logarithm, from Winitzki's approximation.
template <class Real>
__device__ inline Real inverse_erfc_tail(Real q) {
  if (q == 0) return __builtin_inff();
  const Real target = log(q);
  const Real spread = target + log(2 - q);
  const Real middle = Real(4.3307) + spread / 2;
  Real y = sqrt(sqrt(middle * middle - spread / Real(0.147)) - middle);
  for (int step = 0; step < newton_steps<Real>; ++step) {
    const Real scaled = scaled_erfc(y);
    y += (log(scaled) - fma(y, y, target)) * half_root_pi<Real> * scaled;
  }
  return y;
}

template <class Real>
__device__ inline Real inverse_erf(Real x) {
  return fabs(x) <= Real(0.5) ? inverse_erf_near_zero(x) : copysign(inverse_erfc_tail(1 - fabs(x)), x);
}

template <class Real>
__device__ inline Real inverse_erfc(Real q) {
  if (q >= Real(0.5) && q <= Real(1.5)) return inverse_erf_near_zero(1 - q);
  return copysign(inverse_erfc_tail(q < 1 ? q : 2 - q), 1 - q);
}

template <class Real>
__device__ inline Real normal_cdf(Real x) {
  const Real scaled = x * Real(-0.70710678118654752440);
  if (x < -40) return 0;
  return (x < -1 ? scaled_erfc(scaled) * exp_of_square(Real(-0.5), x) : erfc(scaled)) / 2;
}

}  // namespace __heddle

// clang-format off
#define __HEDDLE_MATH(Real, suffix)                                                                                    \
  extern "C" {                                                                                                         \
  __HEDDLE_DEVICE Real __ocml_erfcx_##suffix(Real x) { return __heddle::scaled_erfc(x); }                              \
  __HEDDLE_DEVICE Real __ocml_erfinv_##suffix(Real x) { return __heddle::inverse_erf(x); }                             \
  __HEDDLE_DEVICE Real __ocml_erfcinv_##suffix(Real q) { return __heddle::inverse_erfc(q); }                           \
  __HEDDLE_DEVICE Real __ocml_ncdf_##suffix(Real x) { return __heddle::normal_cdf(x); }                                \
  __HEDDLE_DEVICE Real __ocml_ncdfinv_##suffix(Real p) {                                                               \
    return 0 - Real(1.41421356237309504880) * __heddle::inverse_erfc(2 * p);                                           \
  }                                                                                                                    \
  __HEDDLE_DEVICE Real __ocml_rcbrt_##suffix(Real x) { return 1 / cbrt(x); }                                           \
  __HEDDLE_DEVICE Real __ocml_rhypot_##suffix(Real x, Real y) { return 1 / hypot(x, y); }                              \
  __HEDDLE_DEVICE Real __ocml_len3_##suffix(Real x, Real y, Real z) { return hypot(hypot(x, y), z); }                  \
  __HEDDLE_DEVICE Real __ocml_rlen3_##suffix(Real x, Real y, Real z) { return 1 / hypot(hypot(x, y), z); }             \
  __HEDDLE_DEVICE Real __ocml_len4_##suffix(Real x, Real y, Real z, Real w) { return hypot(hypot(x, y), hypot(z, w)); }\
  __HEDDLE_DEVICE Real __ocml_rlen4_##suffix(Real x, Real y, Real z, Real w) {                                         \
    return 1 / __ocml_len4_##suffix(x, y, z, w);                                                                       \
  }                                                                                                                    \
  __HEDDLE_DEVICE Real __ocml_scalb_##suffix(Real x, Real power) {                                                     \
    return ldexp(x, int(fmax(fmin(power, Real(4096)), Real(-4096))));                                                  \
  }                                                                                                                    \
  __HEDDLE_DEVICE Real __ocml_sincospi_##suffix(Real x, __attribute__((opencl_private)) Real* cosine) {                \
    *cosine = __ocml_cospi_##suffix(x);                                                                                \
    return __ocml_sinpi_##suffix(x);                                                                                   \
  }                                                                                                                    \
  }
__HEDDLE_MATH(float, f32)
__HEDDLE_MATH(double, f64)
// clang-format on
