#pragma once

#include "ir/type.h"

#include <string_view>

namespace ptxi::paste {

/// The compiled code meets the dialogue at comments in its PTX, which are asm statements to the compiler:
///
///     // ptxi in VARIABLE PATH KIND REGISTER     the register gets the value of a variable, or of a part of one
///     // ptxi out VARIABLE PATH KIND REGISTER    the variable ends with the register's value
///     // ptxi none ...                           nothing has written the register
///     // ptxi asm STATEMENT OPERAND...           one of the paste's own statements goes here
///
/// PATH has a digit in base kPathBase for each step into the variable: 1 + a subscript, or kFirstMember + a member of
/// x, y, z and w. KIND is an index into kMarkedTypes.
inline constexpr std::uint64_t kPathBase = 1024;
inline constexpr std::uint64_t kFirstMember = 1020;
inline constexpr ir::Type kMarkedTypes[] = {ir::Type::Pred, ir::Type::U16,  ir::Type::S16,   ir::Type::U32,
                                            ir::Type::S32,  ir::Type::U64,  ir::Type::S64,   ir::Type::F32,
                                            ir::Type::F64,  ir::Type::B16,  ir::Type::B32,   ir::Type::B64,
                                            ir::Type::F16,  ir::Type::BF16, ir::Type::F16x2, ir::Type::BF16x2};

inline constexpr std::string_view kEntryName = "__ptxi_paste";
/// The compiler knows a buffer by its symbol after this prefix, which keeps it apart from the names of C's library.
inline constexpr std::string_view kBufferPrefix = "__ptxi_buffer_";

/// The header that compiled pastes begin with.
inline constexpr std::string_view kHarness = R"cuda(
#include <limits.h>
#include <stdint.h>
typedef unsigned uint;
typedef unsigned short ushort;
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace __ptxi {
enum Use { In, Out, None };
template <class A, class B> struct Same { static constexpr bool value = false; };
template <class A> struct Same<A, A> { static constexpr bool value = true; };
template <class A, class B> constexpr bool same = Same<const volatile A, const volatile B>::value;

#define __PTXI_MARK(Word, letter)                                                                               \
  template <Use U, int Id, long long Path, int Kind> __device__ __forceinline__ void mark(Word& word) {         \
    if constexpr (U == In)                                                                                      \
      asm volatile("// ptxi in %1 %2 %3 %0" : "=" letter(word) : "n"(Id), "n"(Path), "n"(Kind));                \
    else if constexpr (U == Out)                                                                                \
      asm volatile("// ptxi out %1 %2 %3 %0" :: letter(word), "n"(Id), "n"(Path), "n"(Kind));                   \
    else                                                                                                        \
      asm volatile("// ptxi none %0" : "=" letter(word));                                                       \
  }
__PTXI_MARK(uint16_t, "h") __PTXI_MARK(uint32_t, "r") __PTXI_MARK(uint64_t, "l")
__PTXI_MARK(float, "f") __PTXI_MARK(double, "d")

template <Use U, int Id, long long Path, int Kind, class Word, class T> __device__ __forceinline__ void passAs(T& x) {
  Word word;
  if constexpr (U == Out && sizeof(T) == 1) word = (Word)x;
  else if constexpr (U == Out) __builtin_memcpy(&word, (const void*)&x, sizeof word);
  mark<U, Id, Path, Kind>(word);
  if constexpr (U != Out && sizeof(T) == 1) x = (T)word;
  else if constexpr (U != Out) __builtin_memcpy((void*)&x, &word, sizeof word);
}

#define __PTXI_HAS(member)                                                                  \
  template <class T, class = void> struct Has_##member { static constexpr bool value = false; }; \
  template <class T> struct Has_##member<T, decltype(void(((T*)0)->member))> { static constexpr bool value = true; };
__PTXI_HAS(x) __PTXI_HAS(y) __PTXI_HAS(z) __PTXI_HAS(w)
template <class T> struct Shape { static constexpr int extent = 0; static constexpr bool points = false; };
template <class T, size_t N> struct Shape<T[N]> { static constexpr int extent = N; static constexpr bool points = false; };
template <class T> struct Shape<T*> { static constexpr int extent = 0; static constexpr bool points = true; };
template <class T> struct Shape<T* const> : Shape<T*> {};
template <class T> struct Shape<T* __restrict__> : Shape<T*> {};
template <class T> struct Shape<T* const __restrict__> : Shape<T*> {};

template <Use U, int Id, long long Path = 0, int Index = 0, class T> __device__ __forceinline__ void pass(T& v) {
  constexpr long long kInside = Path * 1024;
  if constexpr (Shape<T>::extent != 0) {
    if constexpr (sizeof(T) <= 1024 && Shape<T>::extent <= 128 && Index < Shape<T>::extent) {
      pass<U, Id, kInside + 1 + Index>(v[Index]);
      pass<U, Id, Path, Index + 1>(v);
    }
  } else if constexpr (same<T, bool>) passAs<U, Id, Path, 0, uint32_t>(v);
  else if constexpr (same<T, float>) passAs<U, Id, Path, 7, float>(v);
  else if constexpr (same<T, double>) passAs<U, Id, Path, 8, double>(v);
  else if constexpr (Shape<T>::points) passAs<U, Id, Path, 11, uint64_t>(v);
  else if constexpr (same<T, __half>) passAs<U, Id, Path, 12, uint16_t>(v);
  else if constexpr (same<T, __nv_bfloat16>) passAs<U, Id, Path, 13, uint16_t>(v);
  else if constexpr (same<T, __half2>) passAs<U, Id, Path, 14, uint32_t>(v);
  else if constexpr (same<T, __nv_bfloat162>) passAs<U, Id, Path, 15, uint32_t>(v);
  else if constexpr (__is_class(T) || __is_union(T)) {
    if constexpr (Has_x<T>::value) pass<U, Id, kInside + 1020>(v.x);
    if constexpr (Has_y<T>::value) pass<U, Id, kInside + 1021>(v.y);
    if constexpr (Has_z<T>::value) pass<U, Id, kInside + 1022>(v.z);
    if constexpr (Has_w<T>::value) pass<U, Id, kInside + 1023>(v.w);
  } else {
    constexpr int kSigned = (T)-1 < (T)0;
    if constexpr (sizeof(T) == 2) passAs<U, Id, Path, 1 + kSigned, uint16_t>(v);
    else if constexpr (sizeof(T) <= 4) passAs<U, Id, Path, 3 + kSigned, uint32_t>(v);
    else if constexpr (sizeof(T) == 8) passAs<U, Id, Path, 5 + kSigned, uint64_t>(v);
  }
}

// A variable's value is taken as it goes out of scope, which covers every way of leaving.
template <int Id, class T> struct Watch {
  T& variable;
  __device__ __forceinline__ ~Watch() { pass<Out, Id>(variable); }
};
template <int Id, class T> __device__ __forceinline__ Watch<Id, T> watch(T& variable) { return {variable}; }

template <int Id, class Code> __device__ __forceinline__ void run(Code code) {
  if constexpr (same<decltype(code()), void>) {
    code();
  } else {
    auto result = code();
    pass<Out, Id>(result);
  }
}
} // namespace __ptxi
)cuda";

} // namespace ptxi::paste
