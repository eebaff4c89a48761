#pragma once

#include <type_traits>
#include <utility>

namespace textlite {

template <typename Signature>
class FunctionRef;

/// A borrowed callable, for parameters. Unlike std::function it never allocates.
template <typename Result, typename... Args>
class FunctionRef<Result(Args...)> {
 public:
  FunctionRef() = default;
  template <typename Callable>
  requires std::is_invocable_r_v<Result, const Callable&, Args...> FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* self, Args... arguments) -> Result {
          return (*static_cast<const Callable*>(self))(std::forward<Args>(arguments)...);
        }) {}

  Result operator()(Args... arguments) const { return call_(callable_, std::forward<Args>(arguments)...); }
  explicit operator bool() const { return call_ != nullptr; }

 private:
  const void* callable_ = nullptr;
  Result (*call_)(const void*, Args...) = nullptr;
};

}  // namespace textlite
