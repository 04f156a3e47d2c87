#include "support/comm/communicator.h"

#include <array>
#include <chrono>
#include <limits>
#include <stdexcept>
#include <thread>

#include <fmt/core.h>

#include "support/comm/nccl.h"

namespace assay {
namespace {

int as_count(std::size_t size) {
  if (size > std::numeric_limits<int>::max()) throw std::length_error("a report is over 2 GiB");
  return static_cast<int>(size);
}

// Every rank's text, on all ranks or on rank 0 only. They travel end to end.
std::vector<std::string> gather_texts(const Communicator& ranks, const std::string& text,
                                      bool to_all) {
  const int length = as_count(text.size());
  std::vector<int> lengths(to_all || ranks.rank() == 0 ? ranks.size() : 0);
  check_mpi(to_all ? MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, ranks.mpi())
                   : MPI_Gather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, ranks.mpi()),
            to_all ? "MPI_Allgather" : "MPI_Gather");
  std::string bytes;
  std::vector<int> starts;
  for (const int one : lengths) {
    starts.push_back(as_count(bytes.size()));
    bytes.append(static_cast<std::size_t>(one), '\0');
  }
  check_mpi(to_all ? MPI_Allgatherv(text.data(), length, MPI_CHAR, bytes.data(), lengths.data(),
                                    starts.data(), MPI_CHAR, ranks.mpi())
                   : MPI_Gatherv(text.data(), length, MPI_CHAR, bytes.data(), lengths.data(),
                                 starts.data(), MPI_CHAR, 0, ranks.mpi()),
            to_all ? "MPI_Allgatherv" : "MPI_Gatherv");
  std::vector<std::string> texts(lengths.size());
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i].assign(bytes, starts[i], lengths[i]);
  return texts;
}

}  // namespace

void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error(fmt::format("{}: {}", call, text.data()));
}

Communicator::Communicator(MPI_Comm owned) : comm_(owned) {
  MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &size_);
}

Communicator::~Communicator() {
  nccl_.reset();
  MPI_Comm_free(&comm_);
}

Nccl& Communicator::nccl(Gpu& gpu) {
  if (!nccl_) nccl_ = connect_nccl(*this, gpu);
  return *nccl_;
}

void Communicator::close_nccl() { nccl_.reset(); }

std::unique_ptr<Communicator> Communicator::duplicate() const {
  MPI_Comm copy = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(comm_, &copy), "MPI_Comm_dup");
  return std::make_unique<Communicator>(copy);
}

std::unique_ptr<Communicator> Communicator::split(int colour) const {
  MPI_Comm part = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split(comm_, colour < 0 ? MPI_UNDEFINED : colour, rank_, &part),
            "MPI_Comm_split");
  return colour < 0 ? nullptr : std::make_unique<Communicator>(part);
}

std::unique_ptr<Communicator> Communicator::split_by_node() const {
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &node),
            "MPI_Comm_split_type");
  return std::make_unique<Communicator>(node);
}

void Communicator::barrier() const { check_mpi(MPI_Barrier(comm_), "MPI_Barrier"); }

std::string Communicator::broadcast(std::string text, int root) const {
  int length = as_count(text.size());
  check_mpi(MPI_Bcast(&length, 1, MPI_INT, root, comm_), "MPI_Bcast");
  text.resize(static_cast<std::size_t>(length));
  check_mpi(MPI_Bcast(text.data(), length, MPI_CHAR, root, comm_), "MPI_Bcast");
  return text;
}

std::vector<std::string> Communicator::gather(const std::string& text) const {
  return gather_texts(*this, text, false);
}

std::vector<std::string> Communicator::gather_to_all(const std::string& text) const {
  return gather_texts(*this, text, true);
}

std::vector<double> Communicator::maximum(std::vector<double> values) const {
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, values.data(), as_count(values.size()), MPI_DOUBLE, MPI_MAX,
                          comm_),
            "MPI_Allreduce");
  return values;
}

// MPI does not promise that an allreduce rounds alike everywhere.
double Communicator::mean(double value) const {
  double sum = 0;
  check_mpi(MPI_Reduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, comm_), "MPI_Reduce");
  check_mpi(MPI_Bcast(&sum, 1, MPI_DOUBLE, 0, comm_), "MPI_Bcast");
  return sum / size_;
}

std::vector<std::int64_t> Communicator::maximum_patiently(std::vector<std::int64_t> values) const {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kSpin(300);
  constexpr std::chrono::microseconds kLongestNap(1000);
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, values.data(), as_count(values.size()), MPI_INT64_T,
                           MPI_MAX, comm_, &request),
            "MPI_Iallreduce");
  const auto start = Clock::now();
  for (int done = 0;;) {
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    if (done != 0) return values;
    if (const auto waited = Clock::now() - start; waited > kSpin) {
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 8, kLongestNap));
    }
  }
}

}  // namespace assay
