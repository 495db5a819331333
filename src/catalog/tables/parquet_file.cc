#include "catalog/tables/parquet_file.h"

#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <cstring>

#include "base/hash.h"
#include "frameloom/error.h"
#include "io/read.h"

namespace frameloom::catalog {
namespace {

/// The footer's length and the magic number.
constexpr std::int64_t kTrailerBytes = 8;
constexpr std::size_t kFooterBytesInMemory = 12;

/// The parts of a file that one read needs, fetched beforehand in one batch.
class FetchedRanges final : public arrow::io::RandomAccessFile {
 public:
  FetchedRanges(const Source& source, const std::vector<ByteRange>& ranges) : size_(source.size()) {
    std::vector<ReadRequest> requests;
    for (const ByteRange& range : ranges) {
      auto& buffer = buffers_[range.offset] = must(arrow::AllocateBuffer(range.size));
      requests.push_back({range.offset, buffer->mutable_span_as<std::uint8_t>()});
    }
    source.read(requests);
  }

  ByteView at(std::int64_t offset) const { return buffers_.at(offset)->span_as<std::uint8_t>(); }

  using RandomAccessFile::ReadAt;
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(std::int64_t offset, std::int64_t size,
                                                       bool) override {
    const auto found = buffers_.find(offset);
    if (found == buffers_.end()) return unfetched();
    return arrow::SliceBufferSafe(found->second, 0, size);
  }
  arrow::Result<std::int64_t> GetSize() override { return size_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Status Seek(std::int64_t) override { return unfetched(); }
  arrow::Result<std::int64_t> Tell() const override { return unfetched(); }
  arrow::Result<std::int64_t> Read(std::int64_t, void*) override { return unfetched(); }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t) override { return unfetched(); }

 private:
  static arrow::Status unfetched() { return arrow::Status::IOError("a read outside the columns"); }

  std::int64_t size_;
  std::map<std::int64_t, std::shared_ptr<arrow::Buffer>> buffers_;
};

ByteView footer_of(ByteView file) {
  std::uint32_t length = 0;
  std::memcpy(&length, file.last(kTrailerBytes).data(), sizeof length);
  return file.last(length + kTrailerBytes);
}

std::shared_ptr<parquet::FileMetaData> parse_footer(ByteView file) {
  auto length = static_cast<std::uint32_t>(footer_of(file).size() - kTrailerBytes);
  return parquet::FileMetaData::Make(footer_of(file).data(), &length);
}

ByteRange range_of(const parquet::ColumnChunkMetaData& chunk) {
  return {chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : chunk.data_page_offset(),
          chunk.total_compressed_size()};
}

bool is_all_dictionary(const parquet::ColumnChunkMetaData& chunk) {
  return chunk.has_dictionary_page() &&
         std::ranges::none_of(chunk.encoding_stats(), [](const parquet::PageEncodingStats& pages) {
           return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
                  pages.encoding == parquet::Encoding::PLAIN;
         });
}

/// Building a dictionary of values that hardly repeat costs time and saves nothing.
bool repeats(const std::string& name, const arrow::DataType& type) {
  if (arrow::is_list(type.id())) return repeats(name, *type.field(0)->type());
  return !arrow::is_floating(type.id()) && type.id() != arrow::Type::BINARY && name != "id";
}

std::string first_leaf(const std::string& name, const arrow::DataType& type) {
  return arrow::is_list(type.id()) ? first_leaf(name + ".list.element", *type.field(0)->type())
                                   : name;
}

arrow::Status write(const arrow::Table& table, std::shared_ptr<arrow::io::OutputStream> sink,
                    std::int64_t rows_per_group) {
  parquet::WriterProperties::Builder properties;
  properties.compression(arrow::Compression::SNAPPY);
  properties.disable_write_page_index()->write_batch_size(16384);
  for (const auto& field : table.schema()->fields()) {
    const std::string leaf = first_leaf(field->name(), *field->type());
    if (!repeats(field->name(), *field->type())) properties.disable_dictionary(leaf);
    if (leaf != field->name() || field->type()->id() == arrow::Type::BINARY)
      properties.disable_statistics(leaf);
    // With a page index, pages end where rows do.
    if (field->name() == kVectorColumn)
      properties.compression(leaf, arrow::Compression::UNCOMPRESSED)->enable_write_page_index(leaf);
  }
  return parquet::arrow::WriteTable(
      table, arrow::default_memory_pool(), std::move(sink), rows_per_group, properties.build(),
      parquet::ArrowWriterProperties::Builder().store_schema()->build());
}

template <class Stats, class T>
std::pair<Value, Value> bounds_as(const parquet::Statistics& statistics) {
  const auto& typed = static_cast<const Stats&>(statistics);
  return {T{typed.min()}, T{typed.max()}};
}

}  // namespace

std::shared_ptr<arrow::Buffer> encode_parquet(const Rows& rows, std::int64_t rows_per_group) {
  constexpr std::int64_t kHeadroom = 64 << 10;
  const auto sink = must(arrow::io::BufferOutputStream::Create(rows.bytes() * 9 / 8 + kHeadroom));
  arrow::FieldVector fields;
  std::vector<Array> arrays;
  for (const auto& [name, array] : rows.columns())
    fields.push_back(
        arrow::field(name, arrays.emplace_back(array)->type(), array->null_count() > 0));
  must(
      write(*arrow::Table::Make(arrow::schema(fields), arrays, rows.size()), sink, rows_per_group));
  const auto file = std::static_pointer_cast<arrow::ResizableBuffer>(must(sink->Finish()));

  // Hashing whole chunks is five times as fast as Parquet's checksums, and covers page headers too.
  const ByteView bytes = file->span_as<std::uint8_t>();
  const std::string footer(text_of(footer_of(bytes)));
  const auto metadata = parse_footer(bytes);
  std::vector<std::uint64_t> hashes;
  for (int group = 0; group < metadata->num_row_groups(); ++group) {
    const auto described = metadata->RowGroup(group);
    for (int leaf = 0; leaf < metadata->num_columns(); ++leaf) {
      const ByteRange range = range_of(*described->ColumnChunk(leaf));
      hashes.push_back(hash64(bytes.subspan(range.offset, range.size)));
    }
  }
  const std::size_t end = bytes.size() - footer.size();
  const std::size_t added = hashes.size() * sizeof hashes[0];
  must(file->Resize(static_cast<std::int64_t>(bytes.size() + added), false));
  std::memcpy(file->mutable_data() + end, hashes.data(), added);
  std::ranges::copy(footer, file->mutable_data() + end + added);
  return file;
}

StoredFile put_parquet(Repository& repository, const arrow::Buffer& encoded) {
  const ByteView bytes = encoded.span_as<std::uint8_t>();
  StoredFile file = repository.put_data(bytes, ".parquet");
  const auto metadata = parse_footer(bytes);
  file.footer_bytes = std::ssize(footer_of(bytes)) + std::int64_t{sizeof(std::uint64_t)} *
                                                         metadata->num_row_groups() *
                                                         metadata->num_columns();
  file.footer_hash = hash_text(text_of(bytes.last(file.footer_bytes)));
  return file;
}

Table read_parquet(std::shared_ptr<arrow::Buffer> content) {
  parquet::arrow::FileReaderBuilder builder;
  parquet::ReaderProperties checking;
  checking.set_page_checksum_verification(true);
  must(builder.Open(std::make_shared<arrow::io::BufferReader>(std::move(content)), checking));
  parquet::ArrowReaderProperties properties;
  properties.set_pre_buffer(false);
  return must(must(builder.properties(properties)->Build())->ReadTable());
}

void write_parquet(const Table& table, const std::string& path) {
  const auto attempt = [&]() -> arrow::Status {
    ARROW_ASSIGN_OR_RAISE(const auto sink, arrow::io::FileOutputStream::Open(path));
    ARROW_RETURN_NOT_OK(write(*table, sink, 1 << 17));
    return sink->Close();
  };
  if (const auto status = attempt(); !status.ok()) throw IoError(path, status.message());
}

std::shared_ptr<const ParquetFile> ParquetFile::open(const Repository& repository,
                                                     const StoredFile& file) {
  return repository.cached<ParquetFile>(file.key(), [&] {
    ParquetFile opened;
    opened.source_ = repository.store().open(file.key());
    Bytes footer;
    if (opened.source_->size() == file.bytes)
      read_range(*opened.source_, {file.bytes - file.footer_bytes, file.footer_bytes}, footer);
    if (hash_text(text_of(footer)) != file.footer_hash)
      throw DataError(opened.source_->name(), "the file is damaged: it does not match its hash");
    opened.metadata_ = parse_footer(footer);
    opened.hashes_.resize((footer.size() - footer_of(footer).size()) / sizeof(std::uint64_t));
    std::memcpy(opened.hashes_.data(), footer.data(),
                opened.hashes_.size() * sizeof(std::uint64_t));
    const parquet::SchemaDescriptor& schema = *opened.metadata_->schema();
    for (int leaf = 0; leaf < schema.num_columns(); ++leaf)
      opened.columns_[schema.GetColumnRoot(leaf)->name()].push_back(leaf);
    return std::pair(opened, kFooterBytesInMemory * footer.size() + opened.source_->held_bytes());
  });
}

int ParquetFile::group_count() const { return metadata_->num_row_groups(); }
std::int64_t ParquetFile::rows_in(int group) const {
  return metadata_->RowGroup(group)->num_rows();
}

std::optional<std::pair<Value, Value>> ParquetFile::bounds(int group,
                                                           const std::string& column) const {
  if (!has(column)) return std::nullopt;
  const int leaf = columns_.at(column).front();
  const parquet::ColumnDescriptor& described = *metadata_->schema()->Column(leaf);
  const auto statistics = metadata_->RowGroup(group)->ColumnChunk(leaf)->statistics();
  if (described.name() != column || !statistics || !statistics->HasMinMax()) return std::nullopt;
  const parquet::LogicalType& logical = *described.logical_type();
  if (logical.is_string()) {
    const auto& typed = static_cast<const parquet::ByteArrayStatistics&>(*statistics);
    return std::pair<Value, Value>(parquet::ByteArrayToString(typed.min()),
                                   parquet::ByteArrayToString(typed.max()));
  }
  if (!logical.is_none() &&
      !(logical.is_int() && described.sort_order() == parquet::SortOrder::SIGNED))
    return std::nullopt;
  switch (described.physical_type()) {
    case parquet::Type::INT32:
      return bounds_as<parquet::Int32Statistics, std::int64_t>(*statistics);
    case parquet::Type::INT64:
      return bounds_as<parquet::Int64Statistics, std::int64_t>(*statistics);
    case parquet::Type::FLOAT:
      return bounds_as<parquet::FloatStatistics, double>(*statistics);
    case parquet::Type::DOUBLE:
      return bounds_as<parquet::DoubleStatistics, double>(*statistics);
    default:
      return std::nullopt;
  }
}

Rows ParquetFile::read(int group, const ColumnNames& columns, bool coded) const {
  const auto described = metadata_->RowGroup(group);
  parquet::ArrowReaderProperties properties;
  properties.set_pre_buffer(false);
  std::vector<int> leaves;
  std::vector<ByteRange> ranges;
  for (const auto& [name, own] : columns_) {
    if (!has_name(columns, name)) continue;
    for (const int leaf : own) {
      const auto chunk = described->ColumnChunk(leaf);
      leaves.push_back(leaf);
      ranges.push_back(range_of(*chunk));
      const parquet::ColumnDescriptor& column = *metadata_->schema()->Column(leaf);
      if (coded && column.name() == name && column.logical_type()->is_string())
        properties.set_read_dictionary(leaf, is_all_dictionary(*chunk));
    }
  }
  if (leaves.empty()) return Rows(described->num_rows());

  const auto fetched = std::make_shared<FetchedRanges>(*source_, ranges);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (hash64(fetched->at(ranges[i].offset)) !=
        hashes_.at(group * metadata_->num_columns() + leaves[i]))
      throw DataError(source_->name(), "the file is damaged: it does not match its hash");
  }
  auto file =
      parquet::ParquetFileReader::Open(fetched, parquet::default_reader_properties(), metadata_);
  const auto table = must(parquet::arrow::FileReader::Make(arrow::default_memory_pool(),
                                                           std::move(file), properties))
                         ->ReadRowGroup(group, leaves);
  if (table.status().IsOutOfMemory()) throw std::bad_alloc();
  if (!table.ok() || (*table)->num_rows() != described->num_rows())
    throw DataError(source_->name(), "the file is damaged: " + table.status().message());
  return Rows(*must((*table)->CombineChunksToBatch()));
}

}  // namespace frameloom::catalog
