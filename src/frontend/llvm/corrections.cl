// The built-in functions whose forms in libclc 22 are outside OpenCL's accuracy, given that subnormal numbers are kept.
//
// `corrected_NAME` stands in for the overload of NAME with the same parameters. A call from here reaches libclc's own.
// corrections.cpp lists the names.

#define OVERLOAD __attribute__((overloadable))
#define CORRECTED(Type, name) Type OVERLOAD corrected_##name

// A vector is done in two parts. `define` is also given its length, the names of the parts, and their lengths.
#define FOR_VECTORS(define, ...)                                                                   \
  define(__VA_ARGS__, 2, x, y, , ) define(__VA_ARGS__, 3, xy, z, 2, ) define(__VA_ARGS__, 4, lo, hi, 2, 2) \
  define(__VA_ARGS__, 8, lo, hi, 4, 4) define(__VA_ARGS__, 16, lo, hi, 8, 8)

#define UNARY(name, Real, n, low, high, ...) \
  CORRECTED(Real##n, name)(Real##n a) { return (Real##n)(corrected_##name(a.low), corrected_##name(a.high)); }

#define BINARY(name, Real, Second, n, low, high, ...)                                   \
  CORRECTED(Real##n, name)(Real##n a, Second##n b) {                                    \
    return (Real##n)(corrected_##name(a.low, b.low), corrected_##name(a.high, b.high)); \
  }

// Remainders. libclc's flush subnormal floats, and overflow on the largest doubles. These divide the significands as
// integers, taking in each step as many bits as the word has to spare.

#define REMAINDERS(Real, Word, digits, max_exponent)                                              \
  static Real OVERLOAD divide(Real a, Real b, bool to_nearest, int *quotient_bits) {              \
    const Real divisor = fabs(b);                                                                 \
    Real rest = fabs(a);                                                                          \
    *quotient_bits = 0;                                                                           \
    if (!(rest < INFINITY && divisor > 0)) return NAN;                                            \
    uint quotient = 0;                                                                            \
    if (rest >= divisor) {                                                                        \
      const int a_power = max((int)(as_##Word(rest) >> (digits - 1)), 1) - 1;                     \
      const int b_power = max((int)(as_##Word(divisor) >> (digits - 1)), 1) - 1;                  \
      const Word unit = as_##Word(divisor) - ((Word)b_power << (digits - 1));                     \
      Word whole = as_##Word(rest) - ((Word)a_power << (digits - 1));                             \
      int left = a_power - b_power;                                                               \
      do {                                                                                        \
        const int step = min(left, 8 * (int)sizeof(Word) - digits);                               \
        const Word part = (whole << step) / unit;                                                 \
        whole = (whole << step) - part * unit;                                                    \
        quotient = (quotient << step) + (uint)part;                                               \
        left -= step;                                                                             \
      } while (left > 0);                                                                         \
      rest = ldexp((Real)whole, b_power + 3 - max_exponent - digits);                             \
    }                                                                                             \
    if (to_nearest && (rest > divisor - rest || (rest == divisor - rest && quotient % 2 != 0))) { \
      rest -= divisor;                                                                            \
      ++quotient;                                                                                 \
    }                                                                                             \
    *quotient_bits = (int)(quotient % 128) * (signbit(a) == signbit(b) ? 1 : -1);                 \
    return signbit(a) ? -rest : rest;                                                             \
  }                                                                                               \
  CORRECTED(Real, fmod)(Real a, Real b) {                                                         \
    int unused;                                                                                   \
    return divide(a, b, false, &unused);                                                          \
  }                                                                                               \
  CORRECTED(Real, remainder)(Real a, Real b) {                                                    \
    int unused;                                                                                   \
    return divide(a, b, true, &unused);                                                           \
  }                                                                                               \
  CORRECTED(Real, remquo)(Real a, Real b, int *bits) { return divide(a, b, true, bits); }         \
  REMQUO_IN(global, Real, )                                                                       \
  REMQUO_IN(local, Real, )                                                                        \
  FOR_VECTORS(BINARY, fmod, Real, Real)                                                           \
  FOR_VECTORS(BINARY, remainder, Real, Real)                                                      \
  FOR_VECTORS(REMQUO, Real)

#define REMQUO_IN(space, Real, n)                                       \
  CORRECTED(Real##n, remquo)(Real##n a, Real##n b, space int##n *out) { \
    int##n bits;                                                        \
    const Real##n rest = corrected_remquo(a, b, &bits);                 \
    *out = bits;                                                        \
    return rest;                                                        \
  }

#define REMQUO(Real, n, low, high, low_n, high_n)                                                               \
  CORRECTED(Real##n, remquo)(Real##n a, Real##n b, int##n *out) {                                               \
    int##low_n first;                                                                                           \
    int##high_n second;                                                                                         \
    const Real##n rest = (Real##n)(corrected_remquo(a.low, b.low, &first), corrected_remquo(a.high, b.high, &second)); \
    *out = (int##n)(first, second);                                                                             \
    return rest;                                                                                                \
  }                                                                                                             \
  REMQUO_IN(global, Real, n)                                                                                    \
  REMQUO_IN(local, Real, n)

REMAINDERS(float, uint, FLT_MANT_DIG, FLT_MAX_EXP)
REMAINDERS(double, ulong, DBL_MANT_DIG, DBL_MAX_EXP)

// libclc gives 0 where these have a subnormal result. Each sum that moves an argument is exact.

#define E_TO_MINUS_64 1.6038108905486379e-28f

CORRECTED(float, exp)(float a) {
  const bool is_tiny = a < -87;
  return exp(is_tiny ? a + 64 : a) * (is_tiny ? E_TO_MINUS_64 : 1);
}
FOR_VECTORS(UNARY, exp, float)

CORRECTED(float, exp2)(float a) {
  const bool is_tiny = a < -125;
  return exp2(is_tiny ? a + 64 : a) * (is_tiny ? 0x1p-64f : 1);
}
FOR_VECTORS(UNARY, exp2, float)

CORRECTED(float, erfc)(float a) {
  if (!(a > 9 && a < 11)) return erfc(a);
  const float square = a * a;
  const float w = 1 / square;
  const float series = 1 - w * (0.5f - w * (0.75f - w * (1.875f - w * 6.5625f))) - fma(a, a, -square);
  return exp(64 - square) * series * (M_2_SQRTPI_F / 2) / a * E_TO_MINUS_64;
}
FOR_VECTORS(UNARY, erfc, float)

CORRECTED(float, rootn)(float a, int n) { return n == 1 ? a : n == -1 ? 1 / a : rootn(a, n); }
FOR_VECTORS(BINARY, rootn, float, int)

// For a huge exponent, libclc confuses overflow with underflow, and further out gives any number.

/// From this size on, every exponent is even and gives the same power.
static double bounded(double b) { return fabs(b) > 0x1p64 && !isinf(b) ? copysign(0x1p64, b) : b; }

static double settle_extreme(double power, double a, double b) {
  if (power != 0 && !isinf(power)) return power;
  return copysign((fabs(a) < 1) == (b > 0) ? 0.0 : (double)INFINITY, power);
}

CORRECTED(double, pow)(double a, double b) { return settle_extreme(pow(a, bounded(b)), a, b); }
FOR_VECTORS(BINARY, pow, double, double)

CORRECTED(double, powr)(double a, double b) { return settle_extreme(powr(a, bounded(b)), a, b); }
FOR_VECTORS(BINARY, powr, double, double)

// libclc's is `exp(lgamma(a))`, which loses as many bits as the logarithm has before its point. This moves the argument
// up to 10 or more for Stirling's series, and reflects a negative one.

CORRECTED(double, tgamma)(double a) {
  if (!(fabs(a) >= 0x1p-60)) return 1 / a;
  if (a < 0 && a == floor(a)) return NAN;
  const double size = fmin(fabs(a), 200.0);
  double steps = 0;
  double product = 1;
  for (; size + steps < 10; ++steps) product = fma(product, size, product * steps);
  const double z = size + steps;
  const double lost = size - (z - steps);

  const double w = 1 / (z * z);
  const double tail = 1.0 / 1680 - w * (1.0 / 1188 - w * (691.0 / 360360 - w / 156));
  const double series = (1.0 / 12 - w * (1.0 / 360 - w * (1.0 / 1260 - w * tail))) / z;
  const double root_of_two_pi = 2.5066282746310005024;
  // The power is applied in two halves, as the whole would overflow before the result does.
  const double half_power = pow(z, z / 2 - 0.25);
  const double rest = root_of_two_pi * exp(series + lost * log(z)) * exp(-z) / product * half_power;
  return a > 0 ? rest * half_power : M_PI / (size * sinpi(a) * rest) / half_power;
}
FOR_VECTORS(UNARY, tgamma, double)

CORRECTED(float, tgamma)(float a) { return corrected_tgamma((double)a); }
FOR_VECTORS(UNARY, tgamma, float)
