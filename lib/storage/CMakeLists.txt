target_sources(millrace_core PRIVATE
  block.cpp cipher.cpp compression.cpp content_store.cpp frame_file.cpp log.cpp log_replay.cpp placements.cpp
  system_file_system.cpp)
