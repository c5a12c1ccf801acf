#include "parser.hpp"

#include <algorithm>
#include <charconv>
#include <exception>
#include <new>

#include <fmt/format.h>
#include <hiredis.h>

namespace leat::detail::redis {
namespace {

// Before version 1, hiredis has a stack of fixed size.
constexpr int max_depth = HIREDIS_MAJOR >= 1 ? 64 : 8;
/// For all but bulk strings. hiredis searches an unfinished line from its start at each read.
constexpr std::size_t max_line = std::size_t{1} << 20;
/// An array's header is trusted for this many items. Room for more is made as they come.
constexpr std::size_t most_reserved = 1024;

/// The type of the value that has begun to arrive.
int unfinished_type(const redisReader& reader) noexcept {
#if HIREDIS_MAJOR >= 1
  return reader.task[reader.ridx]->type;
#else
  return reader.rstack[reader.ridx].type;
#endif
}

Error too_deep() {
  return {Errc::too_large, fmt::format("a Redis reply nests more than {} arrays", max_depth)};
}

[[noreturn]] void refuse_resp3() {
  fail(Errc::malformed, "a Redis reply has a type that is not RESP2's");
}

}  // namespace

Parser::Parser(std::size_t max_reply)
    : reader_(make_reader(), redisReaderFree), max_reply_(max_reply), allowance_(max_reply) {
  if (!reader_) throw std::bad_alloc();
  reader_->privdata = this;
}

/// Makes a value in its place and has `fill` complete it. No exception may pass through hiredis.
template <class Fill>
void* Parser::build(const redisReadTask* task, Fill fill) noexcept {
  Parser& parser = *static_cast<Parser*>(task->privdata);
  try {
    // Growing an array moves only finished items, to which hiredis no longer points.
    Reply* const parent = task->parent ? static_cast<Reply*>(task->parent->obj) : nullptr;
    Reply& value =
        parent ? std::get<std::vector<Reply>>(parent->value_).emplace_back() : parser.reply_;
    fill(parser, value);
    return &value;
  } catch (...) {
    parser.failure_ = Error(std::current_exception());
    return nullptr;
  }
}

redisReader* Parser::make_reader() noexcept {
  static redisReplyObjectFunctions functions = [] {
    redisReplyObjectFunctions made{};
    made.createString = [](const redisReadTask* task, char* text, std::size_t size) {
      return build(task, [=](Parser& parser, Reply& value) {
        parser.add_text(value, task->type, {text, size});
      });
    };
    // The type of the size depends on the version.
    made.createArray = [](const redisReadTask* task, auto size) {
      return build(task, [=](Parser& parser, Reply& value) {
        parser.add_array(value, *task, static_cast<std::size_t>(size));
      });
    };
    made.createInteger = [](const redisReadTask* task, long long integer) {
      return build(task, [=](Parser&, Reply& value) { value.value_ = std::int64_t{integer}; });
    };
    made.createNil = [](const redisReadTask* task) {
      return build(task, [](Parser&, Reply& value) { value = Reply(); });
    };
#if HIREDIS_MAJOR >= 1
    const auto refuse = [](const redisReadTask* task, auto...) {
      return build(task, [](Parser&, Reply&) { refuse_resp3(); });
    };
    made.createDouble = refuse;
    made.createBool = refuse;
#endif
    made.freeObject = [](void*) {};
    return made;
  }();
  return redisReaderCreateWithFunctions(&functions);
}

void Parser::add_text(Reply& value, int type, std::string_view text) {
  const bool is_error = type == REDIS_REPLY_ERROR;
  if (!is_error && type != REDIS_REPLY_STRING && type != REDIS_REPLY_STATUS) refuse_resp3();
  charge(text.size(), 1);
  if (is_error) {
    value.value_ = Reply::ErrorText{std::string(text)};
  } else {
    value.value_.emplace<std::string>(text);
  }
}

void Parser::add_array(Reply& value, const redisReadTask& task, std::size_t size) {
  if (task.type != REDIS_REPLY_ARRAY) refuse_resp3();
  if (reader_->ridx >= max_depth) too_deep().raise();
  charge(size, sizeof(Reply));
  value.value_.emplace<std::vector<Reply>>().reserve(std::min(size, most_reserved));
}

void Parser::charge(std::size_t count, std::size_t size_of_each) {
  if (count > allowance_ / size_of_each) too_large().raise();
  allowance_ -= count * size_of_each;
}

void Parser::feed(std::span<const char> bytes) noexcept {
  // If this fails, so does `next`.
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

Reply* Parser::next() {
  void* whole = nullptr;
  if (redisReaderGetReply(reader_.get(), &whole) != REDIS_OK) {
    if (!failure_) failure_ = reader_failure();
  } else if (whole == nullptr) {
    check_unfinished();
  } else {
    allowance_ = max_reply_;
  }
  return static_cast<Reply*>(whole);
}

// hiredis gathers a whole string or line before it calls back, however long that is.
void Parser::check_unfinished() {
  const std::string_view unread(reader_->buf + reader_->pos, reader_->len - reader_->pos);
  if (unread.empty()) return;
  std::size_t announced = 0;
  if (unfinished_type(*reader_) == REDIS_REPLY_STRING) {
    const auto result = std::from_chars(unread.data(), unread.data() + unread.size(), announced);
    if (result.ec == std::errc::result_out_of_range || announced > allowance_) {
      failure_ = too_large();
      return;
    }
  }
  if (unread.size() > announced && unread.size() - announced > max_line) {
    failure_ = {Errc::too_large, "a line of a Redis reply is longer than 1 MiB"};
  }
}

Error Parser::reader_failure() const {
  const std::string_view text = reader_->errstr;
  if (reader_->err == REDIS_ERR_OOM) return Error(std::make_exception_ptr(std::bad_alloc()));
  if (text.starts_with("No support for nested")) return too_deep();
  return {Errc::malformed, fmt::format("read a Redis reply: {}", text)};
}

Error Parser::too_large() const {
  return {Errc::too_large, fmt::format("a Redis reply is past max_reply ({} bytes)", max_reply_)};
}

}  // namespace leat::detail::redis
