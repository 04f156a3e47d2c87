#include "support/harness/report/result_file.h"

#include <cstdio>
#include <fstream>

#include <fcntl.h>
#include <unistd.h>

#include "support/core/files.h"
#include "support/core/results/result_json.h"
#include "support/core/units.h"

namespace assay {
namespace {

namespace fs = std::filesystem;
constexpr std::size_t kSmall = 128 * kKiB;

template <class Item>
std::string entries_from(std::size_t first, const std::vector<Item>& items) {
  std::string text;
  for (std::size_t i = first; i < items.size(); ++i)
    text += (i == 0 ? "\n    " : ",\n    ") + to_json(items[i]);
  return text;
}

}  // namespace

ResultFile::ResultFile(const fs::path& path)
    : path_(link_target(path)),
      twin_(path_.parent_path() / ("." + path_.filename().string() + ".twin")) {}

ResultFile::~ResultFile() { drop_twin(); }

void ResultFile::replace(const Result& result) {
  drop_twin();
  write_file(path_, to_json(result));
}

void ResultFile::extend(const Result& result) {
  if (!has_twin_) return lay_out(result);
  const std::array counts{result.failures.size(), result.unavailable.size(), result.rows.size()};
  const std::array texts{entries_from(lists_[0].entries, result.failures),
                         entries_from(lists_[1].entries, result.unavailable),
                         entries_from(lists_[2].entries, result.rows)};
  std::vector<Patch> patches;
  for (std::size_t i = 0; i < lists_.size(); ++i) {
    List& list = lists_[i];
    if (list.end + texts[i].size() > list.limit) return lay_out(result);
    if (!texts[i].empty()) patches.push_back({list.end, texts[i]});
    list = {counts[i], list.end + texts[i].size(), list.limit};
  }
  twin_lacks_.insert(twin_lacks_.end(), patches.begin(), patches.end());
  std::fstream twin(twin_, std::ios::in | std::ios::out | std::ios::binary);
  for (const Patch& patch : twin_lacks_)
    twin.seekp(static_cast<std::streamoff>(patch.offset)) << patch.text;
  twin.close();
  twin_lacks_ = std::move(patches);
  if (!twin.fail() && change_places()) return;
  can_have_twin_ = false;
  replace(result);
}

// The room grows with the file, so that the rewrites add up to a few times its final size.
void ResultFile::lay_out(const Result& result) {
  const JsonFrame frame = json_frame(result);
  const std::array heads{&frame.before_failures, &frame.before_unavailable, &frame.before_rows};
  const std::array counts{result.failures.size(), result.unavailable.size(), result.rows.size()};
  const std::array texts{entries_from(0, result.failures), entries_from(0, result.unavailable),
                         entries_from(0, result.rows)};
  const std::size_t size =
      frame.before_failures.size() + texts[0].size() + texts[1].size() + texts[2].size();
  const bool twinned = can_have_twin_ && size > kSmall;
  std::string text;
  for (std::size_t i = 0; i < lists_.size(); ++i) {
    const std::size_t room = twinned ? std::max(texts[i].size(), size / 8) : 0;
    text += *heads[i] + texts[i];
    lists_[i] = {counts[i], text.size(), text.size() + room};
    text.append(room, ' ');
  }
  text += frame.end;
  drop_twin();
  write_file(path_, text);
  std::error_code error;
  has_twin_ = twinned && fs::copy_file(path_, twin_, error);
  if (error) can_have_twin_ = false;
}

// Network file systems cannot exchange two names, but can do it in steps through a hard link.
bool ResultFile::change_places() const {
  if (renameat2(AT_FDCWD, twin_.c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE) == 0)
    return true;
  const std::string spare = twin_.string() + "2";
  return link(path_.c_str(), spare.c_str()) == 0 && rename(twin_.c_str(), path_.c_str()) == 0 &&
         rename(spare.c_str(), twin_.c_str()) == 0;
}

// Also clears what a killed run left behind.
void ResultFile::drop_twin() {
  unlink(twin_.c_str());
  unlink((twin_.string() + "2").c_str());
  has_twin_ = false;
  twin_lacks_.clear();
}

}  // namespace assay
