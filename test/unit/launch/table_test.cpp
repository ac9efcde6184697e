#include "launch/data/table.h"
#include "launch/data/values.h"
#include "support/diagnostic.h"
#include "support/text.h"

#include <gtest/gtest.h>

namespace ptxi::launch {
namespace {

using namespace std::string_literals;

/// The numbers, or the place and text of the error.
std::string tableOf(const std::string& text) {
  try {
    std::string numbers;
    for (const std::uint64_t bits : readTable(SourceFile("x", text), ir::Type::F32, true))
      numbers += formatValue(ir::Type::F32, bits) + ' ';
    return numbers;
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Table, EveryWayOfWritingGivesTheSameNumbers) {
  for (const char* text :
       {"7.5,2\n3,4\n", "7.5;2\n3;4", "7.5\t2\n3\t4\n", " 7.5  2\n 3  4\n", "7.5, 2, 3,\n4,\n", "7.5,\t2,\n3,\t4\n",
        "\"7.5\",\"2\"\n\"3\",\"4\"\n", "# x y\n7.5 2\n3 4\n", "time (s),y\n7.5,2\n3,4\n", "x\n7.5\n2\n3\n4\n",
        "sep=;\n7.5;2\n3;4\n", "\n7.5,2,,\n,,,\n3,4,,\n\n", "7.5\n\n2\n\n3\n\n4\n"})
    EXPECT_EQ(tableOf(text), "7.5 2 3 4 ") << text;
}

TEST(Table, DataThatOnlyResemblesAHeaderOrAnIndexIsKept) {
  EXPECT_EQ(tableOf("0,1,2\n3,4,5\n"), "0 1 2 3 4 5 ");
  EXPECT_EQ(tableOf("0\n0.25\n0.5\n"), "0 0.25 0.5 ");
  EXPECT_EQ(tableOf("0,5\n1,6\n2,7\n"), "0 5 1 6 2 7 ");
  EXPECT_EQ(tableOf("nan,inf\n1,2\n"), "nan inf 1 2 ");
}

TEST(Table, WhatCouldBeReadInTwoWaysIsRefusedAtItsPlace) {
  const struct {
    const char* text;
    const char* place;
    const char* cause;
  } cases[] = {{"1,,3\n4,5,6\n", "x:1:3", "empty"},         {"1,2,3\n4,5,\n", "x:2:5", "empty"},
               {"1\t2\n\t4\n", "x:2:1", "empty"},           {"1\n2\n\n4\n", "x:3:1", "empty"},
               {"1\n\"\"\n4\n", "x:2:2", "empty"},          {"1,5;2,5\n", "x:1:1", "decimal comma"},
               {"1,5\t2,5\n", "x:1:1", "decimal comma"},    {"\"1,5\",2\n", "x:1:2", "decimal comma"},
               {"1,5\n2,05\n", "x:2:1", "decimal comma"},   {"1\n2,5\n", "x:2:1", "decimal comma"},
               {"0,25\n0,5\n", "x:1:1", "decimal comma"},   {"1 234;5\n", "x:1:1", "thousands"},
               {",0,1\n0,1.5,2.5\n", "x:1:1", "index"},     {"n,y\n0,7\n1,9\n", "x:1:1", "index"},
               {"0,1.5\n1,2.5\n2,3.5\n", "x:1:1", "index"}, {"0,1,2\n1.5,2.5,3.5\n", "x:1:1", "header"},
               {"0\n1.0\n2.5\n", "x:1:1", "header"},        {"Results of May\n1,2\n", "x:1:1", "title"},
               {"NA\n1\n", "x:1:1", "not a number"},        {"1\n#N/A\n", "x:2:1", "not a number"}};
  for (const auto& [text, place, cause] : cases) {
    const std::string error = tableOf(text);
    EXPECT_TRUE(error.starts_with(place) && mentions(error, cause)) << text << error;
  }
}

TEST(Table, RawBytesAreNotTakenForText) {
  for (const std::string& bytes : {"1\0\n\0"s, "1234"s, "\n\n\n\n"s, "some words, and 1 number\n"s, "1 2\x01"s})
    EXPECT_EQ(numbersIn(bytes), Numbers::Few) << bytes;
  EXPECT_EQ(numbersIn("1.5\t2.5\n"), Numbers::Only);
  EXPECT_EQ(numbersIn("[1, 2]"), Numbers::Most);
}

} // namespace
} // namespace ptxi::launch
