#pragma once

#include "isa/table/form.h"
#include "machine/warp/warp.h"
#include "support/processor.h"

#include <tuple>

// Adapters that make a pure function of one lane into a handler.
//
// The function takes the op's sources in order and returns its destination, or a pair of them. Its types say
// how each row is read: bool for a predicate or the carry flag, any integer type, float or double. A result narrower
// than its register is extended as its own type would be. A parameter of type Flags<T>, which must come last, is the
// value that the form gave to the adapter.
//
//     constexpr std::uint32_t shiftLeft(std::uint32_t a, std::uint32_t n) { return n < 32 ? a << n : 0; }
//     lanewise<shiftLeft>({Flow::Bitwise, source(1)})
namespace ptxi::isa {

using machine::Handler;
using machine::Op;
using machine::Slot;
using machine::Warp;

template <class T>
struct Flags {
  T value;

  constexpr const T& operator*() const { return value; }
  constexpr const T* operator->() const { return &value; }
};

/// As Flags, but made once for all lanes from the form's value, which is a `T::Flags`.
template <class T>
struct Prepared {
  const T* value;

  constexpr const T* operator->() const { return value; }
};

/// How definedness passes through a function, and whether the carry flag is among its operands.
struct Traits {
  Flow flow = Flow::Opaque;
  std::uint8_t steering = 0;
  bool readsCarry = false;
  bool writesCarry = false;
};

/// For Traits::steering; combine them with `|`.
constexpr std::uint8_t source(unsigned index) { return 1U << index; }

namespace detail {

template <class T>
using WordOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
struct Input {
  const WordOf<T>* row;

  Input(const Warp& warp, const Op& op, std::size_t index)
      : row(warp.row<WordOf<T>>(index < op.src.size() ? op.src[index] : op.sources()[index])) {}
  T operator[](unsigned lane) const {
    if constexpr (std::is_floating_point_v<T>)
      return std::bit_cast<T>(row[lane]);
    else
      return static_cast<T>(row[lane]);
  }
};

template <>
struct Input<bool> {
  LaneMask bits;

  Input(const Warp& warp, const Op& op, std::size_t index)
      : bits(warp.predicate(index < op.src.size() ? op.src[index] : op.sources()[index])) {}
  bool operator[](unsigned lane) const { return (bits & machine::kLaneBits[lane]) != 0; }
};

template <class T>
struct Input<Flags<T>> {
  Flags<T> flags;

  Input(const Warp& /*warp*/, const Op& op, std::size_t /*index*/) : flags{machine::unpackFlags<T>(op.flags)} {}
  Flags<T> operator[](unsigned /*lane*/) const { return flags; }
};

template <class T>
struct Input<Prepared<T>> {
  T value;

  Input(const Warp& /*warp*/, const Op& op, std::size_t /*index*/)
      : value(machine::unpackFlags<typename T::Flags>(op.flags)) {}
  Prepared<T> operator[](unsigned /*lane*/) const { return {&value}; }
};

/// Writes straight into the row, or into `spare` if the other lanes' results must be blended away.
template <class T>
struct Output {
  WordOf<T>* row;
  WordOf<T>* target;

  Output(const Warp& warp, const Slot& slot, void* spare)
      : row(warp.row<WordOf<T>>(slot)), target(spare != nullptr ? static_cast<WordOf<T>*>(spare) : row) {}
  void set(unsigned lane, T value) {
    if constexpr (std::is_floating_point_v<T>)
      target[lane] = std::bit_cast<WordOf<T>>(value);
    else
      target[lane] = static_cast<WordOf<T>>(value); // NOLINT(bugprone-signed-char-misuse): s8 is sign-extended.
  }
  void finish(LaneMask lanes) {
    if (target != row) [[unlikely]]
      machine::blend(row, target, lanes);
  }
};

template <>
struct Output<bool> {
  LaneMask* row;
  LaneMask bits = 0;

  Output(const Warp& warp, const Slot& slot, void* /*spare*/) : row(warp.row<LaneMask>(slot)) {}
  void set(unsigned lane, bool value) { bits |= machine::kLaneBits[lane] & -static_cast<LaneMask>(value); }
  void finish(LaneMask lanes) const { *row = (*row & ~lanes) | (bits & lanes); }
};

/// Two destinations, as a pair.
template <class A, class B>
struct Outputs {
  Output<A> first;
  Output<B> second;

  template <class Both>
  void set(unsigned lane, const Both& values) {
    first.set(lane, std::get<0>(values));
    second.set(lane, std::get<1>(values));
  }
  void finish(LaneMask lanes) {
    first.finish(lanes);
    second.finish(lanes);
  }
};

template <class Result>
auto outputsFor(const Warp& warp, const Op& op, machine::SpareRow* spares) {
  if constexpr (std::is_arithmetic_v<Result>) {
    return Output<Result>(warp, op.dst[0], spares);
  } else {
    static_assert(std::tuple_size_v<Result> == 2);
    return Outputs<std::tuple_element_t<0, Result>, std::tuple_element_t<1, Result>>{
        {warp, op.dst[0], spares}, {warp, op.dst[1], spares != nullptr ? spares + 1 : nullptr}};
  }
}

template <auto Function, class Signature = decltype(Function)>
struct Adapter;

template <auto Function, class Result, class... Parameters, bool NoExcept>
struct Adapter<Function, Result (*)(Parameters...) noexcept(NoExcept)> {
  static const Op* allLanes(Warp& warp, const Op& op, LaneMask lanes) {
    return withInputs<true>(warp, op, lanes, std::index_sequence_for<Parameters...>());
  }
  static const Op* activeLanes(Warp& warp, const Op& op, LaneMask lanes) {
    return withInputs<false>(warp, op, lanes, std::index_sequence_for<Parameters...>());
  }

  template <bool Vector, std::size_t... Index>
  static const Op* withInputs(Warp& warp, const Op& op, LaneMask lanes, std::index_sequence<Index...> /*indices*/) {
    return run<Vector>(warp, op, lanes, Input<Parameters>(warp, op, Index)...);
  }

  template <bool Vector>
  static const Op* run(Warp& warp, const Op& op, LaneMask lanes, Input<Parameters>... inputs) {
    auto outputs = outputsFor<Result>(warp, op, Vector && lanes != kAllLanes ? warp.spares.data() : nullptr);
    if constexpr (Vector) {
      PTXI_INDEPENDENT_LANES
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        outputs.set(lane, Function(inputs[lane]...));
    } else {
      for (const unsigned lane : Lanes(lanes))
        outputs.set(lane, Function(inputs[lane]...));
    }
    outputs.finish(lanes);
    return op.next();
  }
};

template <Handler Body>
[[gnu::flatten]] const Op* baselineCopy(Warp& warp, const Op& op, LaneMask lanes) {
  return Body(warp, op, lanes);
}

template <Handler Body>
[[gnu::noinline]] PTXI_AVX2 const Op* avx2Copy(Warp& warp, const Op& op, LaneMask lanes) {
  return Body(warp, op, lanes);
}

template <class T>
Semantics semanticsOf(Handler handler, const Traits& traits, const T& flags) {
  return {.handler = handler,
          .flags = machine::packFlags(flags),
          .flow = traits.flow,
          .steering = traits.steering,
          .readsCarry = traits.readsCarry,
          .writesCarry = traits.writesCarry,
          .pure = true};
}

} // namespace detail

/// The copy of a hot handler that suits the host. `Avx2Body` must give the same bits.
template <Handler Body, Handler Avx2Body = Body>
Handler tuned() {
  return useAvx2() ? detail::avx2Copy<Avx2Body> : detail::baselineCopy<Body>;
}

/// Runs `Function` on all 32 lanes with vector instructions, so it must be free of branches and safe on the garbage in
/// inactive lanes. `Avx2Function` replaces it where the host can, to use a fused multiply-add, say.
template <auto Function, auto Avx2Function = Function, class T = std::uint64_t>
Semantics lanewise(const Traits& traits = {}, const T& flags = {}) {
  Semantics semantics = detail::semanticsOf(
      tuned<detail::Adapter<Function>::allLanes, detail::Adapter<Avx2Function>::allLanes>(), traits, flags);
  semantics.reference = detail::Adapter<Function>::activeLanes;
  return semantics;
}

/// Runs `Function` on one active lane after another: slower, but far cheaper to compile.
template <auto Function, class T = std::uint64_t>
Semantics scalar(const Traits& traits = {}, const T& flags = {}) {
  return detail::semanticsOf(detail::Adapter<Function>::activeLanes, traits, flags);
}

/// Makes the handler of `general` the reference of a vectorised one, which takes the same flags.
template <auto Function, auto Avx2Function = Function>
Semantics vectorisedAs(Semantics general) {
  general.reference = std::exchange(general.handler, lanewise<Function, Avx2Function>().handler);
  return general;
}

/// For logic on predicates: `Function` takes and returns the masks of all lanes at once.
template <auto Function>
Semantics maskwise() {
  const Handler handler = [](Warp& warp, const Op& op, LaneMask lanes) {
    if constexpr (std::is_invocable_v<decltype(Function), LaneMask>)
      warp.setPredicate(op.dst[0], Function(warp.predicate(op.src[0])), lanes);
    else
      warp.setPredicate(op.dst[0], Function(warp.predicate(op.src[0]), warp.predicate(op.src[1])), lanes);
    return op.next();
  };
  return {.handler = handler, .flow = Flow::Bitwise, .pure = true};
}

} // namespace ptxi::isa
