// Functions that the language can express through these (`rcp_rz`, `float2int_rd`, `popc`) are in
// the standard library's libdevice.tile.
#include "tile/Runtime/MathTable.h"

#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/cos_pi.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/sin_pi.hpp>

#include <cfenv>
#include <cmath>
#include <numbers>
#include <vector>

namespace tile {
namespace {

namespace policies = boost::math::policies;
/// Out-of-range inputs give NaN or infinity, as on the GPU, instead of an exception.
constexpr policies::policy<policies::domain_error<policies::ignore_error>,
                           policies::pole_error<policies::ignore_error>,
                           policies::overflow_error<policies::ignore_error>,
                           policies::evaluation_error<policies::ignore_error>,
                           policies::rounding_error<policies::ignore_error>>
    quiet;

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

double inverseErf(double x) {
  return std::abs(x) == 1  ? x * HUGE_VAL
         : std::abs(x) < 1 ? boost::math::erf_inv(x, quiet)
                           : notANumber;
}
double inverseErfc(double x) {
  return x == 0 || x == 2 ? (1 - x) * HUGE_VAL
         : x > 0 && x < 2 ? boost::math::erfc_inv(x, quiet)
                          : notANumber;
}
double besselI(int order, double x) {
  constexpr double overflows = 714;
  if (std::isnan(x) || std::abs(x) > overflows)
    return (order ? x : std::abs(x)) * HUGE_VAL;
  return std::copysign(boost::math::cyl_bessel_i(order, std::abs(x), quiet), order ? x : 1);
}

double scaledErfc(double x) {
  // Past 100, erfc underflows even in long double, and four terms of the expansion are exact.
  if (x > 100) {
    double t = 0.5 / (x * x);
    return std::numbers::inv_sqrtpi / x * (1 - t * (1 - 3 * t * (1 - 5 * t * (1 - 7 * t))));
  }
  long double wide = x;
  return static_cast<double>(std::exp(wide * wide) * std::erfc(wide));
}

template <typename T> constexpr char letterOf() {
  return std::is_floating_point_v<T> ? "fd"[sizeof(T) / 8] : "il"[sizeof(T) / 8];
}

/// `volatile` keeps the operation between the two changes of mode.
template <int Mode, typename Operation, typename Result, typename... Operands>
Result withRounding(Operands... operands) {
  auto pin = [](auto value) {
    volatile auto pinned = value;
    return pinned;
  };
  int saved = std::fegetround();
  std::fesetround(Mode);
  volatile auto result = static_cast<Result>(Operation()(pin(operands)...));
  std::fesetround(saved);
  return result;
}

class Table {
public:
  Table();
  std::vector<MathFunction> rows;

private:
  template <typename Result, typename... Operands>
  void add(std::string name, const std::string &libdevice, Result (*host)(Operands...),
           std::string vectorName = "") {
    rows.push_back({std::move(name),
                    {letterOf<Operands>()..., letterOf<Result>()},
                    "",
                    "__nv_" + libdevice,
                    reinterpret_cast<const void *>(host),
                    std::move(vectorName)});
  }

  void portable(const std::string &name, unsigned arity, std::string_view form) {
    for (char type : {'f', 'd'})
      rows.push_back({name, std::string(arity + 1, type), form});
  }

  /// A function of doubles, which also serves floats.
  template <typename Function> void viaDouble(const std::string &name, Function) {
    if constexpr (std::is_invocable_v<Function, double>) {
      add(name, name + "f", +[](float x) { return static_cast<float>(Function()(x)); });
      add(name, name, +[](double x) -> double { return Function()(x); });
    } else {
      add(name, name + "f", +[](float x, float y) { return static_cast<float>(Function()(x, y)); });
      add(name, name, +[](double x, double y) -> double { return Function()(x, y); });
    }
  }

  /// The directed roundings of one operation. libdevice's name for it is `stem` and a suffix.
  template <typename Result, typename... Operands, typename Operation>
  void rounded(const std::string &name, const std::string &stem, Operation) {
    add(name + "_rz", stem + "_rz", &withRounding<FE_TOWARDZERO, Operation, Result, Operands...>);
    add(name + "_rd", stem + "_rd", &withRounding<FE_DOWNWARD, Operation, Result, Operands...>);
    add(name + "_ru", stem + "_ru", &withRounding<FE_UPWARD, Operation, Result, Operands...>);
  }

  template <typename T> void roundedArithmetic(const std::string &prefix) {
    rounded<T, T, T>("add", prefix + "add", std::plus<>());
    rounded<T, T, T>("mul", prefix + "mul", std::multiplies<>());
    rounded<T, T, T>("div", prefix + "div", std::divides<>());
    rounded<T, T>("sqrt", prefix + "sqrt", [](T x) { return std::sqrt(x); });
    rounded<T, T, T, T>("fma", prefix == "f" ? "fmaf" : "fma",
                        [](T x, T y, T z) { return std::fma(x, y, z); });
  }

  template <typename To, typename From> void roundedConversion(const std::string &name) {
    rounded<To, From>(name, name, [](From x) { return x; });
  }
};

Table::Table() {
  portable("abs", 1, "llvm.fabs");
  portable("floor", 1, "llvm.floor");
  portable("ceil", 1, "llvm.ceil");
  portable("trunc", 1, "llvm.trunc");
  portable("rint", 1, "llvm.roundeven");
  portable("round", 1, "llvm.round");
  portable("sqrt", 1, "llvm.sqrt");
  portable("copysign", 2, "llvm.copysign");
  portable("fma", 3, "llvm.fma");
  portable("add_rn", 2, "fadd");
  portable("mul_rn", 2, "fmul");
  portable("div_rn", 2, "fdiv");
  for (auto [name, form] : {std::pair{"popc", "llvm.ctpop"}, std::pair{"brev", "llvm.bitreverse"}})
    for (const char *signature : {"ii", "ll"})
      rows.push_back({name, signature, form});

  // In C's library under libdevice's name, and for VECTOR in libmvec too.
#define TILE_LIBM(name, vector, ...)                                                               \
  add<float __VA_OPT__(, float), float>(#name, #name "f", ::name##f, (vector) ? #name "f" : "");   \
  add<double __VA_OPT__(, double), double>(#name, #name, ::name, (vector) ? #name : "")
  constexpr bool vector = true, scalar = false;
  TILE_LIBM(exp, vector);
  TILE_LIBM(exp2, vector);
  TILE_LIBM(exp10, vector);
  TILE_LIBM(expm1, vector);
  TILE_LIBM(log, vector);
  TILE_LIBM(log2, vector);
  TILE_LIBM(log10, vector);
  TILE_LIBM(log1p, vector);
  TILE_LIBM(sin, vector);
  TILE_LIBM(cos, vector);
  TILE_LIBM(tan, vector);
  TILE_LIBM(asin, vector);
  TILE_LIBM(acos, vector);
  TILE_LIBM(atan, vector);
  TILE_LIBM(sinh, vector);
  TILE_LIBM(cosh, vector);
  TILE_LIBM(tanh, vector);
  TILE_LIBM(asinh, vector);
  TILE_LIBM(acosh, vector);
  TILE_LIBM(atanh, vector);
  TILE_LIBM(erf, vector);
  TILE_LIBM(erfc, vector);
  TILE_LIBM(cbrt, vector);
  TILE_LIBM(pow, vector, binary);
  TILE_LIBM(atan2, vector, binary);
  TILE_LIBM(hypot, vector, binary);
  TILE_LIBM(tgamma, scalar);
  TILE_LIBM(logb, scalar);
  TILE_LIBM(j0, scalar);
  TILE_LIBM(j1, scalar);
  TILE_LIBM(y0, scalar);
  TILE_LIBM(y1, scalar);
  TILE_LIBM(fmod, scalar, binary);
  TILE_LIBM(remainder, scalar, binary);
  TILE_LIBM(fdim, scalar, binary);
  TILE_LIBM(nextafter, scalar, binary);
#undef TILE_LIBM

  add<float, int, float>("jn", "jnf", ::jnf);
  add<double, int, double>("jn", "jn", ::jn);
  add<float, int, float>("yn", "ynf", ::ynf);
  add<double, int, double>("yn", "yn", ::yn);
  add<float, float, int>("ldexp", "ldexpf", ::ldexpf);
  add<double, double, int>("ldexp", "ldexp", ::ldexp);
  add<int, float>("ilogb", "ilogbf", ::ilogbf);
  add<int, double>("ilogb", "ilogb", ::ilogb);
  add("pow", "powif", +[](float x, int n) { return static_cast<float>(std::pow(double{x}, n)); });
  add("pow", "powi", +[](double x, int n) { return std::pow(x, n); });
  add(
      "rsqrt_rn", "frsqrt_rn",
      +[](float x) { return static_cast<float>(1 / std::sqrt(double{x})); });

  viaDouble("lgamma", [](double x) {
    int sign = 0;
    return ::lgamma_r(x, &sign);
  });
  viaDouble("rcbrt", [](double x) { return 1 / std::cbrt(x); });
  viaDouble("rhypot", [](double x, double y) { return 1 / std::hypot(x, y); });
  viaDouble("sinpi", [](double x) {
    return std::isfinite(x) ? boost::math::sin_pi(std::fmod(x, 2), quiet) : notANumber;
  });
  viaDouble("cospi", [](double x) {
    return std::isfinite(x) ? boost::math::cos_pi(std::fmod(x, 2), quiet) : notANumber;
  });
  viaDouble("erfinv", [](double x) { return inverseErf(x); });
  viaDouble("erfcinv", [](double x) { return inverseErfc(x); });
  viaDouble("erfcx", [](double x) { return scaledErfc(x); });
  viaDouble("normcdf", [](double x) {
    return static_cast<double>(std::erfc(-x / std::numbers::sqrt2_v<long double>) / 2);
  });
  viaDouble("normcdfinv", [](double x) { return -std::numbers::sqrt2 * inverseErfc(2 * x); });
  viaDouble("cyl_bessel_i0", [](double x) { return besselI(0, x); });
  viaDouble("cyl_bessel_i1", [](double x) { return besselI(1, x); });

  // The GPU's approximations. The host has no cheaper form, so it uses the accurate one.
#define TILE_FAST(name, ...)                                                                       \
  add<float __VA_OPT__(, float), float>("fast_" #name, "fast_" #name, ::name, #name)
  TILE_FAST(sinf);
  TILE_FAST(cosf);
  TILE_FAST(tanf);
  TILE_FAST(expf);
  TILE_FAST(exp10f);
  TILE_FAST(logf);
  TILE_FAST(log2f);
  TILE_FAST(log10f);
  TILE_FAST(powf, binary);
#undef TILE_FAST

  roundedArithmetic<float>("f");
  roundedArithmetic<double>("d");
  roundedConversion<float, double>("double2float");
  roundedConversion<float, int32_t>("int2float");
  roundedConversion<float, uint32_t>("uint2float");
  roundedConversion<float, int64_t>("ll2float");
  roundedConversion<float, uint64_t>("ull2float");
  roundedConversion<double, int64_t>("ll2double");
  roundedConversion<double, uint64_t>("ull2double");
}

} // namespace

std::span<const MathFunction> getMathTable() {
  static const Table &table = *new Table;
  return table.rows;
}

} // namespace tile
