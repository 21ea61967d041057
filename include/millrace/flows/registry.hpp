#pragma once

#include <millrace/flows/form.hpp>

#include <string_view>

namespace millrace {

/// The types and functions that a flow's YAML file can name. Adding a name again replaces it. Several threads may read
/// one at a time.
class Registry {
 public:
  /// Has no types but Inlet and Outlet, which every flow can use.
  Registry() = default;
  /// Has every processor, reader, writer and prioritizer of the components with which millrace was built.
  [[nodiscard]] static Registry with_built_ins();

  /// Adds a processor that is constructed from its `Options`, which `describe(form, options)` describes.
  template <class P>
  void add(std::string name, std::string summary, std::function<void(Form&, typename P::Options&)> describe) {
    add_processor<typename P::Options>(std::move(name), std::move(summary), std::move(describe),
                                       [](auto options) { return std::make_shared<P>(std::move(options)); });
  }
  /// Adds a processor that has no options.
  template <class P>
  void add(std::string name, std::string summary) {
    add_processor<int>(
        std::move(name), std::move(summary), [](Form&, int&) {}, [](int) { return std::make_shared<P>(); });
  }
  /// For one that needs more than its options: `make(options)` returns a std::shared_ptr to a new processor. It is also
  /// called to check a file, so leave connections and threads to Processor::on_start.
  template <class Options, class Describe, class Make>
  void add_processor(std::string name, std::string summary, Describe describe, Make make) {
    add_type<std::shared_ptr<Processor>, Options>(Kind::processor, std::move(name), std::move(summary), describe, make);
  }
  /// `make(options)` returns a ReaderFactory.
  template <class Options, class Describe, class Make>
  void add_reader(std::string name, std::string summary, Describe describe, Make make) {
    using Factory = std::function<std::unique_ptr<RecordReader>()>;
    add_type<Factory, Options>(Kind::reader, std::move(name), std::move(summary), describe, make);
  }
  /// `make(options)` returns a WriterFactory.
  template <class Options, class Describe, class Make>
  void add_writer(std::string name, std::string summary, Describe describe, Make make) {
    using Factory = std::function<std::unique_ptr<RecordWriter>()>;
    add_type<Factory, Options>(Kind::writer, std::move(name), std::move(summary), describe, make);
  }

  /// Names a function, for the options that take one of this signature.
  ///
  ///     registry.add_function<void(mr::Record&)>("add owner", add_owner);
  template <class Signature>
  void add_function(std::string name, std::function<Signature> function) {
    functions_[typeid(function)][std::move(name)] = std::move(function);
  }

 private:
  friend detail::FlowsAccess;

  using Kind = detail::OptionSlot::Kind;
  using Type = detail::RegisteredType;

  template <class Made, class Options, class Describe, class Make>
  void add_type(Kind kind, std::string name, std::string summary, Describe describe, Make make) {
    insert({kind, std::move(name), std::move(summary), [describe, make](Form& form, std::any& made) {
              auto& options = form.variable<Options>();
              describe(form, options);
              form.then([&made, &options, make] { made = Made{make(std::move(options))}; });
            }});
  }
  void insert(Type type);

  std::vector<Type> types_;
  std::map<std::type_index, std::map<std::string, std::any>> functions_;
};

}  // namespace millrace
