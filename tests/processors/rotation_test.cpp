// A writer, a rotator and a reader that is stopped and killed, interleaved at random.

#include "processors/helpers.hpp"
#include "support/seeds.hpp"

#include <zlib.h>

#include <random>
#include <set>
#include <sstream>

namespace {

namespace fs = std::filesystem;

std::string bytes_of(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream{path, std::ios::binary}.rdbuf();
  return bytes.str();
}

void write_gzip(const fs::path& path, std::string_view bytes) {
  gzFile file = gzopen(path.c_str(), "wb1");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
}

class Rotations {
 public:
  explicit Rotations(std::uint64_t seed) : random_(seed) {
    story_ = std::string{follows_ ? "following" : "draining"} +
             (is_linked_    ? " a link"
              : is_pattern_ ? " a pattern"
                            : "") +
             (writer_ == Writer::pads           ? ", padded: "
              : writer_ == Writer::keeps_offset ? ", with holes: "
                                                : ": ");
    if (has_traces_) story_ += "(records of several lines) ";
    create_directories(folder_);
    write(live(), "");
    if (is_linked_) create_symlink(live(), directory_ / "link.log");
    rig_.emplace([this] { return make_source(); }, testing::RigOptions{.seed = seed});
    // What is rotated before the very first look is history.
    rig_->run();
    rig_->restart();
    for (int step = 0; step < 30; ++step) take_step();
    finish_line();
    rig_->restart();
    rig_->advance(10s);
  }

  [[nodiscard]] const Strings& written() const { return written_; }
  [[nodiscard]] std::vector<Output> read() { return rig_->take(success); }
  [[nodiscard]] std::string story() const { return story_ + '\n' + rig_->log(); }

 private:
  enum class Writer { appends, keeps_offset, pads };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  [[nodiscard]] fs::path live() const { return folder_ / "app.log"; }

  [[nodiscard]] std::shared_ptr<Processor> make_source() const {
    const std::string input = is_linked_ ? (directory_ / "*.log").string() : live().string() + (is_pattern_ ? "*" : "");
    TailFile::Options options{.files = {input}};
    if (has_traces_) options.starts_record = [](std::string_view line) { return line.find('x') == line.npos; };
    if (follows_) return std::make_shared<TailFile>(options);
    return std::make_shared<ReadFile>(ReadFile::Options{.path = input});
  }

  void take_step() {
    const std::size_t choice = below(12);
    if (choice < 5) return write_lines();
    if (choice < 8) return look();
    if (choice < 10) return rotate();
    if (choice == 10) return mirror();
    if (below(3) == 0 && !is_linked_) move_house();
  }

  /// The reader may run between any two things that others do, and may be stopped or killed.
  void look() {
    const std::size_t choice = below(8);
    story_ += choice == 0 ? "stop " : choice < 3 ? "kill " : "poll ";
    if (choice == 0 || !follows_) rig_->restart();
    if (choice == 0) return;
    if (choice == 1) rig_->disk().kill_process_after(below(4));
    if (choice == 2) rig_->disk().cut_power_after(below(4));
    try {
      rig_->advance(below(4) == 0 ? 6s : 100ms);
    } catch (const StorageError&) {
      REQUIRE_FALSE(rig_->disk().powered());
    }
    if (choice < 3) rig_->restart();
  }

  void maybe_look() {
    if (below(3) == 0) look();
  }

  void put(std::string_view bytes) {
    if (writer_ == Writer::pads && file_size(live()) < offset_ + bytes.size()) {
      resize_file(live(), offset_ + bytes.size() + below(3000));
    }
    std::fstream{live()}.seekp(static_cast<std::streamoff>(offset_)) << bytes;
    offset_ += bytes.size();
  }

  void write_lines() {
    story_ += "write ";
    for (std::size_t count = 1 + below(4); count > 0; --count) {
      finish_line();
      written_.push_back("line " + std::to_string(written_.size()) + ' ' + std::string(below(3) * below(400), 'x'));
      const std::string line = written_.back() + '\n';
      // ReadFile would rightly pass on half a line.
      const std::size_t cut = follows_ ? below(line.size() * 3) : line.size();
      put(line.substr(0, cut));
      rest_of_line_ = line.substr(std::min(cut, line.size()));
    }
  }

  void finish_line() { put(std::exchange(rest_of_line_, {})); }

  [[nodiscard]] fs::path rotated(int number) const {
    return live().string() + (has_dates_ ? "-" + std::to_string(20260100 + number) : "." + std::to_string(number));
  }

  void rotate() {
    finish_line();
    for (int number = rotations_; number > 0 && !has_dates_; --number) {
      for (const char* ending : {"", ".gz"}) {
        const fs::path from = rotated(number) += ending;
        if (exists(from)) rename(from, rotated(number + 1) += ending);
      }
      if (number == 1) maybe_look();
    }
    ++rotations_;
    const fs::path old = rotated(has_dates_ ? rotations_ : 1);
    if (below(2) == 0) {
      story_ += "rename ";
      rename(live(), old);
      if (follows_) maybe_look();
      offset_ = 0;
    } else {
      story_ += "copytruncate ";
      const std::string bytes = bytes_of(live());
      write(old, bytes.substr(0, below(bytes.size() + 1)));
      maybe_look();
      append(old, bytes.substr(file_size(old)));
      maybe_look();
      if (writer_ != Writer::keeps_offset) offset_ = 0;
    }
    write(live(), "");
    if (below(2) == 0) compress(old);
  }

  void compress(const fs::path& plain) {
    story_ += "gzip ";
    maybe_look();
    write_gzip(directory_ / "whole", bytes_of(plain));
    const std::string bytes = bytes_of(directory_ / "whole");
    const fs::path packed = plain.string() + ".gz";
    write(packed, bytes.substr(0, below(2) * (4 + below(bytes.size()))));
    maybe_look();
    append(packed, bytes.substr(file_size(packed)));
    last_write_time(packed, last_write_time(plain));
    maybe_look();
    remove(plain);
  }

  /// As rsync does.
  void mirror() {
    story_ += "mirror ";
    copy_file(live(), folder_ / ".app.log.x");
    maybe_look();
    rename(folder_ / ".app.log.x", live());
    write_lines();
  }

  void move_house() {
    story_ += "move ";
    rig_->restart();
    rig_->advance(100ms);
    rig_->restart([this] {
      const fs::path old = std::exchange(folder_, folder_.string() + "+");
      create_directories(folder_);
      for (const fs::path& file : fs::directory_iterator{old}) {
        copy_file(file, folder_ / file.filename());
        last_write_time(folder_ / file.filename(), last_write_time(file));
      }
    });
    rig_->advance(100ms);
    rig_->restart();
  }

  std::mt19937_64 random_;
  bool follows_ = below(4) != 0;
  bool is_pattern_ = below(2) == 0;
  bool is_linked_ = below(5) == 0;
  bool has_dates_ = below(3) == 0;
  Writer writer_ = below(2) == 0 ? Writer::appends : below(2) == 0 ? Writer::keeps_offset : Writer::pads;
  bool has_traces_ = follows_ && below(3) == 0;

  TemporaryDirectory directory_;
  fs::path folder_ = directory_ / "logs";
  std::optional<Rig> rig_;
  Strings written_;
  std::string rest_of_line_;
  std::uint64_t offset_ = 0;
  int rotations_ = 0;
  std::string story_;
};

}  // namespace

TEST_CASE("no mix of appends, rotations, stops and kills loses, repeats or reorders a line", "[one thread]") {
  const auto [first, last] = seed_range(1000);
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    Rotations run{seed};
    const std::vector<Output> outputs = run.read();
    std::set<std::pair<std::uint32_t, std::uint64_t>> identities;
    for (const Output& output : outputs) {
      for (const RecordEntry& entry : output.entries()) identities.emplace(entry.source, entry.offset.value());
    }
    const Strings records = records_of(outputs);
    Strings lines;
    for (const std::string& record : records) {
      std::istringstream stream{record};
      for (std::string line; std::getline(stream, line);) lines.push_back(line);
    }
    if (lines == run.written() && identities.size() == records.size()) continue;
    std::string numbers;
    for (const std::string& line : lines) numbers += ", " + line.substr(0, line.find(' ', 5));
    FAIL_CHECK("of " << run.written().size() << " lines, these came out:" << numbers << "\nwhile " << run.story()
                     << "replay with MILLRACE_SEEDS=" << seed << '-' << seed);
  }
}
