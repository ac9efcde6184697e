// Level 1. Each function is written in its Ex form, and those named after a type call that.

#include "cuda/blas/functions.h"
#include "cuda/blas/routine.h"

namespace ptxi::cuda::blas {
namespace {

double sumOfParts(Number value) { return std::abs(value.real()) + std::abs(value.imag()); }

/// A function of one vector treats an increment that is not positive as no elements.
Matrix loneVector(Address x, DataType type, std::int64_t n, std::int64_t increment) {
  return Matrix::vector(x, type, increment > 0 ? n : 0, increment);
}

Result reduce(Settings* handle, std::string_view name, const Matrix& x, Address result, DataType type,
              double (*reduction)(const Dense&)) {
  return routine(handle, name, [&](Routine& call) {
    call.enqueue([reduction, x = call.input(x), to = call.result(result, type)](Operands& operands) {
      operands.write(to, reduction(operands.read(x)));
    });
  });
}

double absoluteSum(const Dense& x) {
  double sum = 0;
  for (std::int64_t i = 0; i < x.size(); ++i)
    sum += sumOfParts(x[i]);
  return sum;
}

double euclideanNorm(const Dense& x) {
  long double sum = 0; // The squares of doubles do not overflow it.
  for (std::int64_t i = 0; i < x.size(); ++i)
    sum += std::norm(std::complex<long double>(x[i]));
  return static_cast<double>(std::sqrt(sum));
}

/// The first such element, counted from 1.
template <class Compare>
double extremeIndex(const Dense& x) {
  std::int64_t best = 0;
  for (std::int64_t i = 1; i < x.size(); ++i)
    best = Compare()(sumOfParts(x[i]), sumOfParts(x[best])) ? i : best;
  return x.size() == 0 ? 0 : static_cast<double>(best + 1);
}

/// Replaces each pair (x, y) with (xx x + xy y, yx x + yy y).
struct Rotation {
  Number xx, xy, yx, yy;

  void apply(Operands& operands, const Matrix& first, const Matrix& second) const {
    Dense x = operands.read(first);
    Dense y = operands.read(second);
    for (std::int64_t i = 0; i < x.size(); ++i) {
      const Number oldX = x[i];
      x.set(i, times(xx, oldX) + times(xy, y[i]));
      y.set(i, times(yx, oldX) + times(yy, y[i]));
    }
    operands.write(first, x);
    operands.write(second, y);
  }
};

/// The Givens rotation that zeroes b. It leaves r in a, and for real numbers also z in b, as the reference BLAS does.
void makeGivens(Operands& operands, const Matrix& atA, const Matrix& atB, const Matrix& cosine, const Matrix& sine) {
  const Number a = operands.read(atA)[0];
  const Number b = operands.read(atB)[0];
  const bool takesSignOfA = isComplex(atA.type) ? a != 0.0 : std::abs(a) > std::abs(b);
  const Number leader = takesSignOfA ? a : b;
  const Number r = leader == 0.0 ? 0 : leader / std::abs(leader) * std::hypot(std::abs(a), std::abs(b));
  const Number c = r == 0.0 ? 1 : a / r;
  const Number s = r == 0.0 ? 0 : std::conj(b / r);
  operands.write(atA, r);
  operands.write(cosine, c);
  operands.write(sine, s);
  if (!isComplex(atA.type))
    operands.write(atB, takesSignOfA || r == 0.0 ? s : c != 0.0 ? 1.0 / c : 1);
}

Result rotgEx(Settings* handle, Address a, Address b, DataType type, Address cosine, Address sine, DataType typeSine) {
  return routine(handle, "rotg", [&](Routine& call) {
    call.enqueue([a = call.result(a, type), b = call.result(b, type), c = call.result(cosine, realPartOf(typeSine)),
                  s = call.result(sine, typeSine)](Operands& operands) { makeGivens(operands, a, b, c, s); });
  });
}

template <DataType T>
Result rotg(Settings* handle, Address a, Address b, Address cosine, Address sine) {
  return rotgEx(handle, a, b, T, cosine, sine, T);
}

template <class Int>
struct VectorEx {
  static constexpr DataType kIndex = sizeof(Int) == 4 ? DataType::I32 : DataType::I64;

  static Result amax(Settings* handle, Int n, Address x, DataType type, Int incX, Address result) {
    return reduce(handle, "amax", loneVector(x, type, n, incX), result, kIndex, extremeIndex<std::greater<>>);
  }
  static Result amin(Settings* handle, Int n, Address x, DataType type, Int incX, Address result) {
    return reduce(handle, "amin", loneVector(x, type, n, incX), result, kIndex, extremeIndex<std::less<>>);
  }
  static Result asum(Settings* handle, Int n, Address x, DataType type, Int incX, Address result, DataType as) {
    return reduce(handle, "asum", loneVector(x, type, n, incX), result, realPartOf(as), absoluteSum);
  }
  static Result nrm2(Settings* handle, Int n, Address x, DataType type, Int incX, Address result, DataType as) {
    return reduce(handle, "nrm2", loneVector(x, type, n, incX), result, realPartOf(as), euclideanNorm);
  }

  template <bool Conjugates>
  static Result dot(Settings* handle, Int n, Address x, DataType typeX, Int incX, Address y, DataType typeY, Int incY,
                    Address result, DataType as) {
    return routine(handle, "dot", [&](Routine& call) {
      call.enqueue([x = call.input(Matrix::vector(x, typeX, n, incX)),
                    y = call.input(Matrix::vector(y, typeY, n, incY)),
                    to = call.result(result, as)](Operands& operands) {
        const Dense left = operands.read(x);
        const Dense right = operands.read(y);
        Number sum;
        for (std::int64_t i = 0; i < left.size(); ++i)
          sum += times(Conjugates ? std::conj(left[i]) : left[i], right[i]);
        operands.write(to, sum);
      });
    });
  }

  static Result axpy(Settings* handle, Int n, Address alpha, DataType typeAlpha, Address x, DataType typeX, Int incX,
                     Address y, DataType typeY, Int incY) {
    return routine(handle, "axpy", [&](Routine& call) {
      call.enqueue([alpha = call.scalar(alpha, typeAlpha), x = call.input(Matrix::vector(x, typeX, n, incX)),
                    y = call.output(Matrix::vector(y, typeY, n, incY))](Operands& operands) {
        const Number factor = operands.read(alpha);
        const Dense added = operands.read(x);
        Dense sum = operands.read(y);
        for (std::int64_t i = 0; i < sum.size(); ++i)
          sum.set(i, sum[i] + times(factor, added[i]));
        operands.write(y, sum);
      });
    });
  }

  static Result scal(Settings* handle, Int n, Address alpha, DataType typeAlpha, Address x, DataType type, Int incX) {
    return routine(handle, "scal", [&](Routine& call) {
      call.enqueue(
          [alpha = call.scalar(alpha, typeAlpha), x = call.output(loneVector(x, type, n, incX))](Operands& operands) {
            const Number factor = operands.read(alpha);
            Dense values = operands.read(x);
            for (std::int64_t i = 0; i < values.size(); ++i)
              values.set(i, times(factor, values[i]));
            operands.write(x, values);
          });
    });
  }

  static Result copy(Settings* handle, Int n, Address x, DataType typeX, Int incX, Address y, DataType typeY,
                     Int incY) {
    return routine(handle, "copy", [&](Routine& call) {
      call.enqueue([x = call.input(Matrix::vector(x, typeX, n, incX)),
                    y = call.output(Matrix::vector(y, typeY, n, incY))](Operands& operands) {
        operands.write(y, operands.read(x));
      });
    });
  }

  static Result swap(Settings* handle, Int n, Address x, DataType typeX, Int incX, Address y, DataType typeY,
                     Int incY) {
    return routine(handle, "swap", [&](Routine& call) {
      call.enqueue([x = call.output(Matrix::vector(x, typeX, n, incX)),
                    y = call.output(Matrix::vector(y, typeY, n, incY))](Operands& operands) {
        const Dense old = operands.read(x);
        operands.write(x, operands.read(y));
        operands.write(y, old);
      });
    });
  }

  static Result rot(Settings* handle, Int n, Address x, DataType typeX, Int incX, Address y, DataType typeY, Int incY,
                    Address cosine, Address sine, DataType typeSine) {
    return routine(handle, "rot", [&](Routine& call) {
      call.enqueue(
          [x = call.output(Matrix::vector(x, typeX, n, incX)), y = call.output(Matrix::vector(y, typeY, n, incY)),
           cosine = call.scalar(cosine, realPartOf(typeSine)), sine = call.scalar(sine, typeSine)](Operands& operands) {
            const Number c = operands.read(cosine);
            const Number s = operands.read(sine);
            Rotation{c, s, -std::conj(s), c}.apply(operands, x, y);
          });
    });
  }

  /// `parameters` are a flag and the matrix, column by column. The flag says which of its elements are implied.
  static Result rotm(Settings* handle, Int n, Address x, DataType typeX, Int incX, Address y, DataType typeY, Int incY,
                     Address parameters, DataType type) {
    return routine(handle, "rotm", [&](Routine& call) {
      std::array<Scalar, 5> given;
      for (std::size_t i = 0; i < given.size(); ++i)
        given[i] = call.scalar(parameters + i * bytesOf(type), type);
      call.enqueue([given, x = call.output(Matrix::vector(x, typeX, n, incX)),
                    y = call.output(Matrix::vector(y, typeY, n, incY))](Operands& operands) {
        const auto at = [&](std::size_t index) { return operands.read(given[index]); };
        if (const double flag = at(0).real(); flag == -1)
          Rotation{at(1), at(3), at(2), at(4)}.apply(operands, x, y);
        else if (flag == 0)
          Rotation{1, at(3), at(2), 1}.apply(operands, x, y);
        else if (flag == 1)
          Rotation{at(1), 1, -1, at(4)}.apply(operands, x, y);
      });
    });
  }
};

/// `Factor` is the type of the scalars, which for complex vectors may be real.
template <class Int, DataType T, DataType Factor = T>
struct VectorOf {
  using Ex = VectorEx<Int>;

  static Result amax(Settings* handle, Int n, Address x, Int incX, Address to) {
    return Ex::amax(handle, n, x, T, incX, to);
  }
  static Result amin(Settings* handle, Int n, Address x, Int incX, Address to) {
    return Ex::amin(handle, n, x, T, incX, to);
  }
  static Result asum(Settings* handle, Int n, Address x, Int incX, Address to) {
    return Ex::asum(handle, n, x, T, incX, to, T);
  }
  static Result nrm2(Settings* handle, Int n, Address x, Int incX, Address to) {
    return Ex::nrm2(handle, n, x, T, incX, to, T);
  }
  template <bool Conjugates>
  static Result dot(Settings* handle, Int n, Address x, Int incX, Address y, Int incY, Address to) {
    return Ex::template dot<Conjugates>(handle, n, x, T, incX, y, T, incY, to, T);
  }
  static Result axpy(Settings* handle, Int n, Address alpha, Address x, Int incX, Address y, Int incY) {
    return Ex::axpy(handle, n, alpha, T, x, T, incX, y, T, incY);
  }
  static Result scal(Settings* handle, Int n, Address alpha, Address x, Int incX) {
    return Ex::scal(handle, n, alpha, Factor, x, T, incX);
  }
  static Result copy(Settings* handle, Int n, Address x, Int incX, Address y, Int incY) {
    return Ex::copy(handle, n, x, T, incX, y, T, incY);
  }
  static Result swap(Settings* handle, Int n, Address x, Int incX, Address y, Int incY) {
    return Ex::swap(handle, n, x, T, incX, y, T, incY);
  }
  static Result rot(Settings* handle, Int n, Address x, Int incX, Address y, Int incY, Address cosine, Address sine) {
    return Ex::rot(handle, n, x, T, incX, y, T, incY, cosine, sine, Factor);
  }
  static Result rotm(Settings* handle, Int n, Address x, Int incX, Address y, Int incY, Address parameters) {
    return Ex::rotm(handle, n, x, T, incX, y, T, incY, parameters, T);
  }
};

/// The names begin with the vector's letter, as in Caxpy; with that of a real result first, as in Scnrm2; with an I and
/// a small letter, as in Icamax; or with that of a real scalar second, as in Csscal.
template <DataType T>
void addVectorFunctionsOf(FunctionTable& table, const std::string& letter, const std::string& small,
                          const std::string& toReal, const std::string& byReal = "") {
  using Narrow = VectorOf<int, T>;
  using Wide = VectorOf<std::int64_t, T>;
  table.add('I' + small + "amax_v2", Narrow::amax, Wide::amax);
  table.add('I' + small + "amin_v2", Narrow::amin, Wide::amin);
  table.add(toReal + "asum_v2", Narrow::asum, Wide::asum);
  table.add(toReal + "nrm2_v2", Narrow::nrm2, Wide::nrm2);
  table.add(letter + "axpy_v2", Narrow::axpy, Wide::axpy);
  table.add(letter + "scal_v2", Narrow::scal, Wide::scal);
  table.add(letter + "copy_v2", Narrow::copy, Wide::copy);
  table.add(letter + "swap_v2", Narrow::swap, Wide::swap);
  table.add(letter + "rotg_v2", rotg<T>);
  table.add(letter + "rot_v2", Narrow::rot, Wide::rot);
  table.add(letter + (isComplex(T) ? "dotu_v2" : "dot_v2"), Narrow::template dot<false>, Wide::template dot<false>);
  if constexpr (isComplex(T)) {
    using NarrowByReal = VectorOf<int, T, realPartOf(T)>;
    using WideByReal = VectorOf<std::int64_t, T, realPartOf(T)>;
    table.add(letter + "dotc_v2", Narrow::template dot<true>, Wide::template dot<true>);
    table.add(byReal + "scal_v2", NarrowByReal::scal, WideByReal::scal);
    table.add(byReal + "rot_v2", NarrowByReal::rot, WideByReal::rot);
  } else {
    table.add(letter + "rotm_v2", Narrow::rotm, Wide::rotm);
  }
}

} // namespace

void addVectorFunctions(FunctionTable& table) {
  addVectorFunctionsOf<DataType::F32>(table, "S", "s", "S");
  addVectorFunctionsOf<DataType::F64>(table, "D", "d", "D");
  addVectorFunctionsOf<DataType::C32>(table, "C", "c", "Sc", "Cs");
  addVectorFunctionsOf<DataType::C64>(table, "Z", "z", "Dz", "Zd");
  using Narrow = VectorEx<int>;
  using Wide = VectorEx<std::int64_t>;
  table.add("IamaxEx", Narrow::amax, Wide::amax);
  table.add("IaminEx", Narrow::amin, Wide::amin);
  table.add("AsumEx", Narrow::asum, Wide::asum);
  table.add("Nrm2Ex", Narrow::nrm2, Wide::nrm2);
  table.add("DotEx", Narrow::dot<false>, Wide::dot<false>);
  table.add("DotcEx", Narrow::dot<true>, Wide::dot<true>);
  table.add("AxpyEx", Narrow::axpy, Wide::axpy);
  table.add("ScalEx", Narrow::scal, Wide::scal);
  table.add("CopyEx", Narrow::copy, Wide::copy);
  table.add("SwapEx", Narrow::swap, Wide::swap);
  table.add("RotEx", Narrow::rot, Wide::rot);
  table.add("RotgEx", rotgEx);
  table.add("RotmEx", Narrow::rotm, Wide::rotm);
}

} // namespace ptxi::cuda::blas
