#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <mpi.h>

namespace assay {

class Gpu;
class Nccl;

// Throws unless `status` is MPI_SUCCESS.
void check_mpi(int status, const char* call);

// A set of ranks: an MPI communicator, and the NCCL one over the same ranks. All but the
// accessors are collective.
//
//   check_mpi(MPI_Bcast(data, count, MPI_BYTE, 0, communicator().mpi()), "MPI_Bcast");
class Communicator {
 public:
  explicit Communicator(MPI_Comm owned);
  ~Communicator();

  int rank() const { return rank_; }
  int size() const { return size_; }
  MPI_Comm mpi() const { return comm_; }
  Nccl& nccl(Gpu& gpu);  // created on first use, and kept
  void close_nccl();     // frees the memory that it holds

  std::unique_ptr<Communicator> duplicate() const;
  std::unique_ptr<Communicator> split(int colour) const;  // null for a negative colour
  std::unique_ptr<Communicator> split_by_node() const;

  void barrier() const;
  std::string broadcast(std::string text, int root = 0) const;
  std::vector<std::string> gather(const std::string& text) const;  // empty but on rank 0
  std::vector<std::string> gather_to_all(const std::string& text) const;

  // The same bits on every rank.
  std::vector<double> maximum(std::vector<double> values) const;
  double mean(double value) const;

  // Sleeps if the wait is long, so that idle ranks leave the cores to those being timed.
  std::vector<std::int64_t> maximum_patiently(std::vector<std::int64_t> values) const;

 private:
  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 1;
  std::unique_ptr<Nccl> nccl_;
};

}  // namespace assay
