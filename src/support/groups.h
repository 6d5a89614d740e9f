#pragma once

#include <span>
#include <utility>
#include <vector>

#include "support/id.h"

namespace heddle {

/// A list of elements for each id, all in one array.
template <typename Key, typename Element>
class Groups {
 public:
  using Entries = std::vector<std::pair<Key, Element>>;

  Groups() = default;

  /// Each list keeps the order of `entries`.
  Groups(size_t key_count, const Entries& entries) : starts_(key_count + 2, 0), elements_(entries.size()) {
    for (const auto& [key, element] : entries) ++starts_[key.index + 2];
    for (size_t position = 2; position < starts_.size(); ++position) starts_[position] += starts_[position - 1];
    for (const auto& [key, element] : entries) elements_[starts_[key.index + 1]++] = element;
  }

  std::span<const Element> operator[](Key key) const {
    return {elements_.data() + starts_[key.index], elements_.data() + starts_[key.index + 1]};
  }

 private:
  std::vector<uint32_t> starts_;
  std::vector<Element> elements_;
};

}  // namespace heddle
