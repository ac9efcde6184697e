#pragma once

#include "ptxi/loader/protocol.h"
#include "support/diagnostic.h"

#include <cstdio>
#include <map>
#include <memory>

namespace ptxi::cli {

/// An unnamed temporary file, which other processes reach by its path for as long as it lives.
class Mailbox {
public:
  Mailbox();

  const std::string& path() const { return path_; }
  std::string contents() const;

private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string path_;
};

/// The folder of the loader and the stand-in: installed, or in the build tree. Throws Error.
std::string libraryFolder();

/// A command that runs with ptxi's loader in each of its processes.
class WatchedCommand {
public:
  /// Throws Error.
  WatchedCommand();

  /// Every process gets the variable, whatever environment its parent gives it. A list is extended at its front.
  void set(const std::string& variable, const std::string& value);

  /// Meanwhile Ctrl-C is the command's to handle, and SIGTERM and SIGHUP are passed on. Throws Error.
  void run(std::vector<std::string> command);
  /// As a shell would give it. It names a signal that ended the command, and if that was Ctrl-C, it ends ptxi too.
  Status exitStatus() const;
  /// Whether a signal from outside ended it, such as that of a time-out.
  bool wasStopped() const;

  std::vector<int> processesThatSaw(loader::Record::Event event) const;
  /// The programs that ran without the loader, since they are linked statically or set their user id.
  std::vector<std::string> unwatchedPrograms() const;
  /// The programs with the stand-in that are still running, though the command has ended.
  const std::vector<std::string>& stragglers() const { return stragglers_; }

private:
  void readJournal();
  void awaitStragglers();

  Mailbox journal_;
  std::map<std::string, std::string> settings_;
  std::vector<loader::Record> records_;
  loader::Record first_;
  int waitStatus_ = 0;
  std::vector<std::string> stragglers_;
};

} // namespace ptxi::cli
