// Bits as numbers.

/** Exponent and fraction bits. */
const FLOAT_FORMATS = new Map([["f16", [5, 10]], ["bf16", [8, 7]], ["tf32", [8, 23]], ["f32", [8, 23]], ["f64", [11, 52]]]);

/** The fewest digits that are nearer to this float than to any other, so that floats which differ look different. */
function floatText(bits, [exponentBits, fractionBits]) {
  const fraction = Number(BigInt.asUintN(fractionBits, bits));
  const exponent = Number(BigInt.asUintN(exponentBits, bits >> BigInt(fractionBits)));
  const sign = (bits >> BigInt(exponentBits + fractionBits)) & 1n ? "-" : "";
  if (exponent === 2 ** exponentBits - 1) return fraction === 0 ? `${sign}inf` : `${sign}nan(0x${fraction.toString(16)})`;
  const ulp = 2 ** (Math.max(exponent, 1) - 2 ** (exponentBits - 1) + 1 - fractionBits);
  const value = (fraction + (exponent === 0 ? 0 : 2 ** fractionBits)) * ulp;
  if (Number.isInteger(value) && value < 1e7) return `${sign}${value}`;
  const reach = fraction === 0 ? ulp / 4 : ulp / 2; // Below a power of two, floats lie twice as close.
  for (let digits = 1; digits < 17; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.abs(rounded - value) < reach) return `${sign}${rounded}`;
  }
  return `${sign}${value}`;
}

/** A register that is wider than the type holds several values, the lowest of which comes first. */
function numberText(type, digits, bits) {
  if (type === "pred") return String(bits !== 0n);
  const format = FLOAT_FORMATS.get(type.replace(/x2$/, ""));
  const width = format && 1 + format[0] + format[1];
  if (!format || width > 4 * digits) return String(type.startsWith("s") ? BigInt.asIntN(4 * digits, bits) : bits);
  const parts = Array.from({ length: (4 * digits) / width }, (_, part) => bits >> BigInt(part * width));
  return parts.map((part) => floatText(part, format)).join(", ");
}

const hexText = (bits, digits = 1) => `0x${bits.toString(16).padStart(digits, "0")}`;
