// The commands that read, write, copy, fill and map buffers. A plain range is a rectangle of one row.

#include <bit>
#include <cstring>

#include "opencl/buffer.h"
#include "opencl/queue.h"
#include "opencl/rectangle.h"

namespace heddle::opencl {
namespace {

constexpr size_t largest_pattern = 128;

/// Bytes of a buffer that are known to be there.
struct Part {
  Part(const Queue& queue, cl_mem handle, const Rectangle& rectangle)
      : buffer(find_for<Buffer>(queue, handle)), rectangle(rectangle) {
    buffer->check_range(rectangle.start, rectangle.extent());
  }

  [[nodiscard]] Rectangle within_whole() const {
    Rectangle moved = rectangle;
    moved.start += buffer->origin;
    return moved;
  }

  void mark_initialised() const {
    for (size_t row = 0; row < rectangle.rows(); ++row)
      buffer->mark_initialised(rectangle.offset_of(row), rectangle.row_bytes);
  }

  std::shared_ptr<Buffer> buffer;
  Rectangle rectangle;
};

/// The two may be the same bytes, when a buffer is read to or written from its own host pointer.
void copy_rows(void* to, const Rectangle& to_rows, const void* from, const Rectangle& from_rows) {
  for (size_t row = 0; row < to_rows.rows(); ++row) {
    std::memmove(static_cast<uint8_t*>(to) + to_rows.offset_of(row),
                 static_cast<const uint8_t*>(from) + from_rows.offset_of(row), to_rows.row_bytes);
  }
}

void read(cl_command_queue handle, cl_command_type type, const Ordering& ordering, cl_mem buffer,
          const Rectangle& buffer_rows, void* host, const Rectangle& host_rows) {
  const auto queue = find<Queue>(handle);
  const Part from(*queue, buffer, buffer_rows);
  require(host != nullptr);
  from.buffer->check_host_access(/*reads=*/true, /*writes=*/false);
  enqueue(queue, type, ordering, [=] { copy_rows(host, host_rows, from.buffer->bytes.data(), from.rectangle); });
}

void write(cl_command_queue handle, cl_command_type type, const Ordering& ordering, cl_mem buffer,
           const Rectangle& buffer_rows, const void* host, const Rectangle& host_rows) {
  const auto queue = find<Queue>(handle);
  const Part to(*queue, buffer, buffer_rows);
  require(host != nullptr);
  to.buffer->check_host_access(/*reads=*/false, /*writes=*/true);
  enqueue(queue, type, ordering, [=] {
    copy_rows(to.buffer->bytes.data(), to.rectangle, host, host_rows);
    to.mark_initialised();
  });
}

void copy(cl_command_queue handle, cl_command_type type, const Ordering& ordering, cl_mem source,
          const Rectangle& source_rows, cl_mem target, const Rectangle& target_rows) {
  const auto queue = find<Queue>(handle);
  const Part from(*queue, source, source_rows);
  const Part to(*queue, target, target_rows);
  const bool share_bytes = &from.buffer->whole() == &to.buffer->whole();
  require(!share_bytes || !overlap(from.within_whole(), to.within_whole()), CL_MEM_COPY_OVERLAP);
  enqueue(queue, type, ordering, [=] {
    copy_rows(to.buffer->bytes.data(), to.rectangle, from.buffer->bytes.data(), from.rectangle);
    to.mark_initialised();
  });
}

void read_range(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking, size_t offset, size_t size, void* host,
                cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  read(queue, CL_COMMAND_READ_BUFFER, {wait_count, wait_list, event, is_blocking}, buffer, {offset, size}, host,
       {0, size});
}

void write_range(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking, size_t offset, size_t size,
                 const void* host, cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  write(queue, CL_COMMAND_WRITE_BUFFER, {wait_count, wait_list, event, is_blocking}, buffer, {offset, size}, host,
        {0, size});
}

void copy_range(cl_command_queue queue, cl_mem source, cl_mem target, size_t source_offset, size_t target_offset,
                size_t size, cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  copy(queue, CL_COMMAND_COPY_BUFFER, {wait_count, wait_list, event}, source, {source_offset, size}, target,
       {target_offset, size});
}

void read_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking, const size_t* buffer_origin,
                    const size_t* host_origin, const size_t* region, size_t buffer_row_pitch, size_t buffer_slice_pitch,
                    size_t host_row_pitch, size_t host_slice_pitch, void* host, cl_uint wait_count,
                    const cl_event* wait_list, cl_event* event) {
  read(queue, CL_COMMAND_READ_BUFFER_RECT, {wait_count, wait_list, event, is_blocking}, buffer,
       Rectangle::of(buffer_origin, region, buffer_row_pitch, buffer_slice_pitch), host,
       Rectangle::of(host_origin, region, host_row_pitch, host_slice_pitch));
}

void write_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking, const size_t* buffer_origin,
                     const size_t* host_origin, const size_t* region, size_t buffer_row_pitch,
                     size_t buffer_slice_pitch, size_t host_row_pitch, size_t host_slice_pitch, const void* host,
                     cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  write(queue, CL_COMMAND_WRITE_BUFFER_RECT, {wait_count, wait_list, event, is_blocking}, buffer,
        Rectangle::of(buffer_origin, region, buffer_row_pitch, buffer_slice_pitch), host,
        Rectangle::of(host_origin, region, host_row_pitch, host_slice_pitch));
}

void copy_rectangle(cl_command_queue queue, cl_mem source, cl_mem target, const size_t* source_origin,
                    const size_t* target_origin, const size_t* region, size_t source_row_pitch,
                    size_t source_slice_pitch, size_t target_row_pitch, size_t target_slice_pitch, cl_uint wait_count,
                    const cl_event* wait_list, cl_event* event) {
  const Rectangle from = Rectangle::of(source_origin, region, source_row_pitch, source_slice_pitch);
  const Rectangle to = Rectangle::of(target_origin, region, target_row_pitch, target_slice_pitch);
  require(source != target || from.row_pitch == to.row_pitch || from.slice_pitch == to.slice_pitch);
  copy(queue, CL_COMMAND_COPY_BUFFER_RECT, {wait_count, wait_list, event}, source, from, target, to);
}

void fill(cl_command_queue handle, cl_mem buffer, const void* pattern, size_t pattern_size, size_t offset, size_t size,
          cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  const auto queue = find<Queue>(handle);
  const Part to(*queue, buffer, {offset, size});
  require(pattern != nullptr && std::has_single_bit(pattern_size) && pattern_size <= largest_pattern);
  require(offset % pattern_size == 0 && size % pattern_size == 0);
  std::array<uint8_t, largest_pattern> repeated = {};
  for (size_t at = 0; at < repeated.size(); at += pattern_size) std::memcpy(&repeated[at], pattern, pattern_size);
  enqueue(queue, CL_COMMAND_FILL_BUFFER, {wait_count, wait_list, event}, [=] {
    for (size_t at = 0; at < size; at += repeated.size()) {
      std::memcpy(&to.buffer->bytes[offset + at], repeated.data(), std::min(repeated.size(), size - at));
    }
    to.mark_initialised();
  });
}

/// A buffer's bytes are in the host's memory already, so a map has only to wait its turn.
void* map(cl_command_queue handle, cl_mem buffer, cl_bool is_blocking, cl_map_flags flags, size_t offset, size_t size,
          cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  const auto queue = find<Queue>(handle);
  const Part part(*queue, buffer, {offset, size});
  require(flags == CL_MAP_WRITE_INVALIDATE_REGION || (flags & ~(CL_MAP_READ | CL_MAP_WRITE)) == 0);
  part.buffer->check_host_access((flags & CL_MAP_READ) != 0, (flags & ~CL_MAP_READ) != 0);
  enqueue(queue, CL_COMMAND_MAP_BUFFER, {wait_count, wait_list, event, is_blocking});
  if (flags != CL_MAP_READ) part.mark_initialised();
  void* pointer = &part.buffer->bytes[offset];
  part.buffer->add_mapping(pointer);
  return pointer;
}

void unmap(cl_command_queue handle, cl_mem buffer_handle, void* pointer, cl_uint wait_count, const cl_event* wait_list,
           cl_event* event) {
  const auto queue = find<Queue>(handle);
  const auto buffer = find_for<Buffer>(*queue, buffer_handle);
  buffer->remove_mapping(pointer);
  try {
    // The command does nothing but keep the bytes alive until its turn.
    enqueue(queue, CL_COMMAND_UNMAP_MEM_OBJECT, {wait_count, wait_list, event}, [buffer] {});
  } catch (const Failure&) {
    buffer->add_mapping(pointer);
    throw;
  }
}

void migrate(cl_command_queue handle, cl_uint count, const cl_mem* buffers, cl_mem_migration_flags flags,
             cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  const auto queue = find<Queue>(handle);
  require(count != 0 && (flags & ~(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)) == 0);
  for (cl_mem buffer : list_of(count, buffers)) find_for<Buffer>(*queue, buffer);
  enqueue(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, {wait_count, wait_list, event});
}

}  // namespace

void add_transfer_entries(cl_icd_dispatch& table) {
  table.clEnqueueReadBuffer = entry<read_range>;
  table.clEnqueueWriteBuffer = entry<write_range>;
  table.clEnqueueCopyBuffer = entry<copy_range>;
  table.clEnqueueReadBufferRect = entry<read_rectangle>;
  table.clEnqueueWriteBufferRect = entry<write_rectangle>;
  table.clEnqueueCopyBufferRect = entry<copy_rectangle>;
  table.clEnqueueFillBuffer = entry<fill>;
  table.clEnqueueMapBuffer = creator<map>;
  table.clEnqueueUnmapMemObject = entry<unmap>;
  table.clEnqueueMigrateMemObjects = entry<migrate>;
}

}  // namespace heddle::opencl
