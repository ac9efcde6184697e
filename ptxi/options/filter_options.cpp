#include "ptxi/options/filter_options.h"

#include "support/diagnostic.h"
#include "support/text.h"
#include "trace/filter.h"

namespace ptxi::cli {

void declareFilterOptions(OptionTable& options, std::string_view prefix, trace::Selection& target) {
  const auto declare = [&](std::string_view name, std::string help, std::string& list) {
    options.add({concat(prefix, name), "LIST", std::move(help), [&](const std::string& items) {
                   if (items.empty())
                     throw Error(Status::Invalid, "the list is empty");
                   list += concat(list.empty() ? "" : ",", items);
                   const trace::Filter checked(target);
                 }});
  };
  declare("blocks", "Keep only these blocks: numbers and ranges such as 0,4-7, or positions X:Y:Z", target.blocks);
  declare("warps", "Keep only these warps of each block", target.warps);
  declare("lines", "Keep only what happens on these lines of the PTX", target.lines);
  declare("events", "Keep only these kinds of event, such as step,split,printf,buffer", target.events);
}

} // namespace ptxi::cli
