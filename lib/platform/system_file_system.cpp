#include <millrace/errors.hpp>
#include <millrace/file_system.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>
#include <utility>

namespace millrace {
namespace {

namespace fs = std::filesystem;

/// A process that has just been killed keeps its locks until its last write has returned.
constexpr std::chrono::seconds patience_with_lock_holder{3};

std::error_code last_error() { return {errno, std::generic_category()}; }

std::string describe(std::string_view action, const fs::path& path, std::error_code error) {
  return fmt::format("cannot {} '{}': {}", action, path.string(), error.message());
}

[[noreturn]] void fail(std::string_view action, const fs::path& path, std::error_code error = last_error()) {
  if (error.value() == ENOSPC || error.value() == EDQUOT) throw DiskFullError(describe(action, path, error));
  throw StorageError(describe(action, path, error));
}

/// The host's signal handlers may interrupt any call.
template <class Call>
auto uninterrupted(Call call) {
  while (true) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

/// Never one of the standard streams, which a daemon may have closed: a warning would be written into the file.
int open_descriptor(const fs::path& path, int flags, mode_t permissions = 0) {
  const int opened = uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, permissions); });
  if (opened < 0 || opened > STDERR_FILENO) return opened;
  const int moved = ::fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::close(opened);
  return moved;
}

/// Each direct write waits for the disk, which only a long one repays.
constexpr std::size_t smallest_direct_write = 128 * 1024;

class PosixFile final : public File {
 public:
  PosixFile(fs::path path, int flags, mode_t permissions = 0)
      : path_(std::move(path)), descriptor_(open_descriptor(path_, flags, permissions)) {
    if (descriptor_ < 0) fail("open", path_);
  }
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override {
    ::close(descriptor_);
    if (direct_descriptor_ >= 0) ::close(direct_descriptor_);
  }

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override {
    std::size_t done = 0;
    while (done < buffer.size()) {
      const auto count = uninterrupted([&] {
        return ::pread(descriptor_, buffer.data() + done, buffer.size() - done, static_cast<off_t>(offset + done));
      });
      if (count < 0) fail("read", path_);
      if (count == 0) break;
      done += static_cast<std::size_t>(count);
    }
    return done;
  }

  void write(std::uint64_t offset, std::string_view bytes) override {
    while (!bytes.empty()) {
      const auto count =
          uninterrupted([&] { return ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
      if (count < 0) fail("write", path_);
      offset += static_cast<std::uint64_t>(count);
      bytes.remove_prefix(static_cast<std::size_t>(count));
    }
  }

  /// Filling the page cache costs several times the CPU of handing whole pages straight to the disk.
  void write_uncached(std::uint64_t offset, std::string_view bytes) override {
    const bool is_aligned = (reinterpret_cast<std::uintptr_t>(bytes.data()) - offset) % page_size == 0;
    if (bytes.size() < smallest_direct_write || !is_aligned) return write(offset, bytes);
    const std::size_t head = (page_size - offset % page_size) % page_size;
    write(offset, bytes.substr(0, head));
    const std::size_t done = head + write_pages(offset + head, bytes.substr(head));
    write(offset + done, bytes.substr(done));
  }

  void truncate(std::uint64_t size) override {
    if (uninterrupted([&] { return ::ftruncate(descriptor_, static_cast<off_t>(size)); }) < 0) fail("truncate", path_);
  }

  void sync() override { sync_with(::fdatasync); }
  std::uint64_t size() override { return static_cast<std::uint64_t>(status().st_size); }
  std::uint64_t identity() override { return status().st_ino; }

  void sync_with(int (*call)(int)) {
    // Never DiskFullError: that invites a retry, which would succeed although the pages are gone.
    if (uninterrupted([&] { return call(descriptor_); }) < 0) throw StorageError(describe("sync", path_, last_error()));
  }

  /// flock belongs to the descriptor, so unlike fcntl's lock it also refuses a second engine in this process.
  bool try_lock() {
    if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) fail("lock", path_);
    return false;
  }

 private:
  /// Returns how much it wrote. Not every file system allows this, and the usual write meets any fault that is real.
  std::size_t write_pages(std::uint64_t offset, std::string_view bytes) {
    if (!std::exchange(tried_direct_, true)) direct_descriptor_ = open_descriptor(path_, O_WRONLY | O_DIRECT);
    const std::size_t size = bytes.size() / page_size * page_size;
    return std::max<ssize_t>(::pwrite(direct_descriptor_, bytes.data(), size, static_cast<off_t>(offset)), 0);
  }

  [[nodiscard]] struct stat status() const {
    struct stat result{};
    if (::fstat(descriptor_, &result) < 0) fail("examine", path_);
    return result;
  }

  fs::path path_;
  int descriptor_;
  int direct_descriptor_ = -1;
  bool tried_direct_ = false;
};

class PosixFileSystem final : public FileSystem {
 public:
  std::unique_ptr<File> open(const fs::path& path, OpenMode mode) override {
    if (mode == OpenMode::read) return std::make_unique<PosixFile>(path, O_RDONLY);
    if (mode == OpenMode::update) return std::make_unique<PosixFile>(path, O_RDWR | O_CREAT, 0666);
    return std::make_unique<PosixFile>(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
  }

  bool exists(const fs::path& path) override {
    std::error_code error;
    const bool found = fs::exists(path, error);
    if (error) fail("examine", path, error);
    return found;
  }

  std::vector<std::string> list(const fs::path& directory) override {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry{directory, error}; !error && entry != fs::directory_iterator{};
         entry.increment(error)) {
      names.push_back(entry->path().filename().string());
    }
    if (error) fail("list", directory, error);
    std::ranges::sort(names);
    return names;
  }

  void rename(const fs::path& from, const fs::path& to) override {
    if (::rename(from.c_str(), to.c_str()) < 0) fail("rename", from);
  }

  void remove(const fs::path& path) override {
    if (::unlink(path.c_str()) < 0 && errno != ENOENT) fail("remove", path);
  }

  void create_directories(const fs::path& directory) override {
    fs::path parent = ".";
    for (const fs::path& part : directory) {
      const fs::path path = parent / part;
      if (!exists(path)) {
        if (::mkdir(path.c_str(), 0777) < 0 && errno != EEXIST) fail("create the directory", path);
        sync_directory(parent);
      }
      parent = path;
    }
  }

  void sync_directory(const fs::path& directory) override {
    PosixFile{directory.empty() ? "." : directory, O_RDONLY | O_DIRECTORY}.sync_with(::fsync);
  }

  std::uint64_t available(const fs::path& directory) override {
    std::error_code error;
    const fs::space_info space = fs::space(directory, error);
    if (error) fail("measure the free space of", directory, error);
    return space.available;
  }

  std::uint64_t device(const fs::path& directory) override {
    struct stat status{};
    if (::stat(directory.c_str(), &status) < 0) fail("examine", directory);
    return status.st_dev;
  }

  std::unique_ptr<File> lock(const fs::path& path) override {
    auto file = std::make_unique<PosixFile>(path, O_RDWR | O_CREAT, 0600);
    const auto deadline = std::chrono::steady_clock::now() + patience_with_lock_holder;
    while (!file->try_lock()) {
      if (std::chrono::steady_clock::now() >= deadline) return nullptr;
      std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
    return file;
  }
};

}  // namespace

FileSystem& system_file_system() noexcept {
  static PosixFileSystem stateless;
  return stateless;
}

}  // namespace millrace
