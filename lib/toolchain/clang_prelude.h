#pragma once

#include <string_view>

namespace ptxi::toolchain {

/// Stands in for cuda_runtime.h, so that clang can compile kernels on a machine with no CUDA toolkit.
inline constexpr std::string_view kClangPrelude = R"cuda(#pragma once
#include <stddef.h>

#define __CUDACC__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __align__(bytes) __attribute__((aligned(bytes)))
// With no line of their own, these are reported at the line that calls them.
#define __INTRINSIC __device__ __forceinline__ __attribute__((nodebug))

#define __VECTORS(name, T)                                                                         \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                             \
  struct name##3 { T x, y, z; };                                                                   \
  struct __align__(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; };                  \
  __host__ __INTRINSIC name##2 make_##name##2(T x, T y) { return {x, y}; }                         \
  __host__ __INTRINSIC name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                 \
  __host__ __INTRINSIC name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
__VECTORS(uchar, unsigned char) __VECTORS(int, int) __VECTORS(uint, unsigned) __VECTORS(float, float)
__VECTORS(char, signed char) __VECTORS(short, short) __VECTORS(ushort, unsigned short)
__VECTORS(longlong, long long) __VECTORS(ulonglong, unsigned long long) __VECTORS(double, double)
#include <__clang_cuda_builtin_vars.h>

extern "C" {
__device__ int printf(const char*, ...);
__device__ void* malloc(size_t);
__device__ void free(void*);
__device__ void __assertfail(const char*, const char*, unsigned, const char*, size_t);
static __INTRINSIC void __assert_fail(const char* text, const char* file, unsigned line, const char* function) {
  __assertfail(text, file, line, function, 1);
}
}

__INTRINSIC void __syncwarp(unsigned mask = ~0u) { __nvvm_bar_warp_sync(mask); }
__INTRINSIC int __syncthreads_count(int p) { return __nvvm_bar0_popc(p); }
__INTRINSIC int __syncthreads_and(int p) { return __nvvm_bar0_and(p); }
__INTRINSIC int __syncthreads_or(int p) { return __nvvm_bar0_or(p); }
__INTRINSIC void __threadfence_block() { __nvvm_membar_cta(); }
__INTRINSIC void __threadfence() { __nvvm_membar_gl(); }
__INTRINSIC void __threadfence_system() { __nvvm_membar_sys(); }
__INTRINSIC void __trap() { asm volatile("trap;"); }
__INTRINSIC unsigned __activemask() { unsigned m; asm volatile("activemask.b32 %0;" : "=r"(m)); return m; }
__INTRINSIC unsigned __ballot_sync(unsigned mask, int p) { return __nvvm_vote_ballot_sync(mask, p); }
__INTRINSIC int __all_sync(unsigned mask, int p) { return __nvvm_vote_all_sync(mask, p); }
__INTRINSIC int __any_sync(unsigned mask, int p) { return __nvvm_vote_any_sync(mask, p); }

#define __SHUFFLE(name, mode, clamp)                                                               \
  template <class T> __INTRINSIC T name(unsigned mask, T value, int lane, int width = 32) {        \
    int words[(sizeof(T) + 3) / 4] = {};                                                           \
    __builtin_memcpy(words, &value, sizeof(T));                                                    \
    for (int& word : words)                                                                        \
      word = __nvvm_shfl_sync_##mode##_i32(mask, word, lane, (32 - width) << 8 | clamp);           \
    __builtin_memcpy(&value, words, sizeof(T));                                                    \
    return value;                                                                                  \
  }
__SHUFFLE(__shfl_sync, idx, 31) __SHUFFLE(__shfl_up_sync, up, 0)
__SHUFFLE(__shfl_down_sync, down, 31) __SHUFFLE(__shfl_xor_sync, bfly, 31)

#define __ATOMIC(name, T, operation, As) \
  __INTRINSIC T name(T* at, T value) { return __nvvm_atom_##operation((As*)at, value); }
#define __INTEGER_ATOMICS(T, Signed, sign, size)                                                             \
  __ATOMIC(atomicAdd, T, add_gen_##size, Signed) __ATOMIC(atomicExch, T, xchg_gen_##size, Signed)            \
  __ATOMIC(atomicAnd, T, and_gen_##size, Signed) __ATOMIC(atomicOr, T, or_gen_##size, Signed)                \
  __ATOMIC(atomicXor, T, xor_gen_##size, Signed)                                                             \
  __ATOMIC(atomicMin, T, min_gen_##sign##size, T) __ATOMIC(atomicMax, T, max_gen_##sign##size, T)            \
  __INTRINSIC T atomicSub(T* at, T value) { return atomicAdd(at, 0 - value); }                               \
  __INTRINSIC T atomicCAS(T* at, T old, T value) { return __nvvm_atom_cas_gen_##size((Signed*)at, old, value); }
__INTEGER_ATOMICS(int, int, , i) __INTEGER_ATOMICS(unsigned, int, u, i)
__INTEGER_ATOMICS(unsigned long long, long long, u, ll)
__ATOMIC(atomicAdd, float, add_gen_f, float)
__ATOMIC(atomicInc, unsigned, inc_gen_ui, unsigned) __ATOMIC(atomicDec, unsigned, dec_gen_ui, unsigned)
#if __CUDA_ARCH__ >= 600
__ATOMIC(atomicAdd, double, add_gen_d, double)
#endif

template <class T> __INTRINSIC T __ldg(const T* at) { return *at; }
__INTRINSIC int __popc(unsigned x) { return __builtin_popcount(x); }
__INTRINSIC int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__INTRINSIC int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
__INTRINSIC int __ffs(int x) { return __builtin_ffs(x); }
__INTRINSIC unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__INTRINSIC int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
__INTRINSIC unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
__INTRINSIC float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
__INTRINSIC float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
__INTRINSIC long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
__INTRINSIC double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
__INTRINSIC int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
__INTRINSIC int __ffsll(long long x) { return __builtin_ffsll(x); }
__INTRINSIC unsigned __umulhi(unsigned a, unsigned b) { return __nvvm_mulhi_ui(a, b); }
__INTRINSIC int __mulhi(int a, int b) { return __nvvm_mulhi_i(a, b); }
__INTRINSIC unsigned __byte_perm(unsigned a, unsigned b, unsigned s) { return __nvvm_prmt(a, b, s & 0x7777); }
__INTRINSIC size_t __cvta_generic_to_shared(const void* p) { return (size_t)(__attribute__((address_space(3))) const void*)p; }
__INTRINSIC size_t __cvta_generic_to_global(const void* p) { return (size_t)(__attribute__((address_space(1))) const void*)p; }

// Only the functions that are exact. The others are in the toolkit's libdevice.
#define __EXACT_MATH(T, f)                                                       \
  __INTRINSIC T sqrt##f(T x) { return __builtin_sqrt##f(x); }                    \
  __INTRINSIC T fabs##f(T x) { return __builtin_fabs##f(x); }                    \
  __INTRINSIC T floor##f(T x) { return __builtin_floor##f(x); }                  \
  __INTRINSIC T ceil##f(T x) { return __builtin_ceil##f(x); }                    \
  __INTRINSIC T fma##f(T x, T y, T z) { return __builtin_fma##f(x, y, z); }      \
  __INTRINSIC T fmin##f(T x, T y) { return __builtin_fmin##f(x, y); }            \
  __INTRINSIC T fmax##f(T x, T y) { return __builtin_fmax##f(x, y); }            \
  __INTRINSIC T min(T x, T y) { return fmin##f(x, y); }                          \
  __INTRINSIC T max(T x, T y) { return fmax##f(x, y); }
__EXACT_MATH(float, f) __EXACT_MATH(double, )
template <class A, class B> __INTRINSIC auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B> __INTRINSIC auto max(A a, B b) { return a < b ? b : a; }
)cuda";

} // namespace ptxi::toolchain
