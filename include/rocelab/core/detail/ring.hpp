#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace rocelab::inline v1::detail {

/// A queue that doubles when full. Unlike a deque, it takes no memory until it is used.
template <class T>
class Ring {
public:
    [[nodiscard]] bool empty() const { return head_ == tail_; }
    [[nodiscard]] std::uint32_t size() const { return tail_ - head_; }
    T& operator[](std::uint32_t place) { return items_[(head_ + place) & (capacity_ - 1)]; }

    /// A power of two, before it is used.
    void reserve(std::uint32_t count) {
        capacity_ = count;
        items_.resize(count);
    }

    void push(T item) {
        if (size() == capacity_) [[unlikely]]
            grow();
        items_[tail_++ & (capacity_ - 1)] = std::move(item);
    }

    T pop() {
        const T item = items_[head_++ & (capacity_ - 1)];
        // Starting over keeps a short queue in the same cache lines, however large its ring.
        const std::uint32_t keep = empty() ? 0 : ~0U;
        head_ &= keep;
        tail_ &= keep;
        return item;
    }

    T& back() { return (*this)[size() - 1]; }
    void pop_back() { --tail_; }

    /// Calls `hint(address)` for the cache lines of the next push, and of the next few pops.
    void for_each_next_line(auto hint) const {
        constexpr std::uint32_t in_line = std::max<std::uint32_t>(64 / sizeof(T), 1);
        hint(items_.data() + (tail_ & (capacity_ - 1)));
        for (std::uint32_t place = 0; place < std::min(size(), 4 * in_line); place += in_line)
            hint(items_.data() + ((head_ + place) & (capacity_ - 1)));
    }

    void for_each(auto visit) const {
        for (std::uint32_t place = head_; place != tail_; ++place)
            visit(items_[place & (capacity_ - 1)]);
    }

private:
    [[gnu::noinline]] void grow() {
        if (capacity_ > 0) std::ranges::rotate(items_, items_.begin() + (head_ & (capacity_ - 1)));
        head_ = 0;
        tail_ = capacity_;
        capacity_ = std::max(4U, 2 * capacity_);
        items_.resize(capacity_);
    }

    std::uint32_t head_ = 0;
    std::uint32_t tail_ = 0;
    std::uint32_t capacity_ = 0;
    std::vector<T> items_;
};

}
