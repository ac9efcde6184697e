#pragma once

#include "support/diagnostic.h"

#include <cstdio>
#include <span>

namespace ptxi::cli {

/// Whether a person is watching `stream` on a terminal that can move its cursor.
bool isTerminal(std::FILE* stream);
/// On a terminal, unless NO_COLOR says otherwise.
bool wantsColour(std::FILE* stream);

/// The columns of the terminal on standard output, or a generous number for a file or a pipe.
unsigned terminalWidth();

/// Results go to standard output. A terminal gets them without control characters, a file or a pipe as they are.
void print(std::string_view text);
/// For text with our own colours, in which the user's parts are printable already.
void printStyled(std::string_view text);
/// Diagnostics go to standard error, after whatever was printed before.
void show(const Diagnostic& diagnostic);
void show(std::span<const Diagnostic> diagnostics);
void showNote(std::string message);
void showText(const std::string& text);

/// Puts a line on the terminal that the next output erases. Any thread may call it.
void showStatusLine(std::string_view text);
void eraseStatusLine();

/// Throws Error if anything that was printed could not be written.
void finishPrinting();

/// Rows of cells as lines, with the columns lined up.
std::string tabulate(const std::vector<std::vector<std::string>>& rows);

} // namespace ptxi::cli
