#include <utility>

#include <leat/runtime/detail/fiber.hpp>
#include <leat/runtime/detail/task_context.hpp>

#include "blocking/parker.hpp"

namespace leat::detail {
namespace {

const Binding* find(const Binding* list, const void* variable) noexcept {
  while (list != nullptr && list->variable != variable) list = list->rest.get();
  return list;
}

// A value that is hidden is left out. Otherwise a task that binds a variable and spawns its own
// successor would keep every earlier value alive.
Bindings without(const Bindings& list, const void* variable) {
  if (find(list.get(), variable) == nullptr) return list;
  if (list->variable == variable) return list->rest;
  return std::make_shared<const Binding>(
      Binding{list->variable, list->value, without(list->rest, variable)});
}

}  // namespace

const TaskContext* inherited_context() noexcept {
  return Parker::current != nullptr ? Parker::current->inherited->context : nullptr;
}

const void* find_value(const void* variable) noexcept {
  const TaskContext* const context = current_context();
  const Binding* const found = context != nullptr ? find(context->values.get(), variable) : nullptr;
  return found != nullptr ? found->value.get() : nullptr;
}

TaskContext context_with(const void* variable, std::shared_ptr<const void> value) {
  const TaskContext* const context = current_context();
  return {std::make_shared<const Binding>(
              Binding{variable, std::move(value), without(values_of(context), variable)}),
          owner_of(context)};
}

ContextChange::ContextChange(TaskContext context) noexcept
    : context_(std::move(context)),
      current_(this_thread.fiber != nullptr ? this_fiber().environment_
                                            : Parker::current->inherited),
      before_(current_),
      environment_{before_->group, &context_, before_->home} {
  current_ = &environment_;
}

}  // namespace leat::detail
