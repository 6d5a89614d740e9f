// `float4` and its kin. The template's name and parameters are ROCm's, since they appear in kernels' symbols.
#pragma once
#pragma clang system_header

#include <type_traits>

template <class T, unsigned rank>
struct HIP_vector_base;
template <class T>
struct HIP_vector_base<T, 1> {
  T x;
};
template <class T>
struct alignas(2 * sizeof(T)) HIP_vector_base<T, 2> {
  T x, y;
};
template <class T>
struct HIP_vector_base<T, 3> {
  T x, y, z;
};
template <class T>
struct alignas(4 * sizeof(T)) HIP_vector_base<T, 4> {
  T x, y, z, w;
};

template <class T, unsigned rank>
struct HIP_vector_type : HIP_vector_base<T, rank> {
  using value_type = T;
  using Self = HIP_vector_type;
  template <class U>
  using IfScalar = typename std::enable_if<std::is_convertible<U, T>::value, int>::type;

  HIP_vector_type() = default;
  template <class... Us, typename std::enable_if<(rank > 1) && sizeof...(Us) == rank, int>::type = 0>
  __HEDDLE_INLINE constexpr HIP_vector_type(Us... parts) : HIP_vector_base<T, rank>{static_cast<T>(parts)...} {}
  template <class U, IfScalar<U> = 0>
  __HEDDLE_INLINE constexpr explicit HIP_vector_type(U all) : HIP_vector_base<T, rank>{} {
    _Pragma("unroll") for (unsigned i = 0; i < rank; ++i) part(*this, i) = static_cast<T>(all);
  }
  template <class U, unsigned other_rank>
  __HEDDLE_INLINE constexpr explicit HIP_vector_type(const HIP_vector_type<U, other_rank>& other)
      : HIP_vector_base<T, rank>{} {
    _Pragma("unroll") for (unsigned i = 0; i < rank && i < other_rank; ++i) part(*this, i) = other.part(other, i);
  }

  __HEDDLE_INLINE T& operator[](__SIZE_TYPE__ i) { return (&this->x)[i]; }
  __HEDDLE_INLINE const T& operator[](__SIZE_TYPE__ i) const { return (&this->x)[i]; }

  /// As `[]`, for constant expressions.
  template <class Vector>
  static __HEDDLE_INLINE constexpr auto& part(Vector& vector, unsigned i) {
    if constexpr (rank > 3) {
      if (i == 3) return vector.w;
    }
    if constexpr (rank > 2) {
      if (i == 2) return vector.z;
    }
    if constexpr (rank > 1) {
      if (i == 1) return vector.y;
    }
    return vector.x;
  }

  // clang-format off
#define __HEDDLE_OPERATOR(op)                                                                                      \
  __HEDDLE_INLINE constexpr Self& operator op##=(const Self& other) {                                              \
    _Pragma("unroll") for (unsigned i = 0; i < rank; ++i) part(*this, i) op##= part(other, i);                     \
    return *this;                                                                                                  \
  }                                                                                                                \
  template <class U, IfScalar<U> = 0>                                                                              \
  __HEDDLE_INLINE constexpr Self& operator op##=(U all) { return *this op##= Self(all); }
  __HEDDLE_OPERATOR(+) __HEDDLE_OPERATOR(-) __HEDDLE_OPERATOR(*) __HEDDLE_OPERATOR(/) __HEDDLE_OPERATOR(%)
  __HEDDLE_OPERATOR(&) __HEDDLE_OPERATOR(|) __HEDDLE_OPERATOR(^) __HEDDLE_OPERATOR(<<) __HEDDLE_OPERATOR(>>)
#undef __HEDDLE_OPERATOR

  __HEDDLE_INLINE constexpr Self operator-() const {
    Self result = *this;
    _Pragma("unroll") for (unsigned i = 0; i < rank; ++i) part(result, i) = -part(result, i);
    return result;
  }
  __HEDDLE_INLINE constexpr Self operator~() const { return Self(*this) ^= T(~T()); }
  __HEDDLE_INLINE constexpr Self& operator++() { return *this += 1; }
  __HEDDLE_INLINE constexpr Self& operator--() { return *this -= 1; }
  __HEDDLE_INLINE constexpr Self operator++(int) { const Self old = *this; ++*this; return old; }
  __HEDDLE_INLINE constexpr Self operator--(int) { const Self old = *this; --*this; return old; }
};

// These are templates so that a program's own operators, which CUDA code usually has, are preferred to them.
#define __HEDDLE_VECTOR HIP_vector_type<T, n>
#define __HEDDLE_OPERATOR(op)                                                                                      \
  template <class T, unsigned n>                                                                                   \
  __HEDDLE_INLINE constexpr __HEDDLE_VECTOR operator op(const __HEDDLE_VECTOR& a, const __HEDDLE_VECTOR& b) {      \
    __HEDDLE_VECTOR result = a;                                                                                    \
    return result.operator op##=(b);                                                                               \
  }                                                                                                                \
  template <class T, unsigned n, class U, typename __HEDDLE_VECTOR::template IfScalar<U> = 0>                      \
  __HEDDLE_INLINE constexpr __HEDDLE_VECTOR operator op(const __HEDDLE_VECTOR& a, U b) {                           \
    return operator op<T, n>(a, __HEDDLE_VECTOR(b));                                                               \
  }                                                                                                                \
  template <class T, unsigned n, class U, typename __HEDDLE_VECTOR::template IfScalar<U> = 0>                      \
  __HEDDLE_INLINE constexpr __HEDDLE_VECTOR operator op(U a, const __HEDDLE_VECTOR& b) {                           \
    return operator op<T, n>(__HEDDLE_VECTOR(a), b);                                                               \
  }
__HEDDLE_OPERATOR(+) __HEDDLE_OPERATOR(-) __HEDDLE_OPERATOR(*) __HEDDLE_OPERATOR(/) __HEDDLE_OPERATOR(%)
__HEDDLE_OPERATOR(&) __HEDDLE_OPERATOR(|) __HEDDLE_OPERATOR(^) __HEDDLE_OPERATOR(<<) __HEDDLE_OPERATOR(>>)
#undef __HEDDLE_OPERATOR

template <class T, unsigned n>
__HEDDLE_INLINE constexpr bool operator==(const __HEDDLE_VECTOR& a, const __HEDDLE_VECTOR& b) {
  bool are_equal = true;
  _Pragma("unroll") for (unsigned i = 0; i < n; ++i) are_equal &= a.part(a, i) == b.part(b, i);
  return are_equal;
}
template <class T, unsigned n>
__HEDDLE_INLINE constexpr bool operator!=(const __HEDDLE_VECTOR& a, const __HEDDLE_VECTOR& b) { return !(a == b); }

#define __HEDDLE_VECTORS(name, T)                                                                    \
  using name##1 = HIP_vector_type<T, 1>;                                                             \
  using name##2 = HIP_vector_type<T, 2>;                                                             \
  using name##3 = HIP_vector_type<T, 3>;                                                             \
  using name##4 = HIP_vector_type<T, 4>;                                                             \
  __HEDDLE_INLINE constexpr name##1 make_##name##1(T x) { return name##1(x); }                       \
  __HEDDLE_INLINE constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                      \
  __HEDDLE_INLINE constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }              \
  __HEDDLE_INLINE constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
// clang-format on

__HEDDLE_VECTORS(char, char)
__HEDDLE_VECTORS(uchar, unsigned char)
__HEDDLE_VECTORS(short, short)
__HEDDLE_VECTORS(ushort, unsigned short)
__HEDDLE_VECTORS(int, int)
__HEDDLE_VECTORS(uint, unsigned)
__HEDDLE_VECTORS(long, long)
__HEDDLE_VECTORS(ulong, unsigned long)
__HEDDLE_VECTORS(longlong, long long)
__HEDDLE_VECTORS(ulonglong, unsigned long long)
__HEDDLE_VECTORS(float, float)
__HEDDLE_VECTORS(double, double)
