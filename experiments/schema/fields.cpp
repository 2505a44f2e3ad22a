#include "experiments/schema/fields.h"

namespace assay {

void require_intact(bool holds, std::string_view otherwise) {
  if (!holds) refuse("the result is damaged: {}", otherwise);
}

Fields::Fields(const Fields& parent, Json* json, std::string step)
    : pass_(parent.pass_),
      json_(json),
      parent_(&parent),
      step_(std::move(step)),
      traits_(parent.traits_) {}

bool Fields::has(std::string_view name) const { return reading() && json_->contains(name); }

void Fields::group(std::string_view name, std::string_view help,
                   const std::function<void(Fields&)>& list, unsigned traits) {
  std::optional<Fields> member = open(name, help, traits, &type_name<Json>);
  if (!member || (reading() && traits != Required && member->json_->is_null())) return;
  list(*member);
  close(name, traits);
}

std::optional<Fields> Fields::open(std::string_view name, std::string_view help, unsigned traits,
                                   std::string (*type)()) {
  Fields member(*this, json_, '.' + std::string(name));
  member.traits_ = traits;
  if (writing()) {
    member.json_ = &(*json_)[name];
  } else if (describing()) {
    const bool is_sparse = (traits & LeftOutIfEmpty) == LeftOutIfEmpty;
    std::string kind = type();
    if (is_sparse && kind.ends_with(" or null")) kind.erase(kind.rfind(" or null"));
    if ((traits & (NullIsInfinite | NullIsUndefined)) != 0 && kind == "float") kind += " or null";
    pass_.described.push_back(
        {member.path(), is_sparse ? kind + ", if any" : kind, std::string(help)});
  } else if (const auto found = json_->find(name); found != json_->end()) {
    member.json_ = &*found;
  } else if ((traits & MayBeMissing) == 0) {
    member.fail("is missing");
  } else {
    return std::nullopt;
  }
  return member;
}

void Fields::close(std::string_view name, unsigned traits) {
  if (!writing() || (traits & LeftOutIfEmpty) != LeftOutIfEmpty) return;
  const Json& written = (*json_)[name];
  // An id of 0 is something, so only a real number counts as empty.
  if (written.empty() || written == false ||
      (written.is_string() && written.get_ref<const std::string&>().empty()) ||
      (written.is_number_float() && written == 0.0)) {
    json_->erase(std::string(name));
  }
}

bool Fields::open_object(std::type_index type) {
  if (reading() && !json_->is_object()) fail("is no object");
  if (!describing()) return true;
  const auto [first, is_new] = pass_.first_paths.try_emplace(type, path());
  if (!is_new)
    pass_.described.back().help += fmt::format(". It has the fields of `{}`", first->second);
  return is_new;
}

size_t Fields::open_list(size_t written) {
  if (writing()) *json_ = Json::array_t(written);
  if (reading() && !json_->is_array()) fail("is no list");
  return !describing() ? json_->size() : 1;
}

std::vector<std::string> Fields::open_map() {
  if (describing()) return {"NAME"};
  std::vector<std::string> keys;
  if (writing()) *json_ = Json::object();
  if (!json_->is_object()) fail("is no object");
  for (const auto& item : json_->items()) keys.push_back(item.key());
  return keys;
}

Fields Fields::element(size_t index) {
  return {*this, !describing() ? &(*json_)[index] : json_, "[]"};
}

Fields Fields::entry(const std::string& key) {
  return {*this, !describing() ? &(*json_)[key] : json_, '.' + key};
}

void Fields::exchange(bool& value) {
  if (writing()) *json_ = value;
  if (reading() && !json_->is_boolean()) fail("is neither true nor false");
  if (reading()) value = *json_;
}

void Fields::exchange(int64_t& value) {
  if (writing()) *json_ = value;
  if (reading() && !json_->is_number_integer()) fail("is no whole number");
  if (reading()) value = *json_;
}

void Fields::exchange(uint64_t& value) {
  if (writing()) *json_ = value;
  if (reading() && !(json_->is_number_unsigned() || (json_->is_number_integer() && *json_ >= 0)))
    fail("is no whole number from 0");
  if (reading()) value = *json_;
}

void Fields::exchange(double& value) {
  using Limits = std::numeric_limits<double>;
  if (writing()) *json_ = value;
  if (!reading()) return;
  if (json_->is_number()) {
    value = *json_;
  } else if (json_->is_null() && (traits_ & (NullIsInfinite | NullIsUndefined)) != 0) {
    value = (traits_ & NullIsInfinite) != 0 ? Limits::infinity() : Limits::quiet_NaN();
  } else {
    fail("is no number");
  }
}

void Fields::exchange(std::string& value) {
  if (writing()) *json_ = value;
  if (reading() && !json_->is_string()) fail("is no text");
  if (reading()) json_->get_to(value);
}

void Fields::exchange(Json& value) {
  if (writing()) *json_ = value;
  if (reading()) value = *json_;
}

std::string Fields::path() const {
  if (parent_ == nullptr) return {};
  return parent_->parent_ == nullptr ? step_.substr(1) : parent_->path() + step_;
}

void Fields::fail(std::string_view fault) const {
  refuse("the result is damaged: \"{}\" {}", path(), fault);
}

}  // namespace assay
