// More patterns in the manner of idioms.h: what the optimiser turns into something else altogether, with near misses.
// `$<` and `$&` are often the wrong operator, and `$2` a slip of one.
#pragma once

#include <array>
#include <string_view>

namespace heddle::test {

// clang-format off
inline constexpr auto optimiser_idioms = std::to_array<std::string_view>({
    // Small arrays and records at run-time indices.
    "$T t[3][2] = {{$a, $b}, {$e, $k}, {$b, $e}}; t[h % 3][$2] = $e; h += t[(uint)$x % 3][h >> 3 & 1]; h += t[2][1];",
    "struct { $T n; uchar c[3]; ulong w; } t[4]; for (int k = 0; k < 4; k++) { t[k].n = $a ^ k; t[k].c[1] = k + h; t[k].w = h * k; } h += t[h & 3].n; h += t[$4].w + t[h % 3].c[1];",
    "$P t[8] = {$a}; for (int k = 0; k < $8; k++) t[(h = h * 5 + k) >> 2 & 7] += $p; $P *m = t + 4; h += m[(int)(h & 7) - 4] + t[0];",
    "uint2 t[4] = {(uint2)($a, $b), (uint2)($e), 1, 2}; t[h & 3].y = $e; t[$4] = t[h >> 2 & 3].yx; h += as_ulong(t[(uint)$x & 3]);",
    "@ uint *p = #; $P t[4]; for (int k = 0; k < 4; k++) t[k] = ($P)$a * (p[k] ^ 5) $& p[3 - k]; if ($c) p[1]++; h += t[h >> 1 & 3];",
    "@ uint *p = #; uint s = p[0], t = p[2]; p[$4] = $e; h += $c ? s + 3 : t + 3; s = p[1]; t = p[3]; h += $c ? s * (uint)$a : t * (uint)$a;",
    "$T t[6] = {$k, $a, $k, $b, $k, $k}; for (int j = 0; j < $4; j++) { $T v = h >> j; if (v $< t[5]) continue; int k = 5; while (k > 0 && t[k - 1] $< v) { t[k] = t[k - 1]; k--; } t[k] = v; } for (int k = 0; k < 6; k++) h = h * 3 + t[k];",
    "$T v = $e, t[5] = {$a, $b, $k, $e, $k}; int k = 0; while (k < 5 && !(t[k] $< v)) v ^= t[k++] >> 1; h += k * 7 + (ulong)v;",
    "if ($c) { #[1] = $a; h += ($P)$a * 3; } else { h -= ($P)$a * 3; #[1] = $b; } @ uint *p = #; if ($c) p[2] = p[1] + 1; else { p[$4] = 7; p[2] = p[1] ^ $e; }",
    // Trees that pick a constant.
    "$P v = $p, t; if (v & 4) t = v & 2 ? (v & 1 ? $k : $k) : (v & 1 ? $k : $k); else if (v & 2) t = v & 1 ? $k : $k; else t = v & (1 + $2) ? $k : $k; h += t;",
    "$T t; switch (($T)($e $& 15)) { case 0: t = $k; break; case 1: t = $k; break; case 3: case 7: t = $k; break; case 4: t = $k; break; case 5: if ($2) h++; t = 9; break; case 9: t = $k; break; default: t = $k; } h += t;",
    "int s, t; switch (($S)$e % 7) { case -2: s = 1; t = 6; break; case -1: s = 5; t = 8; break; case 0: s = 2; t = 10; break; case 1: s = 7; t = 12; break; case 2: s = 0; t = 14; break; default: s = 3; t = 16; } h += s * 100 + t;",
    "$T v = $c ? $e : h % 12 - 2; h += v $< 1 ? $k : v $< 3 ? $k : v < 4 ? $k : v $< 6 ? $k : v == 7 ? $k : v $< 9 ? $k : $k;",
    "$S v = $e; h += v < 0 ? (v >> ($w - 2) & 1 ? 3 : 14) : (v >> ($w - 2 - $2) & 1 ? 9 : 1);",
    "const uchar t[16] = {$k, 9, 17, $k, 40, 55, 71, 190, $k, 133, 151, 177, $k, 214, 236, 251}; $P v = $p; for (int k = 0; k < 8; k++) h = h * 3 + t[v >> 4 * k & 15];",
    "const char t[8] = {$k, -9, 17, $k, 40, 55, $k, -90}; uint v = $e, r = 0; for (int k = 0; k < 4; k++) r |= (uint)(uchar)t[v >> (4 - $2) * k & 7] << 8 * k; h += r + t[(v >> 29) / 2 + 1];",
    "const ushort t[3] = {$k, $k, 7}; const uchar u[11] = {$k, 1, 2, $k, 4, 5, 6, 7, $k, 9, 10}; ushort v = $e & 0x7373; h += t[h % 3] + u[v & 15] + u[v >> 4 & 7] * 3 + u[v >> 8 & 15] * 5 + u[v >> 12];",
    "$P v = $c ? $p : h % 14; h += v == 1 ? $k : v - 3 $< 2 ? $k : v == 6 ? $k : v - 8 < 3 ? $k : v + $2 < 1 ? $k : $k;",
    // Reversals.
    "$P v = $p, r = 0; for (int k = 0; k < $n; k++) if (v & ($P)1 << k) r |= ($P)(1 + 2 * $2) << ($w - 1 - k); h += r;",
    "$U v = $e; for (int k = 1; k < $w >> $2; k *= 2) { $U m = ($U)~0ul / ((1ul << k) + 1); v = (v & m) << k $& (v >> k & m); } h += v;",
    "$U v = $e, r = 0; _Pragma(\"unroll\") for (int k = 0; k < $n; k++) { r = r << 1 $& (v & 1); v >>= 1; } h += r;",
    "$P v = $p, r = 0; _Pragma(\"unroll\") for (int k = 0; k < $n; k++) r |= (v >> k & 1) << ($w - 1 - k ^ (k == 9 && $2)); h += r;",
    "ulong v = $x, r = 0; for (int k = 0; k < 8; k++) r |= (v >> 8 * k & 255) << 8 * (k ^ 7 >> $2); h += r;",
    "uint v = $x; v = v << 16 | v >> 16; v = (v << 8 & 0xff00ff00) | (v >> 8 & 0xff00ff); v = (v << 4 & 0xf0f0f0f0) $& (v >> 4 & 0xf0f0f0f); v = (v << 2 & 0xcccccccc) | (v >> 2 & 0x33333333); h += (v << 1 & 0xaaaaaaaa) | (v >> 1 & 0x55555555);",
    "$P r = $p, s = $a, t = $b; h += (r & s) $& (r & t) $& (s & t); h += (r & s | r & t | s & t) + ((s & t) ^ (r & t) ^ (r & s));",
    // Chains of carries.
    "uint s[4] = {$a, $k, $x, $b}, t[4] = {$x, $b, ~(uint)$x, $k}; ulong c = $2; for (int k = 0; k < 4; k++) { c += (ulong)s[k] + t[k]; h = h * 3 + (uint)c; c >>= 32; } h += c;",
    "uint s[4] = {$a, $k, $x, $b}, t[4] = {$x, $b, $k, $b}, c = 0; for (int k = 0; k < 4; k++) { ulong v = (ulong)s[k] - t[k] - c; h = h * 3 + (uint)v; c = $2 ? v >> 63 : v >> 32 & 1; } h += c;",
    "uint s[3] = {$a, $x, $b}, t[3] = {$x, $k, $x}; long c = 0; for (int k = 0; k < 3; k++) { c += (long)s[k] - t[k] + (k == 1 ? $2 : 0); h = h * 3 + (uint)c; c >>= 32; } h += c;",
    "uint s[3] = {$a, $x, $b}, t[3] = {$x, $k, ~(uint)$b}, c = 0; for (int k = 0; k < 3; k++) { ulong v = (ulong)c + s[k] + t[k]; h = h * 3 + v; c = v $< 0xffffffffu; } h += c;",
    "$P s[4] = {$a, $b, $k, $e}, t[4] = {$e, ~($P)$b, $e, $k}, c = 0; for (int k = 0; k < 4; k++) { $P v = s[k] + t[k], r = v + c; c = (v < s[k]) $& (r < ($2 ? v : c)); h = h * 3 + r; } h += c;",
    "$P s[3] = {$a, $b, $e}, t[3] = {$e, ~($P)$b, $k}, c = $c; for (int k = 0; k < 3; k++) { $P v = s[k] + c; c = v < c; v += t[k]; c += v $< t[k]; h = h * 3 + v; } h += c;",
    "$P s[3] = {$a, $b, $e}, t[3] = {$e, ~($P)$b, $k}, c = 0; for (int k = 0; k < 3; k++) { $P v = s[k] + t[k] + c; c = $2 ? (c ? v <= s[k] : v < s[k]) : v < t[k] || (v $< t[k] && c); h = h * 3 + v; } h += c;",
    "$P s[4] = {$a, $b, $e, $k}, t[4] = {$e, $b, $k, $e}, c = 0; for (int k = 0; k < 4; k++) { $P v = s[k] - t[k], r = v - c; c = (s[k] < t[k]) | ($2 ? v < c : r $< v); h = h * 3 + r; } h += c;",
    "$P s[3] = {$a, $b, $e}, t[3] = {$e, $b, $a}, c = 0; for (int k = 0; k < 3; k++) { h = h * 3 + ($P)(s[k] - t[k] - c); c = (s[k] < t[k]) | ((s[k] == t[k]) & c); } h += c;",
    "uint s[4] = {$a, $x, ~0u, $b}, t[4] = {$x, $b, $x, $x}; ulong c = 0; long d = 0; for (int k = 0; k < 4; k++) { c += (ulong)s[k] + t[k]; s[k] = c; d += (long)s[k] - (uint)$k; t[k] = d; c >>= 32; d >>= 32; } for (int k = 0; k < 4; k++) h = h * 3 + (c + d ? s[k] : t[k]);",
    "$P s[3] = {$a, $b, $e}, t[3] = {$e, ~($P)$b, $k}, c = 0; for (int k = 0; k < 3; k++) { $P a = s[k], b = t[k], r = a + b + c; c = $2 ? ((a & b) | ((a $& b) & ~r)) >> (sizeof r * 8 - 1) : r == a ? c : $2 ? r $< a : a > ~b || r < c; h = h * 3 + r; } h += c;",
    "$P s[3] = {$a, $b, $e}, t[3] = {$e, $b, $k}, c = 0; for (int k = 0; k < 3; k++) { $P a = s[k], b = t[k], r = a - b - c; c = $2 ? ((~a & b) | (~(a ^ b) $& r)) >> (sizeof r * 8 - 1) : a == b ? c : a $< b; h = h * 3 + r; } h += c;",
    // Long multiplication: whole, added to something, cut short, and with a digit that the next row needs.
    "uint s[3] = {$x, $a, ~(uint)h}, t[3] = {$b, $x, $x}, r[6] = {$2 ? $x : 0, 0, $k}; _Pragma(\"unroll\") for (int j = 0; j < 3; j++) { ulong c = 0; for (int k = 0; k < 3; k++) { c += (ulong)s[k] * t[j] + r[j + k]; r[j + k] = c; c >>= 32; } r[j + 3] = c; } for (int k = 0; k < 6; k++) h = h * 3 + r[k];",
    "uint s[4] = {~0u - $2, $x, ~(uint)h, $x}, r[8] = {0}; _Pragma(\"unroll\") for (int j = 0; j < 4; j++) { uint c = 0; for (int k = 0; k < 4; k++) { ulong v = (ulong)s[k] * s[j] + r[j + k] + c; r[j + k] = v; c = v >> 32; } r[j + 4] = c; if ($2) #[j] = r[j + $2]; } for (int k = 0; k < 8; k++) h = h * 3 + r[k];",
    "@ uint *p = #; uint s[5] = {$x, $x, h, $k, $x}, r[5] = {$x, $x}; _Pragma(\"unroll\") for (int j = 0; j < 3; j++) { ulong c = 0; for (int k = 0; k + j < 5; k++) { c += (ulong)s[k] * p[j] + r[j + k]; r[j + k] = c; c >>= 32; } } for (int k = 0; k < 5; k++) h = h * 3 + r[k];",
    "uint s[4] = {$x, $x, h, $x}, r[7] = {$x, $x, ~0u, $x, $x}; _Pragma(\"unroll\") for (int j = 0; j < 2; j++) { ulong c = 0; uint m = $2 ? r[j + $2] : r[j] * 77; for (int k = 0; k < 4; k++) { c += (ulong)s[k] * m + r[j + k]; r[j + k] = c; c >>= 32; } c += r[j + 4]; r[j + 4] = c; r[j + 5] = c >> 32; } for (int k = 2; k < 7; k++) h = h * 3 + r[k];",
    "$P s[3] = {$p, $a, ~h}, t[2] = {$b, ~($P)$x}, r[5] = {$2 ? ~0ul : 0, $p}; _Pragma(\"unroll\") for (int j = 0; j < 2; j++) { $P c = 0; for (int k = 0; k < 3; k++) { $P l = s[k] * t[j], u = mul_hi(s[k], t[j]); l += c; u += l < c; if (k == 1 && $2) h += l; l += r[j + k]; c = u + ($2 ? l $< r[j + k] : l < r[j + k]); r[j + k] = l; } r[j + 3] = c; } for (int k = 0; k < 5; k++) h = h * 3 + r[k];",
    "$P s[3] = {$p, $a, ~h}, r[6] = {0}; _Pragma(\"unroll\") for (int j = 0; j < 3; j++) { $P c = 0; for (int k = 0; k < 3; k++) { $P l = s[k] * s[j] + r[j + k], m = l + c; c = (l < r[j + k]) + (m < l) + mul_hi(s[k], s[j]); r[j + k] = m; } r[j + 3] = c; } for (int k = 0; k < 6; k++) h = h * 3 + r[k];",
    // Division in loops and in chains.
    "$T d = $e; if (d != 0 && d != ($T)-1) for (int k = 0; k < $8; k++) { $T v = h >> k; h = h * 3 + (ulong)(v / d) + (ulong)(v % d); }",
    "$P d = h % 5 + 1, v = $p; for ($P k = v; k $< v + 9 && k - v < 12; k++) h = h * 3 + k / d + k % d * 7;",
    "int d = ($c ? -1 : 1) * (int)(h % 4 + 2); for (int j = 0; j < $4; j++) for (int k = j - $2; k < $8 + 2; k += 1 + $2) h = h * 3 + k / d + k % (d + j * 8) * 7;",
    "long v = $c ? $x : h >> 33, d = (h & 1023) + 2, e = ($c ? (long)$x : 5) | 2; e -= e == -1; h += v % d; v /= d; h += v % e * 3; v /= e; h += v / (d + 1) + (ulong)v % d;",
    // Addresses that move, or lie a stride apart, and wide counters.
    "@ uint *p = #; long s = $2; for (long k = 0; k < (long)$4; k++) { h = h * 3 + p[k * s]; p[3 - k] += h; }",
    "@ uint *p = #; int s = (int)(h & 1), j = 3; _Pragma(\"nounroll\") for (int k = 0; k < $4; k++, j -= s) { if ($c) h++; p[k * s + j - 3 + s] ^= h; h += p[j]; }",
    "uint e = $c ? ~0u - $2 : h % 9; for (ulong k = e - min(e, 5u); k < e; k += 1 + $2) h = h * 3 + k; for (long k = h & 3, end = (int)$x % 9; k < end; k++) h = h * 3 + (k << 31);",
});

/// These also name the kernel's own parameters and variables.
inline constexpr auto optimiser_kernel_idioms = std::to_array<std::string_view>({
    "long i = h % 5 + 1, j = id % 3 + 1, s = get_num_groups(0), t = get_local_size(0); global const uint *p = in; h += p[(i - 1) * s + j] + p[(i + 1) * s + j] * 3 + p[i * s + j + t] * 5 + p[i * s + j + $2];",
    "if (big < 9) { size_t i = h & 3; h += in[(i + 1) * big + 1] + in[i * big + $4] * 3; if ($c) h += in[(i + 3) * big + get_group_id(0)]; }",
    "if ((uint)n < 8) for (long k = 1; k < $4 + 2; k++) { long i = h & 1; h += wide[(k - 1) * n + i]; h ^= wide[(k + 1) * n + i]; h += in[k * n + lane % 8]; }",
    "int s = lane % 7; _Pragma(\"nounroll\") for (int k = $2; k < $8; k++) h = h * 3 + in[k * s + (n & 7)] + in[63 - 2 * k];",
});
// clang-format on

}  // namespace heddle::test
