#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ptxi::blackwell {

struct KernelResult {
  /// The ids of the rules that were broken, or the message with which ptxi gave up. Empty for a clean run.
  std::string verdict;
  std::vector<std::uint32_t> words;
};

/// A kernel's body, which finds ready: %t, its thread's number in the block; %rank, the block's in the cluster; %data,
/// the address of the words; %smem, that of 16 KiB of shared memory; the mbarrier `bar`, not yet initialised; and the
/// registers %r0-15, %h0-3, %c0 (8 bits), %a0-7 (64 bits), %w (128 bits) and %p0-3.
struct Kernel {
  std::string body;
  std::vector<std::uint32_t> words;
  std::string target = "sm_100a";
  unsigned threads = 32;
  unsigned blocks = 1;
  unsigned cluster = 1;

  KernelResult run() const;
};

/// What one thread leaves in %r0 and %r1, as one number.
std::uint64_t evaluate(const std::string& code, const std::string& target = "sm_100a");

/// The shared and tensor memory of one block, or of a pair, before and after one thread has started work on them.
class TensorBench {
public:
  static constexpr unsigned kSharedBytes = 16 << 10;
  static constexpr unsigned kColumns = 128;

  explicit TensorBench(unsigned blocks = 1);

  /// `bit` counts from the start of the block's shared memory.
  void putShared(unsigned block, unsigned bit, std::uint32_t value);
  std::uint32_t& cell(unsigned block, unsigned lane, unsigned column);

  /// In `code`, %tmem is the address of the columns, and %a0 and %a1 describe unswizzled matrices at offsets 0 and
  /// 8192, whose pieces are 128 bytes apart along K and 512 apart for every eight lines. Returns the verdict.
  std::string run(const std::string& code, const std::string& target = "sm_100a");
  /// The first bit of an element in such a matrix. `bits` of each piece's 128 are those of one element.
  static unsigned bitOf(unsigned offset, unsigned line, unsigned k, unsigned bits, unsigned perPiece);

private:
  unsigned blocks_;
  std::vector<std::uint32_t> words_;
};

} // namespace ptxi::blackwell
