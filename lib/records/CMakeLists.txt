millrace_add_component(records BASE core LINKS fmt PCRE2 simdjson READS date RapidJSON SOURCES
  avro_check.cpp
  avro_scalars.cpp
  avro_schema.cpp
  csv_reader.cpp
  csv_syntax.cpp
  csv_writer.cpp
  dates.cpp
  grok.cpp
  json_diagnosis.cpp
  json_parser.cpp
  json_readers.cpp
  json_schema.cpp
  json_schema_index.cpp
  json_writers.cpp
  pattern.cpp
  record.cpp
  record_input.cpp
  record_output.cpp
  record_processor.cpp
  record_processors.cpp
  record_source.cpp
  schema.cpp
  spelling.cpp
  split_record.cpp
  syslog_reader.cpp
  text_reader.cpp
  validate_json.cpp)

# The reason is at the top of the file.
set_source_files_properties(dates.cpp PROPERTIES COMPILE_OPTIONS -ftrivial-auto-var-init=zero)
