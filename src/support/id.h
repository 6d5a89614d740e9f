// Typed 32-bit indices, and the dense tables that they index.
#pragma once

#include <cassert>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace heddle {

/// An index into the table that `Tag` names. It is invalid until assigned.
template <typename Tag>
struct Id {
  static constexpr uint32_t invalid_index = UINT32_MAX;
  uint32_t index = invalid_index;

  constexpr Id() = default;
  constexpr explicit Id(size_t position) : index(static_cast<uint32_t>(position)) {}

  constexpr explicit operator bool() const { return index != invalid_index; }
  [[nodiscard]] constexpr Id plus(size_t distance) const { return Id(index + distance); }
  friend constexpr auto operator<=>(Id, Id) = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Id id) {  // NOLINT(readability-identifier-naming): Abseil's spelling
    return Hash::combine(std::move(hash), id.index);
  }
};

/// The ids from `first` up to but not including `last`.
template <typename Key>
struct IdRange {
  struct Iterator {
    Key id;
    Key operator*() const { return id; }
    void operator++() { ++id.index; }
    bool operator==(const Iterator&) const = default;
  };

  Key first;
  Key last;

  [[nodiscard]] Iterator begin() const { return {first}; }
  [[nodiscard]] Iterator end() const { return {last}; }
  [[nodiscard]] uint32_t size() const { return last.index - first.index; }
  [[nodiscard]] bool contains(Key id) const { return first <= id && id < last; }
  Key operator[](size_t position) const { return first.plus(position); }
};

/// A vector indexed by one kind of id.
template <typename Key, typename Element>
class IdVector {
 public:
  IdVector() = default;
  explicit IdVector(size_t count, const Element& initial = Element()) : elements_(count, initial) {}

  decltype(auto) operator[](Key id) {
    assert(id.index < size());
    return elements_[id.index];
  }
  decltype(auto) operator[](Key id) const {
    assert(id.index < size());
    return elements_[id.index];
  }

  Key add(Element element) {
    elements_.push_back(std::move(element));
    return Key(elements_.size() - 1);
  }

  void resize(size_t count, const Element& initial = Element()) { elements_.resize(count, initial); }
  void reserve(size_t count) { elements_.reserve(count); }

  [[nodiscard]] size_t size() const { return elements_.size(); }
  [[nodiscard]] bool empty() const { return elements_.empty(); }
  [[nodiscard]] IdRange<Key> ids() const { return {Key(0), Key(size())}; }
  auto begin() { return elements_.begin(); }
  auto end() { return elements_.end(); }
  [[nodiscard]] auto begin() const { return elements_.begin(); }
  [[nodiscard]] auto end() const { return elements_.end(); }

 private:
  std::vector<Element> elements_;
};

}  // namespace heddle
